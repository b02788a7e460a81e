package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// Waste adds up the findings of one topic and one grade.
type Waste struct {
	Findings int64           `json:"findings"`
	Runs     int64           `json:"runs"`
	USD      decimal.Decimal `json:"wasted_usd"`
	Time     time.Duration   `json:"wasted_time_ns"`
	Attempts int64           `json:"wasted_attempts"`
	// Unpriced marks money that may be too low, as a run had attempts with no price, or with usage that is missing or partial.
	Unpriced bool `json:"unpriced,omitempty"`
	// UpperBound marks money that may be too high: it is inferred, or a run had attempts whose cache counts cannot be seen.
	UpperBound bool `json:"upper_bound,omitempty"`
	// Trend counts the findings in each bucket.
	Trend []int64 `json:"trend"`
}

// FindingGroup is the findings of one rule about one target in one service.
type FindingGroup struct {
	run.Topic
	Severity run.Severity `json:"severity"`
	Observed Waste        `json:"observed"`
	Inferred Waste        `json:"inferred"`
	// Last is the start of the newest run.
	Last time.Time `json:"last"`
	// Mute is nil unless the group is muted.
	Mute *run.Mute `json:"mute,omitempty"`
}

// Findings is ranked groups, with the buckets of their trends.
type Findings struct {
	Groups  []*FindingGroup
	Buckets Buckets
	// Mutes are all that are in force.
	Mutes run.Mutes
}

// FindingFilter picks groups. An empty field picks all.
type FindingFilter struct {
	// Range applies to a run's start.
	Range Range
	run.Topic
	Severity string
	// Sort is "cost", the default, "time", "attempts" or "runs". Order is "desc" or "asc".
	Sort, Order string
}

// wasteOrders compare one measure of waste.
var wasteOrders = map[string]func(a, b *Waste) int{
	"cost":     func(a, b *Waste) int { return a.USD.Cmp(b.USD) },
	"time":     func(a, b *Waste) int { return cmp.Compare(a.Time, b.Time) },
	"attempts": func(a, b *Waste) int { return cmp.Compare(a.Attempts, b.Attempts) },
	"runs":     func(a, b *Waste) int { return cmp.Compare(a.Runs, b.Runs) },
}

// rank orders groups by the larger of their two grades' waste, so that the grades are never added.
func (f FindingFilter) rank(a, b *FindingGroup) int {
	by := func(measure string) int {
		order := wasteOrders[measure]
		larger := func(g *FindingGroup) *Waste { return slices.MaxFunc([]*Waste{&g.Observed, &g.Inferred}, order) }
		return order(larger(b), larger(a))
	}
	rank := cmp.Or(by(cmp.Or(f.Sort, "cost")), by("cost"), by("time"), by("attempts"), cmp.Compare(a.Severity, b.Severity), by("runs"),
		cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Target, b.Target))
	if f.Order == "asc" {
		return -rank
	}
	return rank
}

// Findings groups the findings that meet f, muted ones included, and apart where a mute covers only some. Trends follow zone's clock.
func (r *Reader) Findings(ctx context.Context, f FindingFilter, zone *time.Location) (Findings, error) {
	err := cmp.Or(oneOf("sort", f.Sort, slices.Sorted(maps.Keys(wasteOrders))), oneOf("order", f.Order, []string{"asc", "desc"}),
		oneOf("severity", f.Severity, []run.Severity{run.Critical, run.Warning}))
	if err != nil {
		return Findings{}, err
	}
	mutes, err := r.sharedMutes(ctx)
	if err != nil {
		return Findings{}, err
	}
	runs := &where{}
	runs.add("is_run")
	runs.add(inBlocks)
	runs.addIfSet("service = ?", f.Service)
	// Trends span all runs, so that a finding is seen to have stopped.
	starts, some, err := r.credibleExtent(ctx, f.Range, runs)
	if err != nil || !some {
		return Findings{Groups: []*FindingGroup{}, Mutes: mutes}, err
	}
	found := Findings{Buckets: NewBuckets(starts.From, starts.To, zone), Mutes: mutes}
	runs.add("notEmpty(findings.rule)")
	if found.Groups, err = r.findingGroups(ctx, f, runs, found.Buckets, mutes); err != nil {
		return Findings{}, fmt.Errorf("group findings: %w", err)
	}
	slices.SortFunc(found.Groups, f.rank)
	return found, err
}

