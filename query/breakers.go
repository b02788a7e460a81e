package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/breaker"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// Breaker is what one circuit breaker did in a time range. The JSON names are those of the API.
type Breaker struct {
	breaker.Key
	Target string `json:"target,omitempty"`
	// Open is set when the last sign of the breaker was that it is open.
	Open       bool             `json:"open"`
	Trips      int              `json:"trips"`
	Reopenings int              `json:"reopenings"`
	Rejected   int              `json:"rejected"`
	TimeOpen   time.Duration    `json:"time_open_ns"`
	Outages    []breaker.Outage `json:"outages"`
	// Answered counts the runs that had a call rejected and still ended as a success.
	Answered int `json:"answered_anyway"`
	// AnsweredRuns holds the newest few of them.
	AnsweredRuns []string `json:"answered_anyway_runs"`
}

// Unguarded is a target that kept failing and kept being called.
type Unguarded struct {
	Service    string         `json:"service"`
	Kind       run.TargetKind `json:"kind"`
	Target     string         `json:"target"`
	Runs       int64          `json:"runs"`
	Attempts   int64          `json:"needless_attempts"`
	WastedTime time.Duration  `json:"wasted_time_ns"`
	Last       time.Time      `json:"last_seen"`
}

// Breakers is the state of all breakers in a time range.
type Breakers struct {
	Breakers  []Breaker   `json:"breakers"`
	Unguarded []Unguarded `json:"unguarded"`
	// Cut is set when the range holds more events than are read. The oldest are left out.
	Cut bool `json:"cut"`
}

const mostBreakerEvents = 200_000

// Breakers replays the breaker events of a time range, of one service or, if that is empty, of all.
func (r *Reader) Breakers(ctx context.Context, during Range, service string) (Breakers, error) {
	signs, succeeded, err := r.breakerEvents(ctx, during, service)
	if err != nil {
		return Breakers{}, fmt.Errorf("read breaker events: %w", err)
	}
	all := Breakers{Breakers: []Breaker{}, Cut: len(signs) == mostBreakerEvents}
	if len(signs) > 0 {
		probes, err := r.breakerProbes(ctx, during, service)
		if err != nil {
			return Breakers{}, fmt.Errorf("read the attempts between breaker events: %w", err)
		}
		signs = append(signs, probes...)
	}
	for _, history := range breaker.Replay(signs) {
		if b := summariseBreaker(history, during, succeeded); len(b.Outages) > 0 {
			all.Breakers = append(all.Breakers, b)
		}
	}
	slices.SortStableFunc(all.Breakers, func(a, b Breaker) int { return cmp.Compare(b.TimeOpen, a.TimeOpen) })
	if all.Unguarded, err = r.unguarded(ctx, during, service); err != nil {
		return Breakers{}, fmt.Errorf("find targets without a breaker: %w", err)
	}
	return all, nil
}

// aroundRange selects the runs that can tell a breaker's state at either end of a range.
func aroundRange(ctx context.Context, during Range, service string) *where {
	if !during.From.IsZero() {
		during.From = during.From.Add(-2 * breaker.Memory)
	}
	if !during.To.IsZero() {
		during.To = during.To.Add(breaker.Memory)
	}
	w := &where{}
	w.within("start", during)
	w.inPickedScope(ctx)
	w.addIfSet("service = ?", service)
	return w
}

func withBreakerEvents(ctx context.Context, during Range, service string) *where {
	w := aroundRange(ctx, during, service)
	w.add("notEmpty(breaker_events.at)")
	return w
}

func (r *Reader) breakerEvents(ctx context.Context, during Range, service string) ([]breaker.Sign, map[string]bool, error) {
	type row struct {
		breaker.Sign
		succeeded bool
	}
	w := aroundRange(ctx, during, service)
	// Few runs have events, and they are found faster without FINAL.
	some := withBreakerEvents(ctx, during, service)
	w.add("(anchor, id) IN (SELECT anchor, id FROM runs"+some.String()+")", some.args...)
	rows, err := collect(ctx, r, `SELECT id, toBool(is_run AND outcome = 'succeeded'), service, instance,
			e.target, e.at, e.service, e.instance, e.name, e.change, e.previous
		FROM runs FINAL ARRAY JOIN breaker_events AS e`+w.String()+`ORDER BY e.at DESC LIMIT ?`,
		append(w.args, mostBreakerEvents), func(s *row) []any {
			s.Event = &run.BreakerEvent{}
			return []any{&s.RunID, &s.succeeded, &s.Caller.Service, &s.Caller.Instance, &s.Caller.Name, &s.At,
				&s.Event.Service, &s.Event.Instance, &s.Event.Name, (*string)(&s.Event.Change), (*string)(&s.Event.From)}
		})
	signs, succeeded := make([]breaker.Sign, len(rows)), map[string]bool{}
	for i := range rows {
		signs[i], succeeded[rows[i].RunID] = rows[i].Sign, rows[i].succeeded
	}
	return signs, succeeded, err
}

