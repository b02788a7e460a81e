// Package budget says what runs spend, and whether that passes a limit. It is pure.
package budget

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/scope"
)

// Metric is what a budget limits.
type Metric string

// The metrics.
const (
	Retries        Metric = "retries"
	RetryCost      Metric = "retry_cost"
	Multiplication Metric = "multiplication"
	// Waste is retry cost plus loop cost.
	Waste Metric = "waste"
	Cost  Metric = "cost"
)

// Metrics lists them all.
var Metrics = []Metric{Retries, RetryCost, Multiplication, Waste, Cost}

// InDollars reports whether the metric is an amount of money.
func (m Metric) InDollars() bool { return m == RetryCost || m == Waste || m == Cost }

// The values of Budget.Per that are no duration.
const (
	PerRun  = "run"
	PerTask = "task"
)

// Budget is a limit. Reaching it is allowed. The JSON names are those of the API.
type Budget struct {
	Name string `json:"name"`
	scope.Scope
	// Target is a model's or a tool's name. An empty one stands for all.
	Target string          `json:"target,omitempty"`
	Metric Metric          `json:"metric,omitempty"`
	Limit  decimal.Decimal `json:"limit"`
	// Per is PerRun, PerTask or the length of a sliding window.
	Per string `json:"per,omitempty"`
	// Action is empty for a watch. An empty one only alerts.
	Action Action `json:"action,omitempty"`
}

// Window is the length of the budget's window, and 0 for one per run or task.
func (b *Budget) Window() time.Duration {
	window, _ := ParseDuration(b.Per)
	return window
}

// Passed reports whether spent is over the limit.
func (b *Budget) Passed(spent Spend) bool { return b.Metric.Of(spent).GreaterThan(b.Limit) }

// Excess says how far spent is over the limit, as in "26 retries, 16 over the limit of 10 per run".
func (b *Budget) Excess(spent Spend) string {
	value := b.Metric.Of(spent)
	if value.Equal(b.Limit) {
		return fmt.Sprintf("%s, all of the limit per %s", b.Metric.Phrase(value), b.Unit())
	}
	return fmt.Sprintf("%s, %s over the limit of %s per %s",
		b.Metric.Phrase(value), b.Metric.Write(value.Sub(b.Limit)), b.Metric.Write(b.Limit), b.Unit())
}

// Unit names what the limit is per: "run", "task" or a length of time.
func (b *Budget) Unit() string {
	if window := b.Window(); window > 0 {
		return format.Duration(window)
	}
	return b.Per
}

// Of picks the metric from what was spent.
func (m Metric) Of(spent Spend) decimal.Decimal {
	switch {
	case m == Retries:
		return decimal.NewFromInt(spent.Retries)
	case m.InDollars():
		return spent.USD
	case spent.Calls == 0:
		return decimal.Zero
	}
	return decimal.NewFromInt(spent.Attempts).Div(decimal.NewFromInt(spent.Calls))
}

// Write formats a value of the metric.
func (m Metric) Write(value decimal.Decimal) string {
	switch m {
	case RetryCost, Waste, Cost:
		return format.Money(value)
	case Multiplication:
		return format.Times(value.InexactFloat64())
	}
	return format.Count(value.IntPart())
}

// Phrase formats a value with the metric's name.
func (m Metric) Phrase(value decimal.Decimal) string {
	switch m {
	case RetryCost:
		return m.Write(value) + " of retry cost"
	case Waste:
		return m.Write(value) + " of waste"
	case Cost:
		return "a cost of " + m.Write(value)
	case Multiplication:
		return m.Write(value) + " multiplication"
	}
	return format.Plural(value.IntPart(), "retry")
}

// ParseLimit reads a limit of the metric as people type it. Its error is meant for them.
func (m Metric) ParseLimit(text string) (decimal.Decimal, error) {
	number := strings.TrimSpace(text)
	wanted, least := "a whole number such as 10", decimal.Zero
	switch m {
	case RetryCost, Waste, Cost:
		number, wanted = strings.TrimPrefix(number, "$"), "an amount of dollars such as 0.50"
	case Multiplication:
		number, wanted, least = strings.TrimRight(number, "xX×"), "a factor of 1 or more such as 2.5", decimal.NewFromInt(1)
	}
	if text == "" {
		return decimal.Zero, fmt.Errorf("give %s", wanted)
	}
	// The exponent comes first, since comparing 1e999999999 would write it out.
	const mostDigits, highest = 18, 1e12
	limit, err := decimal.NewFromString(strings.TrimSpace(number))
	if err != nil || limit.Exponent() > mostDigits || limit.Exponent() < -mostDigits || limit.LessThan(least) ||
		limit.GreaterThan(decimal.NewFromInt(highest)) || m == Retries && !limit.IsInteger() {
		return decimal.Zero, fmt.Errorf("%.40q is not %s", text, wanted)
	}
	return limit, nil
}

// Durations says what ParseDuration accepts.
const Durations = "a duration from 1s to 90d, such as 15m, 1h or 7d"

// ParseDuration reads Go's durations, and whole days.
func ParseDuration(text string) (time.Duration, bool) {
	const day, mostDays = 24 * time.Hour, 90
	text = strings.ReplaceAll(strings.ToLower(text), " ", "")
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		if err != nil {
			return 0, false
		}
		text = strconv.FormatUint(24*days, 10) + "h"
	}
	length, err := time.ParseDuration(strings.Replace(text, "min", "m", 1))
	if err != nil || length < time.Second || length > mostDays*day {
		return 0, false
	}
	return length, true
}
