// Package keeper is a server's side of enforcement: it keeps the stops, and tells gates what
// ClickHouse holds of budgets and their use. It reads only when asked, and only what may have changed.
package keeper

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/query"
)

const (
	// sharedAge is how old a reading may be where other replicas write too.
	sharedAge = 1500 * time.Millisecond
	// stepPatience is what each of the three steps of an answer may take. Together they fit a gate's own.
	stepPatience = 900 * time.Millisecond
	// changePatience is how long the confirmation of a change waits for it to be read back.
	changePatience = 10 * time.Second
)

var errNeverRead = errors.New("the budgets and stops could not be read yet")

// Config is what a Keeper depends on.
type Config struct {
	Store *store.Store
	// Gate, if set, learns of a change before that is confirmed.
	Gate *enforce.Gate
	Log  *slog.Logger
}

// Keeper is an enforce.Source.
type Keeper struct {
	Config
	reader *query.Reader
	rules  reading[rules]
	uses   reading[commonUses]
	// editing makes a change of stops read and write as one step.
	editing sync.Mutex

	life  context.Context
	end   context.CancelFunc
	reads sync.WaitGroup

	mu               sync.Mutex
	pagesURL         string
	changed, audited time.Time
	failing          bool
}

type rules struct {
	budgets []enforce.Budget
	stops   []enforce.Stop
}

func (r rules) any() bool { return len(r.budgets)+len(r.stops) > 0 }

// New returns a Keeper that has read nothing yet.
func New(config Config) *Keeper {
	k := &Keeper{Config: config, reader: query.New(config.Store.Conn), changed: time.Now()}
	k.life, k.end = context.WithCancel(context.Background())
	k.rules.read, k.uses.read = k.readRules, k.readCommonUses
	return k
}

// Close ends the reads that are under way.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.end()
	k.mu.Unlock()
	k.reads.Wait()
}

// start reports false once the Keeper is closed.
func (k *Keeper) start(read func(context.Context) error) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.life.Err() != nil {
		return false
	}
	k.reads.Go(func() {
		err := read(k.life)
		k.mu.Lock()
		defer k.mu.Unlock()
		if err != nil && !k.failing && k.life.Err() == nil {
			k.Log.Error("cannot read budgets, their use or stops; going on with the last known", "error", err)
		}
		k.failing = err != nil
	})
	return true
}

// SetPagesURL sets what the links in refusals begin with.
func (k *Keeper) SetPagesURL(address string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pagesURL = address
}

// Changed is to be called after a budget or a stop was written.
func (k *Keeper) Changed(ctx context.Context) {
	now := time.Now()
	k.mu.Lock()
	k.changed = now
	k.mu.Unlock()
	waiting, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	if current, _ := k.rules.get(waiting, k, now, now); current.any() {
		k.uses.get(waiting, k, now, now)
	}
	if k.Gate != nil {
		_ = k.Gate.Sync(ctx, k) // The gate asks again within a second.
	}
}

// Audited is to be called after runs were written.
func (k *Keeper) Audited() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.audited = time.Now()
}

// lastWrites returns when the rules, and when they or the runs, may last have changed.
func (k *Keeper) lastWrites() (ofRules, ofAny time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if ofRules = k.changed; !k.Store.Sole {
		ofRules = latest(ofRules, time.Now().Add(-sharedAge))
	}
	return ofRules, latest(ofRules, k.audited)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (k *Keeper) readRules(ctx context.Context, _ rules, _ time.Time) (r rules, err error) {
	triggers, err := k.Store.Triggers(ctx)
	if err != nil {
		return r, err
	}
	for _, t := range triggers {
		if t.Decides() {
			r.budgets = append(r.budgets, enforce.Budget{ID: t.ID, Budget: t.Budget})
		}
	}
	r.stops, err = k.reader.Stops(ctx)
	return r, err
}

func (k *Keeper) currentRules(ctx context.Context) (_ rules, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, stepPatience)
	defer cancel()
	wanted, _ := k.lastWrites()
	current, at := k.rules.get(ctx, k, wanted, wanted)
	return current, !at.IsZero()
}

// Enforces reports whether a stop or a budget is in force for the gates.
func (k *Keeper) Enforces(ctx context.Context) bool {
	current, _ := k.currentRules(ctx)
	return current.any()
}

// Ask fails only while the rules have never been read. Where use cannot be read, it answers without.
func (k *Keeper) Ask(ctx context.Context, q enforce.Question) (enforce.State, error) {
	current, ok := k.currentRules(ctx)
	if !ok {
		return enforce.State{}, errNeverRead
	}
	k.mu.Lock()
	state := enforce.State{PagesURL: k.pagesURL, Budgets: current.budgets, Stops: slices.Clone(current.stops)}
	k.mu.Unlock()
	for i := range state.Stops {
		state.Stops[i].By = "" // Agents hold the ingest token, and need no names.
	}
	if current.any() {
		k.addUses(ctx, &state, q, current)
	}
	return state, nil
}
