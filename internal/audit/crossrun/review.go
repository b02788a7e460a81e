package crossrun

import (
	"cmp"
	"maps"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

// Archive holds what is known of stored runs. It may return more than it is asked for.
type Archive struct {
	// Nearest returns the same pointer for a summary under whichever key, and however often, it is found.
	Nearest func([]Want) (map[Key][]*Summary, error)
	// Sharing has an entry for each of some sparse keys that a run which is not under review has marked.
	// It holds the summaries of the unfiled runs among these.
	Sharing func([]Key) (map[Key][]*Summary, error)
	// FirstSuccesses leaves out the runs under review.
	FirstSuccesses func([]Gap) ([]Success, error)
}

// mostRounds bounds how often checks may ask for more in view of what they were given.
const mostRounds = 4

// Review sets freshly audited runs among the stored ones that bear on them.
type Review struct {
	runs         []*run.Run
	isFresh      map[string]bool
	ownSuccesses func() map[caller][]success
	// Their summaries are either fresh or set apart. met holds the runs, fresh or unfiled, that share a sparse key.
	fresh, apart []*Summary
	met          map[string]bool

	// stored also holds what earlier audits of the fresh runs have filed.
	stored    map[Key]map[*Summary]bool
	standIns  map[string]*run.Run
	successes []Success
	asked     map[Want]bool
	// applied is what Apply concluded.
	applied Notes
	scenes  scenes
}

// scenes are kept until a summary or a success comes or goes.
type scenes struct{ now, before *scene }

// NewReview summarises runs that have had no note applied.
func NewReview(runs []*run.Run) *Review {
	r := &Review{
		runs: slices.Clone(runs), isFresh: map[string]bool{}, met: map[string]bool{},
		stored: map[Key]map[*Summary]bool{}, standIns: map[string]*run.Run{}, asked: map[Want]bool{},
	}
	r.ownSuccesses = successesOf(r.runs)
	for _, audited := range runs {
		r.isFresh[audited.ID], r.fresh = true, append(r.fresh, Summarise(audited)...)
	}
	return r
}

// Read brings in the summaries that the checks need, and those that the caller wants.
func (r *Review) Read(archive Archive, wants ...Want) error {
	if err := r.setApart(archive.Sharing); err != nil {
		return err
	}
	for _, summary := range r.fresh {
		for _, key := range summary.Keys {
			wants = append(wants, Want{key, summary.At.UnixNano(), key.Nearest})
		}
	}
	for range mostRounds {
		s := r.now()
		for _, c := range checks {
			if c.wants != nil {
				wants = append(wants, c.wants(s)...)
			}
		}
		wants = slices.DeleteFunc(wants, func(want Want) bool {
			needless := want.Nearest == 0 || r.asked[want]
			r.asked[want] = true
			return needless
		})
		if len(wants) == 0 {
			break
		}
		found, err := archive.Nearest(wants)
		if err != nil {
			return err
		}
		r.add(found)
		wants = nil
	}
	// Successes are most of all data, so they are not filed, and are read only where one could change a conclusion.
	var err error
	if len(r.successes) > 0 {
		r.successes, r.scenes = nil, scenes{}
	}
	if gaps := gapsOf(r.now(), r.before()); len(gaps) > 0 {
		r.successes, err = archive.FirstSuccesses(gaps)
		r.scenes = scenes{}
	}
	return err
}

func (r *Review) add(found map[Key][]*Summary) {
	for key, summaries := range found {
		if r.stored[key] == nil {
			r.stored[key] = map[*Summary]bool{}
		}
		for _, summary := range summaries {
			if r.standIns[summary.Run] == nil {
				r.standIns[summary.Run] = &run.Run{ID: summary.Run, Service: summary.Service}
			}
			if !r.stored[key][summary] {
				summary.of, r.stored[key][summary], r.scenes = r.standIns[summary.Run], true, scenes{}
			}
		}
	}
}

// now is the scene with the fresh runs in place of their earlier audits.
func (r *Review) now() *scene {
	if r.scenes.now == nil {
		r.scenes.now = r.sceneOf(r.fresh, r.isFresh)
		r.scenes.now.runs, r.scenes.now.ownSuccesses = r.runs, r.ownSuccesses
	}
	return r.scenes.now
}

// before is the scene as it was stored.
func (r *Review) before() *scene {
	if r.scenes.before == nil {
		r.scenes.before = r.sceneOf(nil, nil)
	}
	return r.scenes.before
}

func (r *Review) sceneOf(fresh []*Summary, leftOut map[string]bool) *scene {
	s := &scene{ownSuccesses: successesOf(nil), summaries: slices.Clone(fresh), byKey: map[Key][]*Summary{}, successes: r.successes}
	for _, summary := range fresh {
		for _, key := range summary.Keys {
			s.byKey[key] = append(s.byKey[key], summary)
		}
	}
	listed := map[*Summary]bool{}
	for key, summaries := range r.stored {
		for summary := range summaries {
			if leftOut[summary.Run] {
				continue
			}
			if s.byKey[key] = append(s.byKey[key], summary); !listed[summary] {
				s.summaries, listed[summary] = append(s.summaries, summary), true
			}
		}
	}
	slices.SortStableFunc(s.summaries, byTime)
	for _, line := range s.byKey {
		slices.SortStableFunc(line, byTime)
	}
	return s
}

// Apply adds to the fresh runs what they show among the others. It returns the ids of the stored
// runs for which something else holds because of them, or that have to file their summaries.
func (r *Review) Apply() (outdated []string) {
	r.applied = r.now().conclude()
	before := r.before().conclude()
	for id := range r.standIns {
		if !r.isFresh[id] && (r.met[id] || before[id].differs(r.applied[id])) {
			outdated = append(outdated, id)
		}
	}
	// A note can move a run's calls, so the review goes on with a copy of the run as it was.
	asAudited := map[*run.Run]*run.Run{}
	for i, audited := range r.runs {
		if note := r.applied[audited.ID]; note != nil {
			copied := *audited
			copied.Calls, copied.Cases = slices.Clone(audited.Calls), slices.Clone(audited.Cases)
			r.runs[i], asAudited[audited] = &copied, &copied
			r.fresh = append(r.fresh, complete(audited, summariseUnguarded(audited, note.Findings))...)
			note.apply(audited)
		}
	}
	for _, summary := range slices.Concat(r.fresh, r.apart) {
		summary.of = cmp.Or(asAudited[summary.of], summary.of)
	}
	r.scenes, r.ownSuccesses = scenes{}, successesOf(r.runs)
	return outdated
}

// Recheck follows Apply where another process may have filed summaries meanwhile. It returns the
// ids of the runs, fresh or stored, for which something else holds because of those.
func (r *Review) Recheck(archive Archive) (outdated []string, err error) {
	had, known, met := r.now(), maps.Clone(r.standIns), maps.Clone(r.met)
	clear(r.asked)
	if err := r.Read(archive); err != nil {
		return nil, err
	}
	for id := range r.met {
		if !met[id] {
			outdated = append(outdated, id)
		}
	}
	has := r.now()
	if len(has.summaries) == len(had.summaries) && slices.Equal(has.successes, had.successes) {
		return outdated, nil
	}
	// The other process saw none of the fresh runs.
	unaware := r.sceneOf(nil, r.isFresh).conclude()
	notes := has.conclude()
	for id := range r.isFresh {
		if notes[id].differs(r.applied[id]) {
			outdated = append(outdated, id)
		}
	}
	for id := range r.standIns {
		if !r.isFresh[id] && (notes[id].differs(unaware[id]) || known[id] != nil && notes[id].differs(r.applied[id])) {
			outdated = append(outdated, id)
		}
	}
	return outdated, nil
}
