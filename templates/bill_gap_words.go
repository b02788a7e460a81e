package templates

import (
	"context"
	"fmt"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// bridge leads from logged to billed. Its figures are rounded alike, so that they add up as they are shown.
type bridge struct {
	places                                  int32
	logged, tap, listed, prices, rest, bill decimal.Decimal
	likelyLow, likelyHigh                   decimal.Decimal
}

func bridgeOf(sum *bill.Sum) *bridge {
	b, g := &bridge{places: 2}, &sum.Gap
	// Cents will do, unless they would hide a figure that is proven.
	const mostPlaces = 6
	for _, usd := range []decimal.Decimal{sum.BilledUSD, sum.Logged.CostUSD, g.TapProven, g.BillProven} {
		for b.places < mostPlaces && !usd.Equal(usd.Round(b.places)) && usd.Abs().LessThan(decimal.New(10, -b.places)) {
			b.places++
		}
	}
	round := func(usd decimal.Decimal) decimal.Decimal { return usd.Round(b.places) }
	b.logged, b.tap, b.listed, b.bill = round(sum.Logged.CostUSD), round(g.TapProven), round(g.BillProven), round(sum.BilledUSD)
	// What rounding leaves over goes to a step that is there anyway.
	left := b.gap().Sub(b.tap).Sub(b.listed)
	switch b.prices = round(g.PriceDifference); {
	case !round(g.Remainder).IsZero() || b.prices.IsZero() && b.tap.IsZero():
		b.rest = left.Sub(b.prices)
	case !b.prices.IsZero():
		b.prices = left
	default:
		b.tap = b.tap.Add(left)
	}
	room := decimal.Max(b.rest, decimal.Zero)
	b.likelyLow, b.likelyHigh = decimal.Min(round(g.Inferred.LikelyLow), room), decimal.Min(round(g.Inferred.LikelyHigh), room)
	return b
}

func (b *bridge) gap() decimal.Decimal { return b.bill.Sub(b.logged) }

func (b *bridge) money(usd decimal.Decimal) string {
	_, decimals, _ := strings.Cut(usd.StringFixed(b.places), ".")
	return choose(usd.IsNegative(), "−$", "$") + format.Count(usd.Abs().IntPart()) + "." + decimals
}

func (b *bridge) signed(usd decimal.Decimal) string {
	return choose(usd.IsNegative(), "", "+") + b.money(usd)
}

func (b *bridge) between(low, high decimal.Decimal) string {
	return b.money(low) + choose(low.Equal(high), "", " to "+b.money(high))
}

// gapPart is a line of the bridge.
type gapPart struct {
	Title, Why, Href, Figure string
	// USD sizes its bar.
	USD  decimal.Decimal
	Tone tone
}

func gapRunsLink(ctx context.Context, b *query.Bills, trait string) string {
	days := b.CountedDays()
	counted := query.Range{From: days[0], To: days[len(days)-1].Add(bill.Day)}
	return Link(ctx, "/runs", append(during(counted), "has", trait, "service", param(ctx, "service"))...)
}

func (b *bridge) steps(ctx context.Context, sum *bill.Sum) []gapPart {
	step := func(title string, usd decimal.Decimal, t tone, why string) gapPart {
		return gapPart{Title: title, Why: why, Figure: b.signed(usd), USD: usd, Tone: t}
	}
	tap := step("Proven by the tap", b.tap, retry, "On these days the tap saw no request that the telemetry lacks. It sees only traffic that is sent through it.")
	if served := sum.Tapped.Requests; served > 0 {
		tap.Why, tap.Href = fmt.Sprintf("The tap saw %s served that the telemetry does not report.", format.Plural(served, "request")), "#gap-runs"
	}
	listed := step("Proven by the bill", b.listed, retry, "The bill lists these calls, and their runs report no usage for them.")
	listed.Href = withQuery(ctx, "/bills/calls.csv")
	prices := step("Price differences", b.prices, plain, "Discounts, other rates than the catalogue's, and charges that are not for tokens.")
	if sum.Gap.PriceUnchecked {
		prices.Why += " Some models have only their usage or only their cost on the bill. Any difference in their price is in the next step."
		prices.Figure = choose(b.prices.IsZero(), "not known", prices.Figure)
	}
	rest := step("Not proven", b.rest, unsure, "What is left. It divides into:")
	return choose(sum.Gap.BillProven.IsZero(), []gapPart{tap, prices, rest}, []gapPart{tap, listed, prices, rest})
}

// estimates divide the last step.
func (b *bridge) estimates(ctx context.Context, bills *query.Bills) []gapPart {
	sum := &bills.Totals
	likely := gapPart{
		Title: "Likely timeouts and cut streams", Figure: b.between(b.likelyLow, b.likelyHigh),
		Why: "The telemetry shows no request that was sent and then broke off or timed out.",
	}
	if sum.Cut > 0 {
		likely.Why = format.Plural(sum.Cut, "request") + " broke off or timed out after sending. The range comes from answered ones like them."
		likely.Href, likely.Figure = gapRunsLink(ctx, bills, "inferred_unlogged_calls"), choose(sum.HighUSD.IsZero(), "not known", likely.Figure)
	}
	high := b.rest.Sub(b.likelyLow)
	rest := gapPart{Title: "Unexplained", Figure: b.between(b.rest.Sub(b.likelyHigh), high)}
	switch {
	case high.IsNegative():
		rest.Why = "More was logged than billed: traffic on another key or account, a bill that lags, or lower prices. Narrow the runs to a service."
	case high.IsPositive():
		rest.Why = "Other applications on the same bill, untraced or sampled runs, or hidden retries. Narrow the bill to a key, project or workspace, or use the tap."
	}
	if sum.WithoutUsage > 0 {
		rest.Why = fmt.Sprintf("Includes %s with no reported usage. %s", format.Plural(sum.WithoutUsage, "answered request"), rest.Why)
		rest.Href = gapRunsLink(ctx, bills, "usage_missing_attempts")
	}
	return []gapPart{likely, rest}
}
