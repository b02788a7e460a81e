package neighbour

import (
	"maps"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// surroundings is a batch of fresh runs with the stored ones read so far.
type surroundings struct {
	fresh     []*run.Run
	stored    map[string]*run.Run
	successes []*run.Run
}

// add takes in stored rows, but none that a fresh run is about to replace.
func (s *surroundings) add(rows []store.Row) {
	for _, row := range rows {
		s.stored[row.Run.ID] = row.Run
	}
	for _, r := range s.fresh {
		delete(s.stored, r.ID)
	}
}

func (s *surroundings) all() []*run.Run {
	return slices.Concat(s.fresh, slices.Collect(maps.Values(s.stored)), s.successes)
}

func needsBreaker(findings []run.Finding) bool {
	return slices.ContainsFunc(findings, func(f run.Finding) bool { return f.Rule == rule.MissingBreakerID })
}

// showsOutage reports whether a breaker is about, or a target seems to need one.
func (s *surroundings) showsOutage(notes crossrun.Notes) bool {
	return slices.ContainsFunc(s.all(), func(r *run.Run) bool {
		return len(r.BreakerEvents) > 0 || notes[r] != nil && needsBreaker(notes[r].Findings)
	})
}

// bearsOn reports whether the fresh runs can have changed what holds for a stored one. The checks
// look back in time, and an earlier run was read without the runs that its own findings rest on.
func (s *surroundings) bearsOn(stored *run.Run, near *store.Vicinity) bool {
	if len(near.Moments) > 0 && stored.End.UnixNano() >= near.Moments[0] {
		return true
	}
	return slices.ContainsFunc(s.fresh, func(r *run.Run) bool {
		return r.Task != "" && r.Task == stored.Task || r.Service == stored.Service && len(r.BreakerEvents) > 0 && needsBreaker(stored.Findings)
	})
}
