package templates

import (
	"cmp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
)

// figures writes totals without claiming more than is known of them.
type figures run.Figures

func atLeast(lowerBound bool, text string) string { return choose(lowerBound, "≥ ", "") + text }

func (f figures) attempts() string {
	return atLeast(f.Blind || f.Partial, format.Count(f.AttemptCount()))
}

func (f figures) multiplication() string {
	if f.CallCount() == 0 {
		return "–"
	}
	return atLeast(f.Blind, format.Times(f.AttemptsPerCall()))
}

func (f figures) multiplicationTone() tone {
	switch {
	case f.Retries > 0:
		return retry
	case f.Blind:
		return unsure
	}
	return plain
}

func (f figures) cost() string      { return f.money(run.Figures(f).Cost()) }
func (f figures) retryCost() string { return f.money(run.Figures(f).RetryCost()) }
func (f figures) loopCost() string  { return f.money(run.Figures(f).LoopCost()) }
func (f figures) waste() string     { return f.money(run.Figures(f).Waste()) }

func (f figures) wasteTone() tone {
	if f.LoopCostUSD.GreaterThan(f.RetryCostUSD) {
		return loop
	}
	return choose(f.RetryCostUSD.IsPositive(), retry, plain)
}

// costTile says in words what the sign before a cost that may be too high means.
func (f figures) costTile(href string) stat {
	s := stat{Label: "Cost", Term: "cost", Value: f.cost(), Note: f.tokens(), Href: href}
	if f.CostAtMostAttempts > 0 {
		s.Detail = choose(f.CostBound().MayBeMore, "may be less", "at most") + ": cache counts unseen"
	}
	return s
}

// wasteTile says how much of the cost was waste, and of which kind.
func (f figures) wasteTile(href string) stat {
	s := stat{Label: "Waste", Term: "waste", Value: f.waste(), Tone: f.wasteTone(), Href: href}
	if f.WasteUSD().IsZero() {
		s.Note = choose(run.Figures(f).Waste().Unknown == "" || f.Retries == 0, "no retry cost or loop cost seen", "no retry has a known cost")
		return s
	}
	s.Note = format.Percent(f.WasteUSD().InexactFloat64(), f.CostUSD.InexactFloat64()) + " of the known cost"
	switch {
	case f.LoopCostUSD.IsZero():
		s.Detail = "all of it retry cost"
	case f.RetryCostUSD.IsZero():
		s.Detail = "all of it loop cost"
	default:
		s.Detail = format.Percent(f.LoopCostUSD.InexactFloat64(), f.WasteUSD().InexactFloat64()) + " of it loop cost"
	}
	return s
}

func (f figures) money(amount run.Amount) string {
	if f.ModelAttempts == 0 && amount.USD.IsZero() && amount.Unknown == "" {
		return "–"
	}
	return amount.Text(format.Money)
}

func (f figures) tokens() string {
	if f.UsageMissingAttempts > 0 && f.InputTokens+f.OutputTokens == 0 {
		return "no token counts"
	}
	return format.Compact(float64(f.InputTokens)) + " tokens in, " + format.Compact(float64(f.OutputTokens)) + " out"
}

func loggedAndSilent(logged, attempts int64) string {
	return format.Count(logged) + " with their own span, " + format.Count(attempts-logged) + " without"
}

// runName leaves out the operation that the gen_ai conventions put before an agent's name.
func runName(name string) string { return cmp.Or(strings.TrimPrefix(name, "invoke_agent "), "Run") }

func moneyRange(low, high decimal.Decimal) string {
	if low.Equal(high) {
		return format.Money(low)
	}
	return format.Money(low) + " to " + format.Money(high)
}

// words turns a stored name such as rate_limited into text.
func words[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

var outcomeTones = map[run.Outcome]tone{
	run.Succeeded: good, run.Failed: bad, run.Unfinished: plain,
	run.Parked: pending, run.HandedOff: pending, run.Compensated: pending,
}

func severityTone(s run.Severity) tone { return choose(s == run.Critical, bad, retry) }

// reactions holds the right reaction to each class of failure.
var reactions = map[run.Class]string{
	run.Transient:    "Retry in one layer, with capped exponential backoff and jitter, within the run's budget.",
	run.RateLimited:  "Wait as long as Retry-After says.",
	run.Permanent:    "Never retry.",
	run.InvalidInput: "Tell the model what to correct, and allow a few corrections.",
	run.ModelError:   "The tool never ran. Asking again costs a whole model call, and helps only if the model is told what was wrong.",
	run.Rejected:     "Nothing is broken: the business rule applies.",
	run.Incomplete:   "Treat it as a failed call.",
	run.Denied:       "Stop and report. Never reach the same data through another tool.",
	run.UnknownWrite: "Resend with the same key if the target deduplicates. Else look the reference up in the target. Else hand it to a person.",
	run.Outage:       "Stop offering the tool. If the answer depends on it, park or end the run and say that data was missing.",
	run.Unclassified: "The evidence does not show the cause.",
}

func orUnnamed(name string) string { return cmp.Or(name, "(unnamed)") }

func tallyFigures(t *query.Tally) figures { return figures(t.Figures()) }
