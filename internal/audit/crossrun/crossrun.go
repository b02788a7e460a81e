// Package crossrun holds the checks that need more than one run: breaker trips, a target's calls
// over time, and writes repeated within a task. It is pure.
package crossrun

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit/crossrun/breaker"
	"github.com/retrylens/retrylens/internal/audit/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// Note is what other runs add to one run's audit.
type Note struct {
	Trips    int64
	Findings []run.Finding
	// Cases replace the run's cases of the same id.
	Cases []run.Case
}

// Notes holds a note for each run that has one.
type Notes map[*run.Run]*Note

func (n Notes) of(r *run.Run) *Note {
	if n[r] == nil {
		n[r] = &Note{}
	}
	return n[r]
}

// Check looks across the runs, in any order, and changes none of them.
func Check(runs []*run.Run) Notes {
	runs = slices.SortedFunc(slices.Values(runs), run.ByStart)
	notes := Notes{}
	notes.checkTargets(runs, notes.countTrips(runs))
	notes.checkTasks(runs)
	return notes
}

// Amend adds to freshly audited runs what they show together.
func Amend(runs []*run.Run) {
	for r, note := range Check(runs) {
		note.Apply(r)
	}
}

// Apply adds the note to a freshly audited run. A nil note adds nothing.
func (n *Note) Apply(r *run.Run) {
	if n == nil {
		return
	}
	r.BreakerTrips = n.Trips
	for _, amended := range n.Cases {
		r.Cases[slices.IndexFunc(r.Cases, func(c run.Case) bool { return c.ID == amended.ID })] = amended
	}
	if len(n.Cases) > 0 {
		rule.RewordUnknownWrites(r)
	}
	r.Findings = append(r.Findings, n.Findings...)
}

// Outdates reports whether a stored run, which has had a note applied before, should be audited again.
func (n *Note) Outdates(stored *run.Run) bool {
	if n == nil {
		n = &Note{}
	}
	had := slices.DeleteFunc(slices.Clone(stored.Findings), func(f run.Finding) bool { return !rule.NeedsOtherRuns(f) })
	sameFinding := func(a, b run.Finding) bool { return a.Rule == b.Rule && a.Call == b.Call }
	// A stored case's own counts cannot be told from what was added, so a repeat always counts as news.
	return n.Trips != stored.BreakerTrips || !slices.EqualFunc(had, n.Findings, sameFinding) || len(n.Cases) > 0 ||
		slices.ContainsFunc(stored.Cases, func(c run.Case) bool { return len(c.RepeatedIn) > 0 })
}

// Caller is a service calling a target. An empty Target stands for all of the service's targets.
type Caller struct {
	Service, Target string
}

// countTrips gives each trip to the run in which it was seen, and returns when each caller's breakers showed.
func (n Notes) countTrips(runs []*run.Run) map[Caller][]time.Time {
	seen := map[Caller][]time.Time{}
	guarded := map[string]bool{}
	for _, r := range runs {
		for _, event := range r.BreakerEvents {
			caller := Caller{r.Service, event.Target.Name}
			seen[caller], guarded[r.Service] = append(seen[caller], event.At), true
		}
	}
	var signs []breaker.Sign
	byID := map[string]*run.Run{}
	for _, r := range runs {
		if guarded[r.Service] {
			signs, byID[r.ID] = append(signs, breaker.Signs(r)...), r
		}
	}
	for _, history := range breaker.Replay(signs) {
		for _, outage := range history.Outages {
			if outage.Trip {
				n.of(byID[outage.RunID]).Trips++
			}
		}
	}
	return seen
}

func (n Notes) checkTargets(runs []*run.Run, breakerSeen map[Caller][]time.Time) {
	calls := map[Caller][]rule.CallOf{}
	for _, r := range runs {
		for i := range r.Calls {
			if call := &r.Calls[i]; len(call.Attempts) > 1 || call.Failure != "" {
				calls[Caller{r.Service, call.Target.Name}] = nil
			}
		}
	}
	for _, r := range runs {
		for i := range r.Calls {
			caller := Caller{r.Service, r.Calls[i].Target.Name}
			if troubled, ok := calls[caller]; ok {
				calls[caller] = append(troubled, rule.CallOf{Call: &r.Calls[i], Run: r, Number: i + 1})
			}
		}
	}
	for _, caller := range slices.SortedFunc(maps.Keys(calls), func(a, b Caller) int { return cmp.Compare(a.Target, b.Target) }) {
		slices.SortStableFunc(calls[caller], func(a, b rule.CallOf) int { return a.Start.Compare(b.Start) })
		seen := slices.Concat(breakerSeen[caller], breakerSeen[Caller{Service: caller.Service}])
		slices.SortFunc(seen, time.Time.Compare)
		rule.CheckTarget(calls[caller], seen, func(r *run.Run, found run.Finding) {
			n.of(r).Findings = append(n.of(r).Findings, found)
		})
	}
}
