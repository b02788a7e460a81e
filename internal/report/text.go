package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

// shownRuns keeps the report of a large file readable.
const shownRuns = 50

// WriteText writes the runs that need a look, then what the telemetry hides, then the totals,
// which a terminal thus leaves in view.
func (r *Report) WriteText(w io.Writer) error {
	p := printer{bufio.NewWriter(w)}
	if len(r.Runs) == 0 {
		p.line(0, "No runs: no trace in these files holds a model or tool call.")
		p.breakerTrips(&r.Totals.Totals)
		return p.Flush()
	}
	shown := r.worstRuns()
	for _, audited := range shown {
		p.run(audited)
		p.blank()
	}
	if hidden := len(r.Runs) - len(shown); hidden > 0 {
		p.line(0, "Not shown: %s with fewer findings and retries. --json lists all.", format.Plural(hidden, "run"))
		p.blank()
	}
	blind := p.blindSpots(r.Runs)
	p.totals(r, blind)
	return p.Flush()
}

func (r *Report) worstRuns() []*run.Run {
	runs := slices.Clone(r.Runs)
	slices.SortStableFunc(runs, func(a, b *run.Run) int {
		return cmp.Or(len(b.Cases)-len(a.Cases), len(b.Findings)-len(a.Findings), b.WasteUSD().Cmp(a.WasteUSD()), cmp.Compare(b.Retries, a.Retries))
	})
	runs = runs[:min(len(runs), shownRuns)]
	slices.SortStableFunc(runs, func(a, b *run.Run) int { return a.Start.Compare(b.Start) })
	return runs
}

func (p printer) blindSpots(runs []*run.Run) (blind bool) {
	type notice struct {
		service string
		run.BlindSpot
	}
	told := map[notice]bool{}
	for _, audited := range runs {
		for _, spot := range audited.Visibility.Blind {
			if n := (notice{audited.Service, spot}); !told[n] {
				told[n] = true
				p.line(0, "Blind spot in %s: %s", audited.Service, spot.Message)
				p.line(1, "Remedy: %s", spot.Remedy)
				p.blank()
			}
		}
	}
	return len(told) > 0
}

func (p printer) totals(r *Report, blind bool) {
	t := &r.Totals.Totals
	findings, sampled := 0, false
	for _, audited := range r.Runs {
		findings, sampled = findings+len(audited.Findings), sampled || audited.Visibility.Sampled
	}
	p.line(0, "Total: %s, %s", format.Plural(r.Totals.Runs, "run"), counts(t, blind))
	p.cost(t)
	if t.UnpricedAttempts > 0 {
		p.line(1, "The price list is from %s. Give a missing price or alias in --config.", price.BuiltIn().Date)
	}
	p.line(1, "%s, %s", format.Plural(findings, "finding"), format.Plural(t.UnknownWrites, "unknown write"))
	p.breakerTrips(t)
	if sampled {
		p.line(1, "Traces were sampled, so these totals are lower bounds.")
	}
}

func (p printer) breakerTrips(t *run.Totals) {
	if t.BreakerTrips > 0 {
		p.line(1, "%s", format.Plural(t.BreakerTrips, "breaker trip"))
	}
}

// counts never gives blind telemetry a multiplication that looks exact.
func counts(t *run.Totals, blind bool) string {
	calls, attempts := format.Plural(t.CallCount(), "call"), format.Plural(t.AttemptCount(), "attempt")
	switch {
	case blind:
		return fmt.Sprintf("%s, at least %s (some retries cannot be seen)", calls, attempts)
	case t.Retries == 0:
		return fmt.Sprintf("%s, %s, no retries", calls, attempts)
	}
	return fmt.Sprintf("%s, %s (%s)", calls, attempts, format.Times(t.AttemptsPerCall()))
}

func (p printer) cost(t *run.Totals) {
	if t.ModelAttempts == 0 {
		return
	}
	var gaps []string
	if t.UnpricedAttempts > 0 {
		gaps = append(gaps, format.Plural(t.UnpricedAttempts, "attempt")+" unpriced")
	}
	if t.UsageMissingAttempts > 0 {
		gaps = append(gaps, format.Plural(t.UsageMissingAttempts, "attempt")+" with no token counts")
	}
	if t.CostAtLeastAttempts > 0 {
		gaps = append(gaps, format.Plural(t.CostAtLeastAttempts, "attempt")+" partly priced")
	}
	if t.CostAtMostAttempts > 0 {
		gaps = append(gaps, format.Plural(t.CostAtMostAttempts, "attempt")+" with no cache counts")
	}
	money := func(usd decimal.Decimal) string { return t.CostBound().Words(format.Money(usd)) }
	cost := money(t.CostUSD)
	if len(gaps) > 0 {
		if t.CostUSD.IsZero() {
			cost = "unknown"
		}
		cost += " (" + strings.Join(gaps, ", ") + ")"
	}
	figures, bounded := run.Figures{Totals: t}, func(a run.Amount) string { return a.Words(format.Money(a.USD)) }
	switch {
	case t.LoopCostUSD.IsPositive() && t.RetryCostUSD.IsPositive():
		cost += fmt.Sprintf(", of which waste %s (retries %s, loops %s)", bounded(figures.Waste()), format.Money(t.RetryCostUSD), format.Money(t.LoopCostUSD))
	case t.LoopCostUSD.IsPositive():
		cost += ", of which loops " + bounded(figures.LoopCost())
	case t.RetryCostUSD.IsPositive():
		cost += ", of which retries " + bounded(figures.RetryCost())
	}
	if t.InputTokens+t.OutputTokens > 0 {
		cost += fmt.Sprintf("; %s tokens in, %s out", format.Count(t.InputTokens), format.Count(t.OutputTokens))
	}
	p.line(1, "Cost %s", cost)
	if repeated := t.Inferred.RepeatedCostUSD; repeated.IsPositive() {
		p.line(1, "Inferred, not counted as waste: %s for equal prompts sent again with no refusal in sight", money(repeated))
	}
	if guess := &t.Inferred; guess.UnloggedCostHighUSD.IsPositive() {
		p.line(1, "Inferred, not in that cost: %s to %s for %s that broke off or timed out", format.Money(guess.UnloggedCostLowUSD),
			format.Money(guess.UnloggedCostHighUSD), format.Plural(guess.UnloggedCalls, "attempt"))
	}
}