// breakerProbes returns the first success and the first failure of a target after each of its
// breaker's events. Later attempts change no state.
func (r *Reader) breakerProbes(ctx context.Context, during Range, service string) ([]breaker.Sign, error) {
	w, events := aroundRange(ctx, during, service), withBreakerEvents(ctx, during, service)
	w.add("(service, a_name) IN (SELECT service, target FROM events)")
	return collect(ctx, r, `WITH events AS (
			SELECT service, instance, e.target AS target, e.at AS at FROM runs FINAL ARRAY JOIN breaker_events AS e`+events.String()+`)
		SELECT service, instance, target, failed, min(sent), argMin(ended, sent)
		FROM (SELECT service, instance, a_name AS target, a_failed AS failed, a_start AS sent,
				addNanoseconds(a_start, a_duration_ns) AS ended
			FROM runs FINAL`+store.AllAttempts("name", "failed", "start", "duration_ns")+w.String()+`) AS tried
		ASOF JOIN events ON tried.service = events.service AND tried.instance = events.instance
			AND tried.target = events.target AND tried.sent >= events.at
		GROUP BY service, instance, target, failed, events.at`,
		slices.Concat(events.args, w.args), func(s *breaker.Sign) []any {
			return []any{&s.Caller.Service, &s.Caller.Instance, &s.Caller.Name, &s.Failed, &s.Sent, &s.At}
		})
}

// summariseBreaker adds up the outages that overlap a range. One that began before it is no trip in it.
func summariseBreaker(history *breaker.History, during Range, succeeded map[string]bool) Breaker {
	const examples = 5
	b := Breaker{Key: history.Key, Target: history.Target}
	var answered []string
	seen := map[string]bool{}
	for _, outage := range history.Outages {
		if outage.End.Before(during.From) || !during.To.IsZero() && !outage.Start.Before(during.To) {
			continue
		}
		if outage.Trip && !outage.Start.Before(during.From) {
			b.Trips++
		}
		b.Outages, b.Open = append(b.Outages, outage), !outage.Closed
		b.Reopenings, b.Rejected = b.Reopenings+outage.Reopenings, b.Rejected+outage.Rejected
		b.TimeOpen += outage.End.Sub(outage.Start)
		for _, id := range outage.RejectedRuns {
			if succeeded[id] && !seen[id] {
				answered, seen[id] = append(answered, id), true
			}
		}
	}
	slices.Reverse(answered)
	b.Answered, b.AnsweredRuns = len(answered), orEmpty(answered[:min(len(answered), examples)])
	return b
}

func (r *Reader) unguarded(ctx context.Context, during Range, service string) ([]Unguarded, error) {
	w := &where{}
	w.add(inBlocks)
	w.addIfSet("service = ?", service)
	w.add("f.rule = ?", rule.MissingBreakerID)
	rows, err := byBlock(ctx, r, during, `SELECT {block}, service, f.kind, f.name, toInt64(count()), sum(f.wasted_attempts), sum(f.wasted_time_ns), max(start)
		FROM runs FINAL ARRAY JOIN findings AS f`+w.String()+`GROUP BY block, service, f.kind, f.name`,
		w.args, func(u *Unguarded) []any {
			return []any{&u.Service, (*string)(&u.Kind), &u.Target, &u.Runs, &u.Attempts, (*int64)(&u.WastedTime), &u.Last}
		})
	rows = addUp(rows, func(u *Unguarded) [3]string { return [3]string{u.Service, string(u.Kind), u.Target} }, func(sum, u *Unguarded) {
		sum.Runs, sum.Attempts, sum.WastedTime = sum.Runs+u.Runs, sum.Attempts+u.Attempts, sum.WastedTime+u.WastedTime
		if u.Last.After(sum.Last) {
			sum.Last = u.Last
		}
	})
	slices.SortFunc(rows, func(a, b Unguarded) int {
		return cmp.Or(cmp.Compare(b.Attempts, a.Attempts), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Service, b.Service))
	})
	return rows, err
}
