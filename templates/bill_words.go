package templates

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// BillsLink is the address of the bills of a period.
func BillsLink(ctx context.Context, p bill.Period) string {
	return Link(ctx, "/bills", during(query.Range(p.WholeDays()))...)
}

func signedMoney(usd decimal.Decimal) string {
	return choose(usd.IsPositive(), "+", "") + format.Money(usd)
}

// knownMoney writes a dash for what a bill does not say.
func knownMoney(usd *decimal.Decimal) string { return format.Known(usd, format.Money, "–") }

func knownCount(n *int64) string { return format.Known(n, format.Count, "–") }

// moneyIfAny keeps a table's zeros out of the way.
func moneyIfAny(low, high decimal.Decimal) string {
	return choose(low.IsZero() && high.IsZero(), "–", moneyRange(low, high))
}

func share(part, whole decimal.Decimal) float64 {
	if whole.IsZero() {
		return 0
	}
	return part.Div(whole).Abs().InexactFloat64()
}

func billedUsage(requests, input, output *int64) string {
	if input == nil {
		return ""
	}
	text := format.Compact(float64(*input)) + " in, " + format.Compact(float64(*output)) + " out"
	if requests != nil {
		text = format.Plural(*requests, "request") + ", " + text
	}
	return text
}

func loggedUsage(s *bill.Seen) string {
	if s.Requests == 0 {
		return ""
	}
	return billedUsage(&s.Requests, &s.InputTokens, &s.OutputTokens)
}

var dayStates = map[bill.State]string{bill.Open: "open", bill.FirstDay: "telemetry began", bill.BeforeTelemetry: "before telemetry"}

// cause is how a part of a change in cost is told.
type cause struct {
	title, advice, sort string
	measure             func(float64) string
}

func asShare(fraction float64) string { return format.Percent(fraction, 1) }

var causes = map[bill.Cause]cause{
	bill.Runs: {"Runs", "See which service and users started the runs. A scheduler or a queue that delivers twice looks like demand.", "", format.Compact},
	bill.CallsPerRun: {
		"Model calls per run", "The agent takes more turns. Cap its steps (max_turns, recursion_limit), and look for a tool whose results send it round again.",
		"calls", format.Compact,
	},
	bill.ModelMix: {"Model mix", "Check the model setting of the services below, and whether a fallback now takes the traffic.", "cost", asShare},
	bill.TokensPerCall: {
		"Tokens per call", "Prompts or answers grew. Trim the history and tool results that each turn sends again, and set max_tokens.", "cost", format.Compact,
	},
	bill.CacheMisses: {
		"Cache misses", "Keep the start of the prompt the same from call to call: no time or id in the system prompt, tools in a fixed order, cache_control set.",
		"cost", asShare,
	},
	bill.Loops: {
		"Loops", "The model calls a tool again and again and gets the same result. Cap its turns, and wait inside a tool that polls.", "loop_cost", asShare,
	},
	bill.Prices:  {"Prices", "The same tokens cost another amount: a new list price, a service tier, or prompts over the long-context limit.", "cost", nil},
	bill.Retries: {"Retries", "Work that was paid for is done again. The runs below show which layer retried, asked again or started over.", "retry_cost", asShare},
}

// shift writes how a cause's measure moved, and where.
func shift(p bill.Part) string {
	measure, place := causes[p.Cause].measure, placeOf(p)
	if measure == nil || p.Cause == bill.ModelMix && p.Model == "" {
		return place
	}
	of := map[bill.Cause]string{bill.ModelMix: " of calls", bill.CacheMisses: " of input", bill.Retries: " of cost", bill.Loops: " of cost"}
	return strings.TrimSpace(measure(p.Before) + " → " + measure(p.After) + of[p.Cause] + " " + place)
}

// wasteShift tells how retries and loops moved together. Their parts hold only what the other causes do not.
func wasteShift(c *query.Comparison) string {
	before, after := c.Before.RetryCostUSD.Add(c.Before.LoopCostUSD), c.After.RetryCostUSD.Add(c.After.LoopCostUSD)
	if before.Equal(after) {
		return ""
	}
	return " Waste, which is retries and loops, went from " + format.Money(before) + " to " + format.Money(after) + "."
}

// placeOf names where a cause did most. Runs and their calls are counted by service alone.
func placeOf(p bill.Part) string {
	switch {
	case p.Model == "":
		return ""
	case p.Cause == bill.Runs, p.Cause == bill.CallsPerRun:
		return "in " + p.Service
	}
	return "at " + p.Model + " in " + p.Service
}

func runsAfter(ctx context.Context, c *query.Comparison, pairs ...string) string {
	return Link(ctx, "/runs", slices.Concat(during(query.Range(c.After.Period)), []string{"service", param(ctx, "service")}, pairs)...)
}

func rowName(r *bill.Row) string { return cmp.Or(r.Model, r.Item) }
