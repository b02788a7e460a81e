// Package replica lets the servers on one database divide their work. It goes by heartbeats, not
// locks, so for a moment two may do the same thing, and all of that work is safe to repeat.
package replica

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/store"
)

const (
	beatGap = 2 * time.Second
	// lifetime is how long a replica counts as alive after its last heartbeat.
	lifetime = 10 * time.Second
	// roleGap is how often a job checks, in memory, whether it is this replica's.
	roleGap = 100 * time.Millisecond
)

// Group is one replica's view of all.
type Group struct {
	store *store.Store
	log   *slog.Logger
	wake  chan struct{}

	mutex sync.Mutex
	self  member
	// live is ordered by age, and is as of the heartbeat at beat.
	live []member
	beat time.Time
}

// Join announces a new replica. Run must follow.
func Join(ctx context.Context, s *store.Store, log *slog.Logger) (*Group, error) {
	// Ids follow time, so that a newcomer takes no job from a replica that is doing it.
	const randomBits = 22
	g := &Group{store: s, log: log, wake: make(chan struct{}, 1)}
	g.self.ID = uint64(time.Now().UnixMilli())<<randomBits | rand.Uint64N(1<<randomBits)
	return g, g.refresh(ctx)
}

// Run keeps the heartbeat until ctx ends, and then hands this replica's work over.
func (g *Group) Run(ctx context.Context) {
	// A cancelled heartbeat could still land after the farewell.
	lasting := context.WithoutCancel(ctx)
	for failing := false; ; {
		select {
		case <-ctx.Done():
			farewell, cancel := context.WithTimeout(lasting, beatGap)
			defer cancel()
			_ = g.writeBeat(farewell, member{ID: g.self.ID}, true) // Else the others wait for its lifetime.
			return
		case <-g.wake:
		case <-time.After(beatGap):
		}
		beat, cancel := context.WithTimeout(lasting, lifetime)
		err := g.refresh(beat)
		cancel()
		if err != nil && !failing {
			g.log.Warn("cannot write this replica's heartbeat", "error", err)
		}
		failing = err != nil
	}
}

func (g *Group) refresh(ctx context.Context) error {
	g.mutex.Lock()
	self, began := g.self, time.Now()
	g.mutex.Unlock()
	if err := g.writeBeat(ctx, self, false); err != nil {
		return err
	}
	live, err := g.readLive(ctx)
	if err != nil {
		return err
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if len(live) != max(len(g.live), 1) {
		g.log.Info("the number of replicas has changed", "replicas", len(live))
	}
	g.live, g.beat = live, began
	return nil
}

// Share is this replica's part of the audit.
func (g *Group) Share() store.Share {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	index := slices.IndexFunc(g.live, func(r member) bool { return r.ID == g.self.ID })
	return store.Share{Index: max(index, 0), Of: max(len(g.live), 1)}
}

// Alone runs loop whenever this is the oldest live replica that offers the job, until ctx ends.
func (g *Group) Alone(ctx context.Context, job string, loop func(context.Context)) {
	g.mutex.Lock()
	g.self.Jobs = append(slices.Clone(g.self.Jobs), job)
	g.mutex.Unlock()
	select {
	case g.wake <- struct{}{}:
	default:
	}
	for g.await(ctx, job, true) {
		term, end := context.WithCancel(ctx)
		var running sync.WaitGroup
		running.Go(func() { loop(term) })
		g.await(ctx, job, false)
		end()
		running.Wait()
	}
}

// await returns true once leading the job is as wanted, and false once ctx has ended.
func (g *Group) await(ctx context.Context, job string, leading bool) bool {
	for g.leads(job) != leading && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(roleGap):
		}
	}
	return ctx.Err() == nil
}

func (g *Group) leads(job string) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	first := slices.IndexFunc(g.live, func(r member) bool { return slices.Contains(r.Jobs, job) })
	return first >= 0 && g.live[first].ID == g.self.ID && time.Since(g.beat) < lifetime
}
