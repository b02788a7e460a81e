package enforce

import (
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

const (
	// activeFor is how long after its last request a run or task is asked about.
	activeFor = 15 * time.Minute
	// MostAsked bounds the runs and tasks of one question. The most recent are asked about.
	MostAsked = 2000
	// followGap and askTimeout leave a stop time to arrive within five seconds.
	followGap, askTimeout = time.Second, 3 * time.Second
)

// Source knows the budgets, their use and the stops.
type Source interface {
	Ask(context.Context, Question) (State, error)
}

// Question names the runs and tasks that a gate has lately seen.
type Question struct {
	Runs  []string `json:"runs,omitempty"`
	Tasks []string `json:"tasks,omitempty"`
	// Known is the version of a State that answered for all of these, or 0.
	Known uint64 `json:"known,omitempty,string"`
}

// State is a source's answer. Its budgets and stops are complete. Its uses and runs are news,
// and leave what a gate knows of any others as it is.
type State struct {
	// Version is 0 where the question could not be answered in full.
	Version  uint64   `json:"version,string"`
	PagesURL string   `json:"pages_url"`
	Budgets  []Budget `json:"budgets,omitempty"`
	Stops    []Stop   `json:"stops,omitempty"`
	Uses     []Use    `json:"uses,omitempty"`
	Runs     []Place  `json:"runs,omitempty"`
}

// Use is what the audited runs spent of a budget: in a run, a task or a slice of its window.
type Use struct {
	Budget string `json:"budget"`
	Subject
	// Slice counts the budget's SliceLength from 1970.
	Slice int64        `json:"slice,omitempty"`
	Spend budget.Spend `json:"spend"`
}

// Place is where the audit puts a run.
type Place struct {
	Run   string      `json:"run"`
	Task  string      `json:"task,omitempty"`
	Scope scope.Scope `json:"scope"`
}

// Follow syncs until ctx ends.
func (g *Gate) Follow(ctx context.Context, source Source) {
	for ticks := time.Tick(followGap); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = g.Sync(ctx, source) // A source that is away changes nothing.
		}
	}
}

// Sync asks a source once. After an error the gate goes on with what it knew.
func (g *Gate) Sync(ctx context.Context, source Source) error {
	g.syncing.Lock()
	defer g.syncing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	question, newcomers := g.question()
	state, err := source.Ask(ctx, question)
	if err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.learn(&state)
	g.version, g.answered = state.Version, newcomers
	return nil
}

// question also returns the count of newcomers that it covers.
func (g *Gate) question() (q Question, newcomers uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.answered == g.newcomers {
		q.Known = g.version
	}
	now := g.now()
	for e := g.subjects.order.Front(); e != nil && len(q.Runs)+len(q.Tasks) < MostAsked; e = e.Next() {
		switch s, _ := e.Value.(*subject); {
		case s.visited.IsZero():
		case now.Sub(s.visited) > activeFor:
			return q, g.newcomers
		case s.key.Task != "":
			q.Tasks = append(q.Tasks, s.key.Task)
		default:
			q.Runs = append(q.Runs, s.key.Run)
		}
	}
	return q, g.newcomers
}

func (g *Gate) learn(state *State) {
	before, byID := g.rules[len(g.own):], map[string]*rule{}
	g.pagesURL, g.rules = state.PagesURL, slices.Clone(g.own)
	for _, b := range state.Budgets {
		r := newRule(b)
		if at := slices.IndexFunc(before, func(old *rule) bool { return old.countsAlike(&b) }); at >= 0 {
			r = before[at]
			r.set(b)
		}
		g.rules, byID[b.ID] = append(g.rules, r), r
	}
	g.stops = make(map[Subject]*Stop, len(state.Stops))
	for _, stop := range state.Stops {
		g.stops[stop.Subject] = &stop
	}
	for _, place := range state.Runs {
		s := g.subjects.get(Subject{Run: place.Run})
		s.task, s.scope = place.Task, place.Scope
	}
	for _, use := range state.Uses {
		switch r := byID[use.Budget]; {
		case r == nil:
		case r.shared != nil:
			r.shared.learn(use.Slice, use.Spend)
		default:
			g.subjects.get(use.Subject).account(r).learn(0, use.Spend)
		}
	}
	g.wake()
}

// Audited takes in the newest audit of a run that passes through this gate. That is how the gate's own
// budgets, but for windows, come to count a tool's retries, re-asks and the model's repeats.
func (g *Gate) Audited(audited *run.Run) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.own {
		if r.sliceLength == 0 && r.Scope.Covers(audited.Scope()) {
			spent, _ := r.Spent(audited)
			g.accountOf(r, audited.ID, audited.Task, g.now()).learnRun(audited.ID, spent)
		}
	}
}
