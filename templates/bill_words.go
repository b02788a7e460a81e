package templates

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// BillsLink is the address of the bills of a period.
func BillsLink(ctx context.Context, p bill.Period) string {
	return Link(ctx, "/bills", during(query.Range(p.WholeDays()))...)
}

func signedMoney(usd decimal.Decimal) string { return choose(usd.IsPositive(), "+", "") + format.Money(usd) }

// knownMoney writes a dash for what a bill does not say.
func knownMoney(usd *decimal.Decimal) string {
	if usd == nil {
		return "–"
	}
	return format.Money(*usd)
}

func knownCount(n *int64) string {
	if n == nil {
		return "–"
	}
	return format.Count(*n)
}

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

// mostChartDays keeps a bar wide enough to click.
const mostChartDays = 92

func costByDay(ctx context.Context, b *query.Bills) chart {
	c := chart{
		Label: "Cost by day", Axis: func(usd float64) string { return format.Money(decimal.NewFromFloat(usd)) },
		Series: []series{{"Logged", plain}, {"Seen only by the tap", retry}, {"Billed beyond both", bad}},
	}
	last := b.Days[len(b.Days)-1].Day
	const fewestDays = 14
	span := min(max(last.Sub(b.Days[0].Day), (fewestDays-1)*bill.Day), (mostChartDays-1)*bill.Day)
	for day := last.Add(-span); !day.After(last); day = day.Add(bill.Day) {
		one := bar{Label: day.Format("2 Jan")}
		if i, found := slices.BinarySearchFunc(b.Days, day, func(d bill.DaySum, t time.Time) int { return d.Day.Compare(t) }); found {
			d := &b.Days[i]
			one.Values = []float64{d.LoggedUSD.InexactFloat64(), d.TappedUSD.InexactFloat64(), max(0, d.UnseenUSD.InexactFloat64())}
			one.Tip = format.Money(d.LoggedUSD) + " logged, " + choose(d.BilledUSD == nil, "no bill", knownMoney(d.BilledUSD)+" billed")
			one.Href = Link(ctx, "/bills/compare", append(during(query.Range(bill.DayOf(day))), "service", param(ctx, "service"))...)
		}
		c.Bars = append(c.Bars, one)
	}
	return c
}

// gapPart is a line of the gap's explanation.
type gapPart struct {
	Title, Why string
	Low, High  decimal.Decimal
	Tone       tone
	Href       string
}

func gapParts(ctx context.Context, b *query.Bills) (observed, inferred []gapPart) {
	sum, g := &b.Totals, &b.Totals.Gap
	runs := func(count int64, trait string) string {
		pairs := append(during(query.Range(b.Period)), "has", trait, "service", param(ctx, "service"))
		return choose(count > 0, Link(ctx, "/runs", pairs...), "")
	}
	observed = []gapPart{{
		"Proven by the tap", choose(sum.Tapped.Requests > 0,
			fmt.Sprintf("The tap saw %s served that the telemetry does not report.", format.Plural(sum.Tapped.Requests, "request")),
			"The tap saw no request that the telemetry lacks. It sees only traffic that is sent through it."),
		g.TapProven, g.TapProven, retry, runs(sum.Tapped.Requests, "unlogged_calls"),
	}}
	if !g.BillProven.IsZero() {
		observed = append(observed, gapPart{
			"Proven by the bill", "The bill lists these calls, and their runs report no usage for them.", g.BillProven, g.BillProven, retry, "",
		})
	}
	observed = append(observed, gapPart{
		"Price differences", "Discounts, other rates than the catalogue's, and charges that are not for tokens. Telling them takes both the usage and the cost export.",
		g.PriceDifference, g.PriceDifference, plain, "",
	})
	unexplained := "Other applications on the same bill, untraced or sampled runs, or hidden retries. Narrow the bill to a key, project or workspace, or use the tap."
	if g.Inferred.UnexplainedHigh.IsNegative() {
		unexplained = "More was logged than billed: traffic on another key or account, a bill that lags, or lower prices. Narrow the runs to a service."
	}
	if sum.WithoutUsage > 0 {
		unexplained = fmt.Sprintf("Includes %s with no reported usage. %s", format.Plural(sum.WithoutUsage, "answered request"), unexplained)
	}
	return observed, []gapPart{
		{
			"Likely timeouts and cut streams", format.Plural(sum.Cut, "attempt") + " got no whole answer after being sent. The cost is estimated from answered ones.",
			g.Inferred.LikelyLow, g.Inferred.LikelyHigh, unsure, runs(sum.Cut, "inferred_unlogged_calls"),
		},
		{"Unexplained", unexplained, g.Inferred.UnexplainedLow, g.Inferred.UnexplainedHigh, unsure, ""},
	}
}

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
	bill.Prices:  {"Prices", "The same tokens cost another amount: a new list price, a service tier, or prompts over the long-context limit.", "cost", nil},
	bill.Retries: {"Retries", "Retry in one layer only. The runs below name the setting.", "retry_cost", asShare},
}

// shift writes how a cause's measure moved.
func shift(p bill.Part) string {
	measure := causes[p.Cause].measure
	if measure == nil || p.Cause == bill.ModelMix && p.Model == "" {
		return ""
	}
	of := map[bill.Cause]string{bill.ModelMix: " of calls to " + p.Model, bill.CacheMisses: " of input", bill.Retries: " of cost"}
	return measure(p.Before) + " → " + measure(p.After) + of[p.Cause]
}

func runsAfter(ctx context.Context, c *query.Comparison, pairs ...string) string {
	return Link(ctx, "/runs", slices.Concat(during(query.Range(c.After.Period)), []string{"service", param(ctx, "service")}, pairs)...)
}

func rowName(r *bill.Row) string { return cmp.Or(r.Model, r.Item) }
