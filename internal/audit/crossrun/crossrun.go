// Package crossrun holds the checks that need more than one run. It is pure.
//
// Runs never meet whole. Each is boiled down to small summaries that are filed under keys, and a
// check reads those that lie nearest in time under a key. So the offline audit, which has all runs
// at hand, and the server, which looks the others up, conclude the same.
package crossrun

import (
	"reflect"
	"slices"

	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// A check is one file.
type check struct {
	// summarise sees a run before any note is applied.
	summarise func(*run.Run) []Summary
	// wants, if set, asks for more than the lines that fresh summaries are filed under. It is
	// asked again once those have come, and may then repeat itself.
	wants func(*scene) []Want
	// conclude changes no run. Its work for one summary must not grow with the length of a line.
	conclude func(*scene, Notes)
}

var checks = []check{
	{summariseBreakers, wantBreakers, countTrips},
	{summariseTroubles, wantTroubles, checkTargets},
	{summariseWrites, wantWrites, followWrites},
	{summariseJobs, nil, followJobs},
	{summariseDuplicates, nil, findDuplicates},
	{summariseAnswers, nil, countAnswersOnce},
}

// Note is what other runs add to one run's audit. A stored run is audited again when its note changes.
type Note struct {
	Trips    int64
	Findings []run.Finding
	// Cases replace the run's cases of the same id.
	Cases []run.Case
	// Next and Previous hold, by the index of a job, the other runs with its pass after and before.
	Next, Previous map[int]handover
	// Finished says that a later run finished the job at which this one failed.
	Finished   bool
	Duplicates []rule.Duplicate
	// Yielded holds, by the position of a call, the run that counts it instead.
	Yielded map[int]string

	// guarded says that a breaker showed near a finding that there is none.
	guarded bool
}

// Notes holds a note for each run that has one, by its id.
type Notes map[string]*Note

func (n Notes) of(id string) *Note {
	if n[id] == nil {
		n[id] = &Note{}
	}
	return n[id]
}

func (s *scene) conclude() Notes {
	notes := Notes{}
	for _, c := range checks {
		c.conclude(s, notes)
	}
	return notes
}

// Amend adds to freshly audited runs, in any order, what they show together.
func Amend(runs []*run.Run) { NewReview(runs).Apply() }

// apply adds the note to a freshly audited run. A nil note adds nothing.
func (n *Note) apply(r *run.Run) {
	if n == nil {
		return
	}
	r.BreakerTrips = n.Trips
	for _, amended := range n.Cases {
		own := &r.Cases[slices.IndexFunc(r.Cases, func(c run.Case) bool { return c.ID == amended.ID })]
		amended.SpanIDs = own.SpanIDs
		*own = amended
	}
	if len(n.Cases) > 0 {
		rule.RewordUnknownWrites(r)
	}
	r.Findings = append(r.Findings, n.Findings...)
	n.applyPasses(r)
	for _, duplicate := range n.Duplicates {
		rule.AddDuplicate(r, duplicate)
	}
	// This moves calls, so it comes last.
	r.Yield(n.Yielded)
}

// differs reports whether a run needs a new audit to go from one note to the other. A finding's
// wording is not worth one: it names whichever runs came just before.
func (n *Note) differs(other *Note) bool {
	gist := func(n *Note) (gist Note) {
		if n != nil {
			gist = *n
			gist.Findings = nil
			for _, found := range n.Findings {
				gist.Findings = append(gist.Findings, run.Finding{Rule: found.Rule, Call: found.Call, Grade: found.Grade})
			}
		}
		return gist
	}
	return !reflect.DeepEqual(gist(n), gist(other))
}
