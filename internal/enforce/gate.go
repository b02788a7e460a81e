// Package enforce decides, in memory, whether a model request may be sent. The tap and the relay
// of `retrylens run` each ask a Gate.
//
// A gate counts what passes through it. What it cannot see, such as a tool's retries, another
// replica's requests or those before a restart, it learns from audited runs (learn.go).
package enforce

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// PerCommand is the Per of a budget that all of a gate's requests share for as long as it lives.
const PerCommand = "command"

// patience is how long a request waits while only the reservations of others stand in its way.
// They are estimates, and a request that fails gives its own back, whereas a refusal is final.
const patience = 5 * time.Second

// Request is what a gate needs to know of a model request.
type Request struct {
	// Run is a trace's id in hex.
	Run string
	// Untraced marks a Run that was made up for this request and its resends.
	Untraced bool
	// Task and Scope are what the caller states. The run's audit fills in what they leave out.
	Task  string
	Scope scope.Scope
	// Fallback is the service of a run that names none.
	Fallback        string
	Provider, Model string
	// Path is that of the URL. It decides the shape of a refusal.
	Path  string
	Bytes int
	// Prompt is any fingerprint that a request shares with its repeats.
	Prompt string
	// Resend is set when the client says that this is a retry.
	Resend bool
}

// Gate is safe for concurrent use.
type Gate struct {
	now      func() time.Time
	patience time.Duration
	// syncing keeps an older answer from overtaking a newer one.
	syncing sync.Mutex

	mu       sync.Mutex
	tariffs  tariffs
	own      []*rule
	rules    []*rule
	stops    map[Subject]*Stop
	pagesURL string
	subjects subjects
	// newcomers counts the runs and tasks that became active. The last State, of this version, answered for that many.
	newcomers, answered, version uint64
	// settled is closed at the next settlement. It is nil while no request waits.
	settled chan struct{}
}

// New returns a gate with budgets of its own, which no server can take away. Their names are their ids.
func New(prices audit.Pricer, own ...budget.Budget) *Gate {
	g := &Gate{now: time.Now, patience: patience, tariffs: newTariffs(prices), subjects: newSubjects()}
	for _, b := range own {
		g.own = append(g.own, newRule(Budget{ID: b.Name, Budget: b}))
	}
	g.rules = g.own
	return g
}

// SetPrices replaces the prices of later requests.
func (g *Gate) SetPrices(prices audit.Pricer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if prices != g.tariffs.prices {
		g.tariffs = newTariffs(prices)
	}
}

// Armed reports whether any budget or stop is in force.
func (g *Gate) Armed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.rules)+len(g.stops) > 0
}

// Admit decides about a request, and reserves its likely cost unless it is refused. It waits only
// where requests in flight hold the rest of a budget, and no longer than ctx lasts.
func (g *Gate) Admit(ctx context.Context, request Request) *Ticket {
	request.Task, request.Model = bounded(request.Task), bounded(request.Model)
	t := &Ticket{gate: g, request: request}
	var deadline <-chan time.Time
	for last := false; ; {
		g.mu.Lock()
		if g.decide(t, last) {
			g.mu.Unlock()
			return t
		}
		if g.settled == nil {
			g.settled = make(chan struct{})
		}
		settled := g.settled
		g.mu.Unlock()
		if deadline == nil {
			deadline = time.After(g.patience)
		}
		select {
		case <-settled:
		case <-deadline:
			last = true
		case <-ctx.Done():
			last = true
		}
	}
}

// bounded cuts a name that the client chose and that the gate remembers.
func bounded(name string) string {
	if len(name) <= longestName {
		return name
	}
	return strings.Clone(name[:longestName])
}

// decide reports false if the request should wait, which it does not at the last try.
func (g *Gate) decide(t *Ticket, last bool) (decided bool) {
	r, now := &t.request, g.now()
	t.run, t.start, t.accounts, t.observers = g.visit(Subject{Run: r.Run}, now, !r.Untraced), now, t.accounts[:0], nil
	task, within := cmp.Or(r.Task, t.run.task), r.Scope.Or(t.run.scope)
	within.Service = cmp.Or(within.Service, r.Fallback)
	if stop := g.stopOf(r.Run, task, within.Service); stop != nil {
		t.refuse(stop.ID, stop.why(), g.link("/stops"))
		return true
	}
	repeat, wait := r.Resend || len(t.run.failed[r.Prompt]) > 0, false
	for _, rule := range g.rules {
		if !rule.Scope.Covers(within) || !rule.Holds(r.Model) {
			continue
		}
		a := g.accountOf(rule, r.Run, task, now)
		spent, counts := a.spent(now), rule.AimsAt(r.Model)
		refused := a.exhausted() || rule.Refuses(spent, repeat && counts)
		held := !refused && counts && rule.Action == budget.Block && a.isHeld()
		switch {
		case held && !last:
			wait = true
		case held, refused && rule.Action == budget.Block:
			if !held {
				a.exhaust()
			}
			t.refuse(rule.ID, a.why(spent, held), g.link("/runs/"+r.Run))
			return true
		case refused:
			if t.observers = append(t.observers, rule.ID); len(t.observers) == 1 {
				t.why = a.why(spent, false)
			}
		}
		if counts {
			t.accounts = append(t.accounts, a)
		}
	}
	if !wait {
		g.open(t, repeat)
	}
	return !wait
}

// open counts an admitted request, and reserves for it.
func (g *Gate) open(t *Ticket, repeat bool) {
	counted := budget.Spend{Attempts: 1, Calls: 1}
	if repeat {
		counted = budget.Spend{Attempts: 1, Retries: 1}
		if before := t.run.takeFailure(t.request.Prompt); before != nil {
			before.repeated = true
			before.chargeWaste()
		}
	}
	measured := false
	if slices.ContainsFunc(t.accounts, (*account).limitsCost) {
		t.reserved, measured = g.tariffs.estimate(&t.request, t.start)
	}
	for _, a := range t.accounts {
		if a.limitsCost() {
			a.reserved = run.AddUSD(a.reserved, t.reserved)
			t.tight = t.tight || !measured || !a.isAmple()
		} else {
			a.add(t.start, counted)
		}
	}
}

func (g *Gate) accountOf(rule *rule, id, task string, now time.Time) *account {
	switch {
	case rule.shared != nil:
		return rule.shared
	case rule.Per == budget.PerTask && task != "":
		return g.visit(Subject{Task: task}, now, true).account(rule)
	}
	return g.subjects.get(Subject{Run: id}).account(rule)
}

// visit notes a request of a run or task. Asked says whether a Source can know more of it.
func (g *Gate) visit(key Subject, now time.Time, asked bool) *subject {
	s := g.subjects.get(key)
	if asked {
		if now.Sub(s.visited) > activeFor {
			g.newcomers++
		}
		s.visited = now
	}
	g.subjects.order.MoveToFront(s.place)
	return s
}

func (g *Gate) link(path string) string {
	if g.pagesURL == "" {
		return ""
	}
	return g.pagesURL + path
}

// wake has the waiting requests decided again.
func (g *Gate) wake() {
	if g.settled != nil {
		close(g.settled)
		g.settled = nil
	}
}
