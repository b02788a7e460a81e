package crossrun

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/breaker"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// These cover what missing-breaker and no-jitter look back on.
var (
	troubledCalls = &topic{name: "trouble", reach: 30 * time.Minute, nearest: 22}
	firstWaits    = &topic{name: "wait", reach: 10 * time.Minute, nearest: 12}
	// A breaker that shows late takes back this many findings on either side.
	unguardedRuns = &topic{name: "unguarded", reach: breaker.Memory, nearest: 1000, onRequest: true}
)

// caller is a service calling a target. An empty target stands for all of the service's targets.
type caller struct{ service, target string }

// unguarded marks a run that was told that a target needs a breaker.
type unguarded struct {
	Target string `json:"target"`
}

func isTroubled(call *run.Call) bool { return len(call.Attempts) > 1 || call.Failure != "" }

func summariseTroubles(r *run.Run) (summaries []Summary) {
	var waited map[string]bool
	for i := range r.Calls {
		call := &r.Calls[i]
		if !isTroubled(call) {
			continue
		}
		keys := []Key{troubledCalls.key(r.Service, call.Target.Name)}
		if len(call.Attempts) > 1 && call.Attempts[1].Wait != nil && !waited[call.Target.Name] {
			if keys = append(keys, firstWaits.key(r.Service, call.Target.Name)); waited == nil {
				waited = map[string]bool{}
			}
			waited[call.Target.Name] = true
		}
		summaries = append(summaries, Summary{Keys: keys, At: call.Start, Place: i + 1, Trouble: opening(call)})
	}
	return append(summaries, summariseUnguarded(r, r.Findings)...)
}

// opening keeps a call's times and outcome, and how its first retry came about.
func opening(call *run.Call) *run.Call {
	brief := &run.Call{Target: call.Target, Start: call.Start, End: call.End, Failure: call.Failure}
	for _, layer := range call.Layers {
		brief.Layers = append(brief.Layers, run.Layer{Name: layer.Name, Library: layer.Library})
	}
	for _, a := range call.Attempts[:min(len(call.Attempts), 2)] {
		brief.Attempts = append(brief.Attempts, run.Attempt{
			Target: a.Target, Path: a.Path, Layer: a.Layer, Wait: a.Wait, Failure: a.Failure, RetryAfter: a.RetryAfter,
		})
	}
	return brief
}

// summariseUnguarded leads a late breaker or success to the findings that it undoes. A fresh run has them in its note.
func summariseUnguarded(r *run.Run, findings []run.Finding) (summaries []Summary) {
	for _, found := range findings {
		if name := found.Target.Name; found.Rule == rule.MissingBreakerID && found.Call > 0 {
			keys := []Key{unguardedRuns.key(r.Service, name), unguardedRuns.key(r.Service, "")}
			summaries = append(summaries, Summary{Keys: slices.Compact(keys), At: r.Calls[found.Call-1].Start, Place: found.Call, Unguarded: &unguarded{name}})
		}
	}
	return summaries
}

// callOf returns the summary's call: whole if its run is at hand, and else as brief.
func (s *Summary) callOf(brief *run.Call) rule.CallOf {
	if s.fresh {
		brief = &s.of.Calls[s.Place-1]
	}
	return rule.CallOf{Call: brief, Run: s.of, Number: s.Place}
}

func wantTroubles(s *scene) (wants []Want) {
	for _, summary := range s.summaries {
		if summary.fresh && summary.Trouble != nil && rule.IsOutageFailure(summary.Trouble.Failure) {
			wants = append(wants, breakersAtCalls.want(summary.At, summary.Service, summary.Trouble.Target.Name),
				breakersAtCalls.want(summary.At, summary.Service, ""))
		}
	}
	return append(wants, wantLateSuccesses(s)...)
}

// targetFinding is a finding of the run with an id.
type targetFinding struct {
	id string
	run.Finding
}

func checkTargets(s *scene, notes Notes) {
	if s.ofTargets == nil {
		s.ofTargets = judgeTargets(s)
	}
	for _, found := range s.ofTargets.findings {
		notes.of(found.id).Findings = append(notes.of(found.id).Findings, found.Finding)
	}
	for _, id := range s.ofTargets.guarded {
		notes.of(id).guarded = true
	}
}

// targetVerdict is kept with its scene, since it sorts every call and is needed twice.
type targetVerdict struct {
	findings []targetFinding
	guarded  []string
}

func judgeTargets(s *scene) *targetVerdict {
	verdict := new(targetVerdict)
	calls, seen := map[caller][]rule.CallOf{}, map[caller][]time.Time{}
	for _, summary := range s.summaries {
		if summary.Trouble != nil {
			c := caller{summary.Service, summary.Trouble.Target.Name}
			calls[c] = append(calls[c], summary.callOf(summary.Trouble))
		} else if summary.Breaker != nil {
			c := caller{summary.Service, summary.Breaker.Event.Target.Name}
			seen[c] = append(seen[c], summary.At)
		}
	}
	for _, success := range s.successes {
		if c := (caller{success.Service, success.Target}); calls[c] != nil && !success.OfInstance {
			call := &run.Call{Start: time.Unix(0, success.At), End: time.Unix(0, success.End)}
			calls[c] = append(calls[c], rule.CallOf{Call: call, Run: &run.Run{ID: success.Run}})
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(calls), func(a, b caller) int { return cmp.Compare(a.target, b.target) }) {
		slices.SortFunc(calls[c], byStart)
		breakerSeen := slices.Concat(seen[c], seen[caller{service: c.service}])
		slices.SortFunc(breakerSeen, time.Time.Compare)
		rule.CheckTarget(withSuccesses(calls[c], s.ownSuccesses()[c]), breakerSeen, func(r *run.Run, found run.Finding) {
			verdict.findings = append(verdict.findings, targetFinding{r.ID, found})
		})
	}
	for _, summary := range s.summaries {
		if u := summary.Unguarded; u != nil && !summary.fresh &&
			(rule.IsGuarded(seen[caller{summary.Service, u.Target}], summary.At) || rule.IsGuarded(seen[caller{service: summary.Service}], summary.At)) {
			verdict.guarded = append(verdict.guarded, summary.Run)
		}
	}
	return verdict
}

func byStart(a, b rule.CallOf) int {
	if order := a.Start.Compare(b.Start); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Run.ID, b.Run.ID), cmp.Compare(a.Number, b.Number))
}

// withSuccesses puts those that went well at once among some calls in order. One between each two is enough to end a streak.
func withSuccesses(calls []rule.CallOf, successes []success) []rule.CallOf {
	if !slices.ContainsFunc(calls, func(c rule.CallOf) bool { return rule.IsOutageFailure(c.Failure) }) {
		return calls
	}
	before := make([]*success, len(calls)+1)
	for i := range successes {
		if one := &successes[i]; !one.retried {
			at, _ := slices.BinarySearchFunc(calls, one, func(c rule.CallOf, one *success) int {
				if order := c.Start.Compare(one.start); order != 0 {
					return order
				}
				return byStart(c, one.CallOf)
			})
			before[at] = one
		}
	}
	all := make([]rule.CallOf, 0, 2*len(calls))
	for i, call := range calls {
		if before[i] != nil {
			all = append(all, before[i].CallOf)
		}
		all = append(all, call)
	}
	return all
}
