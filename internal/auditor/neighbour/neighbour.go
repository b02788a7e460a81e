// Package neighbour runs the checks across runs for the server: it sets freshly audited runs
// among the stored runs that bear on them.
package neighbour

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/crossrun/breaker"
	"github.com/retrylens/retrylens/internal/audit/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// nearest is one more than any check reads, as a run's own stored row takes a place.
	nearest = 13
	// shortReach covers the rules' windows; longReach a breaker's memory and a trace of its events.
	shortReach = 15 * time.Minute
	longReach  = 2 * breaker.Memory
	// These keep a query within ClickHouse's limit on its length.
	mostMoments, tasksPerQuery = 4000, 40
)

// Checker amends batches of runs. It is for one goroutine.
type Checker struct {
	store *store.Store
	// lastOutage holds when a caller's target was last seen down. A success from before then
	// came late, and can undo what was concluded.
	lastOutage map[crossrun.Caller]time.Time
}

// New returns a Checker that reads from s.
func New(s *store.Store) *Checker {
	return &Checker{store: s, lastOutage: map[crossrun.Caller]time.Time{}}
}

// Amend adds to the fresh runs what they show together with the stored ones. If spread is set, it
// asks for a new audit of the stored runs that they outdate. Those audits must not spread in turn.
func (c *Checker) Amend(ctx context.Context, fresh []*run.Run, spread bool) error {
	notes, outdated, err := c.check(ctx, fresh)
	if err != nil {
		return err
	}
	for _, r := range fresh {
		notes[r].Apply(r)
		c.remember(r)
	}
	if !spread {
		return nil
	}
	return c.touch(ctx, outdated)
}

// Recheck asks for a new audit wherever runs that were just written, or the stored ones around
// them, no longer hold because another process wrote at the same time.
func (c *Checker) Recheck(ctx context.Context, written []*run.Run) error {
	notes, outdated, err := c.check(ctx, written)
	if err != nil {
		return err
	}
	for _, r := range written {
		if notes[r].Outdates(r) {
			outdated = append(outdated, r.ID)
		}
		c.remember(r)
	}
	return c.touch(ctx, outdated)
}

// check returns what the fresh runs show among the stored ones, and the ids of those that they outdate.
func (c *Checker) check(ctx context.Context, fresh []*run.Run) (notes crossrun.Notes, outdated []string, err error) {
	s := surroundings{fresh: fresh, stored: map[string]*run.Run{}}
	if err := c.addTasks(ctx, &s); err != nil {
		return nil, nil, err
	}
	near := c.vicinity(fresh)
	if err := c.addTroubled(ctx, &s, near); err != nil {
		return nil, nil, err
	}
	notes = crossrun.Check(s.all())
	// Successes are most of the data, so they are read only when one could change the outcome.
	if len(near.Moments) > 0 && s.showsOutage(notes) {
		near.Reach = longReach
		if err := c.addTroubled(ctx, &s, near); err != nil {
			return nil, nil, err
		}
		if err := c.addSuccesses(ctx, &s); err != nil {
			return nil, nil, err
		}
		notes = crossrun.Check(s.all())
	}
	for id, stored := range s.stored {
		if notes[stored].Outdates(stored) && s.bearsOn(stored, near) {
			outdated = append(outdated, id)
		}
	}
	return notes, outdated, nil
}

func (c *Checker) touch(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := c.store.TouchRuns(ctx, store.Reaudit, "id IN (?)", ids)
	return err
}

func (c *Checker) addTasks(ctx context.Context, s *surroundings) error {
	tasks := map[string]bool{}
	for _, r := range s.fresh {
		// A read-back or a repeat need not look like a write, so any tool call can bear on one.
		if r.Task != "" && r.ToolCalls > 0 {
			tasks[r.Task] = tasks[r.Task] || r.UnknownWrites > 0
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	concerned, err := c.store.TasksWithUnknownWrites(ctx, slices.Collect(maps.Keys(tasks)))
	if err != nil {
		return err
	}
	for task, unknown := range tasks {
		if unknown {
			concerned = append(concerned, task)
		}
	}
	for some := range slices.Chunk(concerned, tasksPerQuery) {
		rows, err := c.store.RunsOfTasks(ctx, some)
		if err != nil {
			return err
		}
		s.add(rows)
	}
	return nil
}

func (c *Checker) addTroubled(ctx context.Context, s *surroundings, near *store.Vicinity) error {
	if len(near.Moments) == 0 {
		return nil
	}
	rows, err := c.store.TroubledNeighbours(ctx, near, nearest)
	s.add(rows)
	return err
}

func (c *Checker) addSuccesses(ctx context.Context, s *surroundings) error {
	all := s.all()
	successes, err := c.store.FirstSuccesses(ctx, c.vicinity(all))
	known := map[string]bool{}
	for _, r := range all {
		known[r.ID] = true
	}
	s.successes = slices.DeleteFunc(successes, func(r *run.Run) bool { return known[r.ID] })
	return err
}

// vicinity gathers the moments at which the runs had trouble, or a success that came late.
func (c *Checker) vicinity(runs []*run.Run) *store.Vicinity {
	near := &store.Vicinity{Reach: shortReach}
	services, targets := map[string]bool{}, map[string]bool{}
	add := func(r *run.Run, target string, at time.Time) {
		services[r.Service], targets[target] = true, true
		near.Moments = append(near.Moments, max(at.UnixNano(), 1))
	}
	for _, r := range runs {
		for _, event := range r.BreakerEvents {
			add(r, event.Target.Name, event.At)
		}
		for i := range r.Calls {
			call := &r.Calls[i]
			late := len(c.lastOutage) > 0 && call.Start.Before(c.lastOutage[crossrun.Caller{Service: r.Service, Target: call.Target.Name}])
			if late || len(call.Attempts) > 1 || rule.IsOutageFailure(call.Failure) {
				add(r, call.Target.Name, call.Start)
			}
		}
	}
	near.Services, near.Targets = slices.Collect(maps.Keys(services)), slices.Collect(maps.Keys(targets))
	slices.Sort(near.Moments)
	if step := len(near.Moments)/mostMoments + 1; step > 1 {
		var some []int64
		for chunk := range slices.Chunk(near.Moments, step) {
			some = append(some, chunk[0])
		}
		some = append(some, near.Moments[len(near.Moments)-1])
		near.Moments = some
	}
	return near
}

func (c *Checker) remember(r *run.Run) {
	const mostCallers = 10_000
	note := func(target string, at time.Time) {
		if len(c.lastOutage) > mostCallers {
			clear(c.lastOutage)
		}
		if caller := (crossrun.Caller{Service: r.Service, Target: target}); at.After(c.lastOutage[caller]) {
			c.lastOutage[caller] = at
		}
	}
	for _, event := range r.BreakerEvents {
		note(event.Target.Name, event.At)
	}
	for _, found := range r.Findings {
		if found.Rule == rule.MissingBreakerID {
			note(found.Target.Name, r.End)
		}
	}
}
