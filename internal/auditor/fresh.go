package auditor

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	freshBytes = 64 << 20
	// freshAge frees the records of a touch that another process finished.
	freshAge = time.Minute
)

// freshEvidence holds the records of commits that wait for their audit. Most runs arrive
// within one pass, and need no read at all. Anything that does not fit is read back.
type freshEvidence struct {
	mutex   sync.Mutex
	commits map[uint64]commit
}

type commit struct {
	records []evidence.Record
	bytes   int
	at      time.Time
}

func (f *freshEvidence) keep(touch store.Touch, records []evidence.Record) {
	kept := commit{records: records, at: time.Now()}
	for _, piece := range touch.Pieces {
		kept.bytes += int(piece.Bytes)
	}
	// Records with no trace are in no piece, but stay in memory with the rest.
	for i := range records {
		if records[i].Trace.IsZero() {
			kept.bytes += store.Footprint(&records[i])
		}
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	total := kept.bytes
	for _, other := range f.commits {
		total += other.bytes
	}
	if f.commits == nil {
		f.commits = map[uint64]commit{}
	}
	if len(touch.Pieces) > 0 && total <= freshBytes {
		f.commits[touch.ID] = kept
	}
}

func (f *freshEvidence) drop(touches []store.Touch) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, touch := range touches {
		delete(f.commits, touch.ID)
	}
}

func (f *freshEvidence) expire() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	maps.DeleteFunc(f.commits, func(_ uint64, c commit) bool { return time.Since(c.at) > freshAge })
}

// split returns the traces that are here whole, and the pieces of all others.
func (f *freshEvidence) split(jobs []job) (whole map[evidence.TraceID]*store.Trace, stored []store.Piece) {
	f.mutex.Lock()
	commits := maps.Clone(f.commits)
	f.mutex.Unlock()

	whole = make(map[evidence.TraceID]*store.Trace, len(jobs))
	arrivals := map[uint64]time.Time{}
	for _, j := range jobs {
		if len(j.pieces) == 0 || slices.ContainsFunc(j.pieces, func(p store.Piece) bool { return commits[p.Touch].records == nil }) {
			stored = append(stored, j.pieces...)
			continue
		}
		records, _ := j.size()
		whole[j.trace] = store.NewTrace(records)
		for _, piece := range j.pieces {
			arrivals[piece.Touch] = piece.Arrived
		}
	}
	for _, touch := range slices.Sorted(maps.Keys(arrivals)) {
		records := commits[touch].records
		for i := range records {
			if trace := whole[records[i].Trace]; trace != nil {
				trace.Add(&records[i], arrivals[touch])
			}
		}
	}
	return whole, stored
}
