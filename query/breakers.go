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
	// Open is its state at the end of the range, as far as that is known.
	Open bool `json:"open"`
	// These count what lies in the range. An outage's own times are whole.
	Trips      int              `json:"trips"`
	Reopenings int              `json:"reopenings"`
	Rejected   int              `json:"rejected"`
	TimeOpen   time.Duration    `json:"time_open_ns"`
	Outages    []breaker.Outage `json:"outages"`
	// Answered counts the runs that had a call rejected, never reached its target afterwards, and still ended as a success.
	Answered int `json:"answered_anyway"`
	// AnsweredRuns holds the newest few of them.
	AnsweredRuns []string `json:"answered_anyway_runs"`
	// RejectsAs is the name under which its rejections are filed, for RunFilter.AnsweredWithout.
	RejectsAs string `json:"-"`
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
	window, err := r.breakerWindow(ctx, during, service)
	if err != nil {
		return Breakers{}, fmt.Errorf("read the breakers' states: %w", err)
	}
	signs, answered, err := r.breakerEvents(ctx, window, service, "true")
	if err != nil {
		return Breakers{}, fmt.Errorf("read breaker events: %w", err)
	}
	all := Breakers{Breakers: []Breaker{}, Cut: len(signs) == mostBreakerEvents}
	if len(signs) > 0 {
		probes, err := r.breakerProbes(ctx, window, service)
		if err != nil {
			return Breakers{}, fmt.Errorf("read the attempts between breaker events: %w", err)
		}
		signs = append(signs, probes...)
	}
	for _, history := range breaker.Replay(signs) {
		if b := summariseBreaker(history, during, answered, time.Now()); len(b.Outages) > 0 {
			all.Breakers = append(all.Breakers, b)
		}
	}
	slices.SortStableFunc(all.Breakers, func(a, b Breaker) int { return cmp.Compare(b.TimeOpen, a.TimeOpen) })
	if all.Unguarded, err = r.unguarded(ctx, during, service); err != nil {
		return Breakers{}, fmt.Errorf("find targets without a breaker: %w", err)
	}
	return all, nil
}

// widened moves each end of a range that has one.
func (r Range) widened(before, after time.Duration) Range {
	if !r.From.IsZero() {
		r.From = r.From.Add(-before)
	}
	if !r.To.IsZero() {
		r.To = r.To.Add(after)
	}
	return r
}

func (r Range) holds(at time.Time) bool {
	return !at.Before(r.From) && (r.To.IsZero() || at.Before(r.To))
}

// outagesIn returns those of a breaker that overlap a range.
func outagesIn(history *breaker.History, during Range, now time.Time) []breaker.Outage {
	history.MarkOngoing(now)
	return slices.DeleteFunc(slices.Clone(history.Outages), func(o breaker.Outage) bool {
		return o.Until(now).Before(during.From) || !during.To.IsZero() && !o.Start.Before(during.To)
	})
}

// breakerWindow returns the starts of the runs that can tell the breakers' states in a range. State
// events are few, so they are looked for far around it, and all else only as far as their outages reach.
func (r *Reader) breakerWindow(ctx context.Context, during Range, service string) (Range, error) {
	if during == (Range{}) {
		return during, nil
	}
	signs, _, err := r.breakerEvents(ctx, during.widened(breaker.Trust, breaker.Trust), service, "e.change != 'rejected'")
	window := during
	for _, history := range breaker.Replay(signs) {
		for _, o := range history.Outages {
			// Rejections may have kept an outage alive that no event ended.
			if (!o.Closed || !o.End.Before(during.From)) && (during.To.IsZero() || o.Start.Before(during.To)) {
				if window.From = run.Earlier(window.From, o.Start); !window.To.IsZero() {
					window.To = run.Later(window.To, o.End)
				}
			}
		}
	}
	return window.widened(2*breaker.Memory, breaker.Memory), err
}

func runsStarted(ctx context.Context, during Range, service string) *where {
	w := &where{}
	w.within("start", during)
	w.inPickedScope(ctx)
	w.addIfSet("service = ?", service)
	return w
}

func withBreakerEvents(ctx context.Context, during Range, service string) *where {
	w := runsStarted(ctx, during, service)
	w.add("notEmpty(breaker_events.at)")
	return w
}

// answeredAfter is SQL for whether a run ended as a success although it never reached a target after a time.
func answeredAfter(target, at string) string {
	return `(is_run AND outcome = 'succeeded' AND NOT arrayExists((tried, failed, sent) -> tried = ` + target + ` AND NOT failed AND sent >= ` + at + `, ` +
		store.EveryAttempt("name") + `, ` + store.EveryAttempt("failed") + `, ` + store.EveryAttempt("start") + `))`
}

// answeredRuns holds, for each event after which its run answered without the target, when that run started.
type answeredRuns map[*run.BreakerEvent]time.Time

