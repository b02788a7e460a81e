package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

// GapRun is a run with attempts whose usage its telemetry does not report.
type GapRun struct {
	CostlyRun
	bill.Tally
	Inferred struct {
		LowUSD  decimal.Decimal `json:"likely_cut_low_usd"`
		HighUSD decimal.Decimal `json:"likely_cut_high_usd"`
	} `json:"inferred"`
}

// runSlice is a run's attempts at one model between two edges.
type runSlice struct {
	anchor uint32
	id     string
	at     time.Time
	loggedModel
	bill.Tally
}

func (s *runSlice) fields() []any {
	return append([]any{&s.anchor, &s.id, &s.at, &s.provider, &s.model}, billTallyFields(&s.Tally)...)
}

// gapRuns finds the runs with most unlogged dollars among the attempts that the totals hold.
func (r *Reader) gapRuns(ctx context.Context, bills *Bills, f BillFilter) ([]GapRun, error) {
	columns := `toUInt32(anchor), run_id, fromUnixTimestamp64Nano(` + bills.sides.slice("at") + `, 'UTC') AS slice, provider, model, ` + billTallyColumns
	const groups = ` GROUP BY anchor, run_id, slice, provider, model `
	// Few runs have such an attempt, and they are found faster without FINAL.
	gapped := billableByBlock(f.Service)
	gapped.add("(anchor, id) IN (SELECT anchor, id FROM runs WHERE hasAny(model_tries.reported, ['tapped', 'broken', 'unreported']) AND " + inBlocks + ")")
	from, args := attempts(gapped, Range(bills.Period))
	leaders, err := byBlock(ctx, r, runsOf(Range(bills.Period)), `SELECT {block}, `+columns+` FROM `+from+groups+`
		HAVING countIf(tapped OR broken OR unreported) > 0 ORDER BY sumIf(usd, tapped) + sum(high) DESC, count() DESC, run_id
		LIMIT ? BY block, slice, provider, model`, append(args, billExamples), (*runSlice).fields)
	if leaders = bills.leaders(leaders); err != nil || len(leaders) == 0 {
		return []GapRun{}, err
	}
	anchors, details := []uint32{}, map[string]CostlyRun{}
	for _, leader := range leaders {
		anchors, details[leader.id] = append(anchors, leader.anchor), CostlyRun{}
	}
	runs := billableRuns(Range{}, "")
	runs.add("toUInt32(anchor) IN ? AND id IN ?", anchors, slices.Collect(maps.Keys(details)))
	whole, err := collect(ctx, r, `SELECT `+costlyRunColumns+` FROM runs FINAL`+runs.String(), runs.args, (*CostlyRun).fields)
	for i := 0; i < len(whole) && err == nil; i++ {
		err = r.pickFinding(ctx, &whole[i], "unlogged-call")
		details[whole[i].ID] = whole[i]
	}
	if err != nil {
		return nil, err
	}
	// A leader at one model may also have attempts at others.
	from, args = attempts(runs, Range(bills.Period))
	leaders, err = collect(ctx, r, `SELECT `+columns+` FROM `+from+groups, args, (*runSlice).fields)
	found := []GapRun{}
	for _, leader := range bills.leaders(leaders) {
		one := GapRun{CostlyRun: details[leader.id], Tally: leader.Tally}
		one.Inferred.LowUSD, one.Inferred.HighUSD = one.LowUSD, one.HighUSD
		found = append(found, one)
	}
	return found, err
}

// leaders adds up each run's slices that are in the totals. The order mixes observed and inferred
// dollars. No figure that is shown does.
func (b *Bills) leaders(all []runSlice) []runSlice {
	all = slices.DeleteFunc(all, func(s runSlice) bool { return !b.Counts(s.at, b.sellers.of(s.loggedModel), s.model) })
	all = addUp(all, func(s *runSlice) string { return s.id }, func(sum, s *runSlice) { sum.Add(&s.Tally) })
	slices.SortFunc(all, func(a, b runSlice) int {
		unlogged := func(s *runSlice) int64 { return s.Tapped.Requests + s.Cut + s.WithoutUsage }
		return cmp.Or(b.Tapped.CostUSD.Add(b.HighUSD).Cmp(a.Tapped.CostUSD.Add(a.HighUSD)), cmp.Compare(unlogged(&b), unlogged(&a)), cmp.Compare(a.id, b.id))
	})
	return all[:min(len(all), billExamples)]
}
