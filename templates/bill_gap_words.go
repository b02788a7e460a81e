package templates

import (
	"context"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// gapPart is a line of the gap's explanation.
type gapPart struct {
	Title, Why, Href string
	Low, High        decimal.Decimal
	Tone             tone
	// Unknown marks a part for which nothing could be measured, which is not the same as $0.
	Unknown bool
}

func gapRunsLink(ctx context.Context, b *query.Bills, trait string) string {
	return Link(ctx, "/runs", append(during(query.Range(b.Period)), "has", trait, "service", param(ctx, "service"))...)
}

func observedParts(ctx context.Context, b *query.Bills) []gapPart {
	g := &b.Totals.Gap
	tap := gapPart{
		Title: "Proven by the tap", Low: g.TapProven, High: g.TapProven, Tone: retry,
		Why: "On these days the tap saw no request that the telemetry lacks. It sees only traffic that is sent through it.",
	}
	if served := b.Totals.Tapped.Requests; served > 0 {
		tap.Why, tap.Href = fmt.Sprintf("The tap saw %s served that the telemetry does not report.", format.Plural(served, "request")), "#gap-runs"
	}
	listed := gapPart{
		Title: "Proven by the bill", Low: g.BillProven, High: g.BillProven, Tone: retry, Href: withQuery(ctx, "/bills/calls.csv"),
		Why: "The bill lists these calls, and their runs report no usage for them.",
	}
	prices := gapPart{
		Title: "Price differences", Low: g.PriceDifference, High: g.PriceDifference, Tone: plain,
		Why: "Discounts, other rates than the catalogue's, and charges that are not for tokens.", Unknown: g.PriceUnchecked && g.PriceDifference.IsZero(),
	}
	if g.PriceUnchecked {
		prices.Why += " To check every model's price, import both its usage and its cost."
	}
	return choose(g.BillProven.IsZero(), []gapPart{tap, prices}, []gapPart{tap, listed, prices})
}

func inferredParts(ctx context.Context, b *query.Bills) []gapPart {
	sum, split := &b.Totals, &b.Totals.Gap.Inferred
	likely := gapPart{
		Title: "Likely timeouts and cut streams", Low: split.LikelyLow, High: split.LikelyHigh, Tone: unsure,
		Why: "The telemetry shows no request that was sent and then cut or abandoned.",
	}
	if sum.Cut > 0 {
		likely.Why = format.Plural(sum.Cut, "request") + " sent and then cut or abandoned. The range comes from answered ones like them."
		likely.Href, likely.Unknown = gapRunsLink(ctx, b, "inferred_unlogged_calls"), sum.HighUSD.IsZero()
	}
	rest := gapPart{Title: "Unexplained", Low: split.UnexplainedLow, High: split.UnexplainedHigh, Tone: unsure}
	switch {
	case rest.High.IsNegative():
		rest.Why = "More was logged than billed: traffic on another key or account, a bill that lags, or lower prices. Narrow the runs to a service."
	case rest.High.IsPositive():
		rest.Why = "Other applications on the same bill, untraced or sampled runs, or hidden retries. Narrow the bill to a key, project or workspace, or use the tap."
	}
	if sum.WithoutUsage > 0 {
		rest.Why = fmt.Sprintf("Includes %s with no reported usage. %s", format.Plural(sum.WithoutUsage, "answered request"), rest.Why)
		rest.Href = gapRunsLink(ctx, b, "usage_missing_attempts")
	}
	return []gapPart{likely, rest}
}