// breakerEvents returns the events e that meet a condition. Past the limit, old rejections are left out first.
func (r *Reader) breakerEvents(ctx context.Context, during Range, service, condition string) ([]breaker.Sign, answeredRuns, error) {
	type row struct {
		breaker.Sign
		answered bool
		start    time.Time
	}
	w := runsStarted(ctx, during, service)
	// Few runs have events, and they are found faster without FINAL.
	some := withBreakerEvents(ctx, during, service)
	w.add("(anchor, id) IN (SELECT anchor, id FROM runs ARRAY JOIN breaker_events AS e"+some.String()+"AND "+condition+")", some.args...)
	w.add(condition)
	rows, err := collect(ctx, r, `SELECT id, toBool(`+answeredAfter("e.target", "e.at")+`), start, service, instance,
			e.target, e.at, e.service, e.instance, e.name, e.change, e.previous, e.library
		FROM runs FINAL ARRAY JOIN breaker_events AS e`+w.String()+`ORDER BY e.change = 'rejected', e.at DESC LIMIT ?`,
		append(w.args, mostBreakerEvents), func(s *row) []any {
			s.Event = &run.BreakerEvent{}
			return []any{&s.RunID, &s.answered, &s.start, &s.Caller.Service, &s.Caller.Instance, &s.Caller.Name, &s.At,
				&s.Event.Service, &s.Event.Instance, &s.Event.Name, (*string)(&s.Event.Change), (*string)(&s.Event.From), &s.Event.Library}
		})
	signs, answered := make([]breaker.Sign, len(rows)), answeredRuns{}
	for i := range rows {
		if signs[i] = rows[i].Sign; rows[i].answered {
			answered[signs[i].Event] = rows[i].start
		}
	}
	return signs, answered, err
}

// breakerProbes returns the first success and the first failure of a target after each of its breaker's
// events, as later attempts change no state, and the failures at which a breaker with no target opened.
func (r *Reader) breakerProbes(ctx context.Context, during Range, service string) ([]breaker.Sign, error) {
	w, events := runsStarted(ctx, during, service), withBreakerEvents(ctx, during, service)
	w.add("(service, a_name) IN (SELECT service, target FROM events)")
	tried := `(SELECT service, instance, a_name AS target, a_failed AS failed, a_start AS sent, addNanoseconds(a_start, a_duration_ns) AS ended
		FROM runs FINAL` + store.AllAttempts("name", "failed", "start", "duration_ns") + w.String() + `)`
	return collect(ctx, r, `WITH events AS (
			SELECT service, instance, e.target AS target, e.change AS change, e.at AS at FROM runs FINAL ARRAY JOIN breaker_events AS e`+events.String()+`),
			tried AS `+tried+`
		SELECT service, instance, target, failed, min(sent), argMin(ended, sent) FROM tried
		ASOF JOIN events ON tried.service = events.service AND tried.instance = events.instance
			AND tried.target = events.target AND tried.sent >= events.at
		GROUP BY service, instance, target, failed, events.at
		UNION ALL
		SELECT service, any(instance), target, true, toDateTime64(0, 9, 'UTC'), any(ended) FROM (SELECT * FROM tried WHERE failed) AS lost
		ASOF JOIN (SELECT service, subtractNanoseconds(at, ?) AS since FROM events WHERE target = '' AND change = 'open') AS opened
			ON lost.service = opened.service AND lost.ended >= opened.since
		WHERE ended <= addNanoseconds(since, ?) GROUP BY service, target, since`,
		slices.Concat(events.args, w.args, []any{breaker.Cause.Nanoseconds(), 2 * breaker.Cause.Nanoseconds()}), func(s *breaker.Sign) []any {
			return []any{&s.Caller.Service, &s.Caller.Instance, &s.Caller.Name, &s.Failed, &s.Sent, &s.At}
		})
}

// summariseBreaker adds up what a breaker did in a range.
func summariseBreaker(history *breaker.History, during Range, answered answeredRuns, now time.Time) Breaker {
	const examples = 5
	b := Breaker{Key: history.Key, Target: history.Target}
	var runs []string
	seen := map[string]bool{}
	for _, whole := range outagesIn(history, during, now) {
		outage, until := whole.Within(during.holds), whole.Until(now)
		if outage.Trip && during.holds(outage.Start) {
			b.Trips++
		}
		b.Outages, b.Open = append(b.Outages, outage), !outage.Closed || !during.holds(until)
		b.Reopenings, b.Rejected = b.Reopenings+outage.Reopenings, b.Rejected+outage.Rejected
		b.TimeOpen += run.Earlier(until, cmp.Or(during.To, until)).Sub(run.Later(outage.Start, during.From))
		// As in every list, a run belongs to the range in which it started.
		for _, sign := range whole.Rejections {
			if start, found := answered[sign.Event]; found && during.holds(start) && !seen[sign.RunID] {
				runs, seen[sign.RunID], b.RejectsAs = append(runs, sign.RunID), true, sign.Event.Name
			}
		}
	}
	slices.Reverse(runs)
	b.Answered, b.AnsweredRuns = len(runs), orEmpty(runs[:min(len(runs), examples)])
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
