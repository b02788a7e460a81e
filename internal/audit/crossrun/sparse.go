package crossrun

import (
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

// Most summaries are under a sparse key, such as a response id, that no other run will ever have. Such a
// summary is set apart from the checks, and its key is only marked. Should a later run meet the mark, the
// summary is made again from the stored run, which is then audited again to file it.

// Entry is what is to be stored of a run for the checks.
type Entry struct {
	Summaries []*Summary
	// Marks are the sparse keys of all its summaries.
	Marks []Key
	// Unfiled says that Summaries leaves out those that were set apart.
	Unfiled bool
}

// EntriesOf returns the entries of runs that are stored with no review, by id.
func EntriesOf(runs []*run.Run) map[string]Entry {
	r := NewReview(runs)
	_ = r.setApart(func([]Key) (map[Key][]*Summary, error) { return nil, nil })
	return r.Entries()
}

// Entries returns those of the fresh runs, by id. They are complete after Apply.
func (r *Review) Entries() map[string]Entry {
	entries := make(map[string]Entry, len(r.runs))
	add := func(summary *Summary, apart bool) {
		entry := entries[summary.Run]
		// A note changes the run, which would then give other summaries.
		if apart && r.applied[summary.Run] == nil && !r.met[summary.Run] {
			entry.Unfiled = true
		} else {
			entry.Summaries = append(entry.Summaries, summary)
		}
		for _, key := range summary.Keys {
			if key.Sparse {
				entry.Marks = append(entry.Marks, key)
			}
		}
		entries[summary.Run] = entry
	}
	for _, summary := range r.fresh {
		add(summary, false)
	}
	for _, summary := range r.apart {
		add(summary, true)
	}
	return entries
}

// setApart divides the fresh runs' summaries, and brings in those of unfiled runs that share their keys.
func (r *Review) setApart(sharing func([]Key) (map[Key][]*Summary, error)) error {
	all := slices.Concat(r.fresh, r.apart)
	owners, shared := make(map[int64]*run.Run, len(all)), map[int64]bool{}
	keys := make([]Key, 0, len(all))
	for _, summary := range all {
		for _, key := range summary.Keys {
			if !key.Sparse {
				continue
			}
			if owner := owners[key.Hash]; owner == nil {
				owners[key.Hash], keys = summary.of, append(keys, key)
			} else if owner != summary.of {
				shared[key.Hash] = true
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	found, err := sharing(keys)
	r.add(found)
	for key, unfiled := range found {
		shared[key.Hash] = true
		for _, summary := range unfiled {
			r.met[summary.Run] = true
		}
	}
	r.fresh, r.apart, r.scenes = nil, all[:0], scenes{}
	for _, summary := range all {
		isShared := slices.ContainsFunc(summary.Keys, func(key Key) bool { return shared[key.Hash] })
		if isShared {
			r.met[summary.Run] = true
		}
		if isShared || slices.ContainsFunc(summary.Keys, func(key Key) bool { return !key.Sparse }) {
			r.fresh = append(r.fresh, summary)
		} else {
			r.apart = append(r.apart, summary)
		}
	}
	return err
}
