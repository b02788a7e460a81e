package crossrun

import (
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/run"
)

// Summary is one fact of a run, as much of it as checks need to judge other runs by. It is
// stored under its JSON names, so a field may be added but not renamed.
type Summary struct {
	Run     string `json:"-"`
	Service string `json:"service"`
	// Keys are what it is filed under. A stored summary has none.
	Keys []Key     `json:"-"`
	At   time.Time `json:"-"`
	// Place is the position, from 1, of the call or event in its run.
	Place int `json:"place"`

	// One of these is set. None may grow with the size of the run.
	Trouble   *run.Call     `json:"trouble"`
	Unguarded *unguarded    `json:"unguarded"`
	Breaker   *breakerEvent `json:"breaker"`
	Send      *send         `json:"send"`
	Answer    *answer       `json:"answer"`
	Lookups   *lookups      `json:"lookups"`
	Job       *job          `json:"job"`
	Written   *written      `json:"written"`

	// of is the whole run, or a stored summary's stand-in with only an id and a service.
	of    *run.Run
	fresh bool
}

func byTime(a, b *Summary) int {
	if order := a.At.Compare(b.At); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Place, b.Place))
}

// A topic is one kind of key. Its name and reach are stored in every key.
type topic struct {
	name string
	// A check may count on the nearest summaries of a key on either side of a time, within reach.
	reach   time.Duration
	nearest int
	// A fresh summary brings in those around it under its own key, unless the topic is onRequest.
	onRequest bool
	// sparse says that hardly any of its keys comes up in two runs.
	sparse bool
}

// Key gathers the summaries that bear on each other, such as those of one task.
type Key struct {
	Topic string        `json:"topic"`
	Hash  int64         `json:"hash"`
	Reach time.Duration `json:"reach"`
	// Nearest is how many summaries are read on either side of one that comes or goes.
	Nearest int  `json:"nearest"`
	Sparse  bool `json:"sparse"`
}

func (t *topic) key(parts ...string) Key {
	text := append(make([]byte, 0, 128), t.name...)
	for _, part := range parts {
		text = append(append(text, 0), part...)
	}
	key := Key{Topic: t.name, Hash: int64(xxh3.Hash(text)), Reach: t.reach, Nearest: t.nearest, Sparse: t.sparse}
	if t.onRequest {
		key.Nearest = 0
	}
	return key
}

func (t *topic) want(at time.Time, parts ...string) Want {
	return Want{Key: t.key(parts...), At: at.UnixNano(), Nearest: t.nearest}
}

// Want asks for the Nearest stored summaries of a key before a time, and as many from it on.
type Want struct {
	Key Key
	// At is in Unix nanoseconds.
	At      int64
	Nearest int
}

// Summarise returns what a run has to tell others.
func Summarise(r *run.Run) (all []*Summary) {
	for _, c := range checks {
		all = append(all, complete(r, c.summarise(r))...)
	}
	return all
}

func complete(r *run.Run, summaries []Summary) []*Summary {
	all := make([]*Summary, len(summaries))
	for i := range summaries {
		all[i] = &summaries[i]
		all[i].Run, all[i].Service, all[i].of, all[i].fresh = r.ID, r.Service, r, true
	}
	return all
}

// A scene is all that a check sees. Its lists are in the order of time.
type scene struct {
	// runs are the fresh ones, whole.
	runs         []*run.Run
	ownSuccesses func() map[caller][]success
	// summaries holds theirs, and the stored ones that were read.
	summaries []*Summary
	byKey     map[Key][]*Summary
	successes []Success
	ofTargets *targetVerdict
}

// line returns the summaries under a key.
func (s *scene) line(key Key) []*Summary { return s.byKey[key] }

// lines returns the summaries under each key of a topic.
func (s *scene) lines(t *topic) (lines [][]*Summary) {
	var keys []Key
	for key := range s.byKey {
		if key.Topic == t.name {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.Hash, b.Hash) })
	for _, key := range keys {
		lines = append(lines, s.byKey[key])
	}
	return lines
}

// around returns the part of a line that a Want for that time is sure to bring.
func (t *topic) around(line []*Summary, at time.Time) (before, from []*Summary) {
	index := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(line, at, func(s *Summary, at time.Time) int { return s.At.Compare(at) })
		return i
	}
	middle := index(at)
	return line[max(middle-t.nearest, index(at.Add(-t.reach))):middle], line[middle:min(middle+t.nearest, index(at.Add(t.reach)))]
}
