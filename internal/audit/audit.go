// Package audit works out a run's calls, attempts and findings from its evidence.
// It is pure: no I/O and no clock.
//
// The stages, in order: records become a tree of nodes (tree.go); senders' oddities are mended (mend.go);
// spans that hang in the wrong place are moved (answers.go, twins.go, adopt.go); each innermost model or tool span becomes a unit with its
// HTTP exchanges (unit.go, exchange.go); units are joined into calls (join.go); a call's units are
// opened into attempts (resend.go, outcome.go) and these sorted into layers (layer.go). A re-ask joins the
// call whose answer was refused (reask.go). Turns are then followed as threads (thread.go), in which passes
// (pass.go) and loops (loop.go) show. The records of `retrylens run` are first given the usual shape (hook.go,
// traffic.go), and their stacks name the layers (code.go).
package audit

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// Pricer prices a model attempt at its date. It returns nil for an unpriced model.
type Pricer interface {
	Price(provider, model string, at time.Time, usage run.Usage) *run.Price
}

// Settings is all that an audit depends on beside the evidence.
type Settings struct {
	Prices Pricer
	Tools  run.ToolTable
	// Naming holds, under each key of a scope, an attribute that gives a run its value.
	Naming scope.Scope
}

// Run audits the scrubbed records of one trace. Their order and any copies change nothing.
func Run(records []evidence.Record, settings Settings) *run.Run {
	t := newTrace(records)
	defer t.scratch.release()
	t.mendReports()
	t.placeHooks()
	t.mergeTwins()
	t.adoptRequests()
	t.placeLogs()
	t.buildUnits(settings.Tools)
	t.joinCalls()
	for _, c := range t.calls {
		t.openAttempts(c)
	}
	t.addLeftoverCalls()
	t.followThreads()
	t.markRepeated()

	audited := t.describe(settings.Naming)
	t.describeJobs(audited)
	audited.Cases = t.findCases(audited.ID)
	audited.Loops = t.findLoops(settings.Tools)
	t.price(settings.Prices)
	t.describeBlocks(audited)
	t.total(audited)
	audited.Cases = append(audited.Cases, rule.DuplicateCases(audited)...)
	audited.Findings = rule.Check(audited)
	return audited
}

// ScopeOf is the part of Run that finds the run's scope. It reports whether a limit cut that.
func ScopeOf(records []evidence.Record, service string, naming scope.Scope) (_ scope.Scope, cut bool) {
	t := newTrace(records)
	defer t.scratch.release()
	return t.scope(t.root(), service, naming)
}

// All audits every trace among records, and returns them by start. Some may not be runs.
func All(records []evidence.Record, settings Settings) []*run.Run {
	traces := map[evidence.TraceID][]evidence.Record{}
	for i := range records {
		if id := records[i].Trace; !id.IsZero() {
			traces[id] = append(traces[id], records[i])
		}
	}
	runs := make([]*run.Run, 0, len(traces))
	for _, trace := range traces {
		runs = append(runs, Run(trace, settings))
	}
	slices.SortFunc(runs, run.ByStart)
	return runs
}