func (r *Reader) findingGroups(ctx context.Context, f FindingFilter, runs *where, buckets Buckets, mutes run.Mutes) ([]*FindingGroup, error) {
	named := mutedValuesOf(mutes)
	place, placeArgs := named.sql()
	each := &where{}
	each.addIfSet("rule = ?", f.Rule)
	each.addIfSet("target = ?", f.Target)
	each.addIfSet("severity = ?", f.Severity)
	type row struct {
		run.Topic
		Waste
		severity, grade string
		last            time.Time
		counts          map[int64]int64
		place           []string
	}
	rows, err := byBlock(ctx, r, f.Range, `SELECT block, rule, service, target, grade, any(severity), toInt64(count()), toInt64(countIf(nth = 1)),
			sum(usd), sum(lost), sum(tries), countIf(gaps AND (kind = 'model' AND tries > 0 OR usd > 0 OR rule IN ('no-progress-loop', 'work-redone'))) > 0,
			countIf(at_most AND usd > 0) > 0, max(start), sumMap(map(bucket, toInt64(1))), place
		FROM (SELECT {block}, service, `+place+` AS place, start, `+buckets.number("start")+` AS bucket, `+costMayBeMore+` > 0 AS gaps, cost_at_most_attempts > 0 AS at_most,
				findings.rule AS rule, findings.name AS target, findings.kind AS kind, findings.grade AS grade, findings.severity AS severity,
				findings.wasted_usd AS usd, findings.wasted_time_ns AS lost, findings.wasted_attempts AS tries,
				arrayEnumerateUniq(rule, target, grade) AS nth
			FROM runs FINAL`+runs.String()+`)
		ARRAY JOIN rule, target, kind, grade, severity, usd, lost, tries, nth`+each.String()+`GROUP BY block, rule, service, target, grade, place`,
		slices.Concat(placeArgs, runs.args, each.args), func(r *row) []any {
			return []any{
				&r.Rule, &r.Service, &r.Target, &r.grade, &r.severity, &r.Findings, &r.Runs,
				&r.USD, (*int64)(&r.Time), &r.Attempts, &r.Unpriced, &r.UpperBound, &r.last, &r.counts, &r.place,
			}
		})
	type groupKey struct {
		run.Topic
		mute *run.Mute
	}
	groups := map[groupKey]*FindingGroup{}
	for _, row := range rows {
		key := groupKey{row.Topic, mutes.Of(row.Topic, named.scopeOf(row.place))}
		group := groups[key]
		if group == nil {
			group = &FindingGroup{Topic: row.Topic, Severity: run.Severity(row.severity), Mute: key.mute}
			group.Observed.Trend, group.Inferred.Trend = make([]int64, buckets.Count), make([]int64, buckets.Count)
			groups[key] = group
		}
		waste := &group.Observed
		if run.Grade(row.grade) == run.GradeInferred {
			waste = &group.Inferred
		}
		waste.Findings, waste.Runs, waste.Attempts = waste.Findings+row.Findings, waste.Runs+row.Runs, waste.Attempts+row.Attempts
		waste.USD, waste.Time, waste.Unpriced = run.AddUSD(waste.USD, row.USD), waste.Time+row.Time, waste.Unpriced || row.Unpriced
		waste.UpperBound = waste.UpperBound || row.UpperBound
		for number, count := range row.counts {
			// A run that arrives between two queries can fall outside the buckets.
			if at, ok := buckets.index(number); ok {
				waste.Trend[at] += count
			}
		}
		if row.last.After(group.Last) {
			group.Last = row.last
		}
	}
	for _, group := range groups {
		// An estimate stands in for what was not reported, so it is no lower bound.
		inferred := &group.Inferred
		inferred.UpperBound = inferred.USD.IsPositive()
		inferred.Unpriced = inferred.Unpriced && !inferred.UpperBound
	}
	return orEmpty(slices.Collect(maps.Values(groups))), err
}
