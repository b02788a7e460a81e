package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
)

// clockLead is how far an agent's clock may be ahead before its runs count as dated in the future.
const clockLead = 5 * time.Minute

// firstAgents is before any model had an API. A clock that was never set shows an earlier date.
var firstAgents = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// Credible closes the open ends of a range at the dates that a run can truly have.
func (r Range) Credible(now time.Time) Range {
	return Range{From: cmp.Or(r.From, firstAgents), To: cmp.Or(r.To, now.Add(clockLead))}
}

// WrongClock is the runs of a service that are dated in the future, or before there were agents.
type WrongClock struct {
	Service string
	Runs    uint64
	Ahead   bool
	// Dated holds their starts.
	Dated   Range
	arrived time.Time
}

// WrongClocks lists the services from which such a run arrived since a time, most runs first.
func (r *Reader) WrongClocks(ctx context.Context, since, now time.Time) (clocks []WrongClock, err error) {
	credible := Range{}.Credible(now)
	for _, outside := range []Range{{From: credible.To}, {To: credible.From}} {
		found, err := byBlock(ctx, r, outside,
			`SELECT {block}, service, count(), min(start), max(start), max(arrived) FROM runs FINAL WHERE is_run AND `+inBlocks+` GROUP BY block, service`,
			nil, func(c *WrongClock) []any { return []any{&c.Service, &c.Runs, &c.Dated.From, &c.Dated.To, &c.arrived} })
		if err != nil {
			return nil, err
		}
		for _, c := range addUp(found, func(c *WrongClock) string { return c.Service }, (*WrongClock).add) {
			if c.Ahead, c.Dated.To = outside.To.IsZero(), c.Dated.To.Add(time.Second); !c.arrived.Before(since) {
				clocks = append(clocks, c)
			}
		}
	}
	slices.SortFunc(clocks, func(a, b WrongClock) int {
		return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Service, b.Service))
	})
	return clocks, nil
}

func (c *WrongClock) add(other *WrongClock) {
	c.Runs += other.Runs
	if other.Dated.From.Before(c.Dated.From) {
		c.Dated.From = other.Dated.From
	}
	if other.Dated.To.After(c.Dated.To) {
		c.Dated.To = other.Dated.To
	}
	if other.arrived.After(c.arrived) {
		c.arrived = other.arrived
	}
}

// credibleExtent is extent without the runs of wrong clocks, unless there are no others.
func (r *Reader) credibleExtent(ctx context.Context, during Range, runs *where) (starts Range, found bool, err error) {
	if starts, found, err = r.extent(ctx, during.Credible(time.Now()), runs); found || err != nil {
		return starts, found, err
	}
	return r.extent(ctx, during, runs)
}

// firstBilled is the start of the period, or of the first bill if that is later.
func (s *billSides) firstBilled() time.Time {
	if len(s.imports) > 0 {
		if first := slices.MinFunc(s.imports, func(a, b bill.Import) int { return a.From.Compare(b.From) }); first.From.After(s.period.From) {
			return first.From
		}
	}
	return s.period.From
}

// firstRunFor returns when the telemetry began that a period can be held against. Runs that a long
// silence parts from the period, as those of a wrong clock or an old file, say nothing of it.
func (r *Reader) firstRunFor(ctx context.Context, period time.Time, runs *where) (time.Time, error) {
	const longSilence = 90 * day
	credible := Range{}.Credible(time.Now())
	if lately := period.Add(-longSilence); lately.After(credible.From) {
		near, found, err := r.extent(ctx, Range{From: lately, To: credible.To}, runs)
		if !found || near.From.After(period) {
			return near.From, err
		}
	}
	all, _, err := r.extent(ctx, credible, runs)
	return all.From, err
}
