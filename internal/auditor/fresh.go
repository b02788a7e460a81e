package auditor

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	freshBytes = 48 << 20
	// freshAge outlasts most runs, whose earlier spans are read again with each later one.
	freshAge = 5 * time.Minute
	// patience is how long a commit keeps its place against newer ones. Another process may have audited it.
	patience = time.Minute
)

// freshEvidence holds the parcels of the latest commits, which spares reading them back.
type freshEvidence struct {
	mutex   sync.Mutex
	commits map[uint64]*commit
	// queue holds the commits, the oldest first.
	queue []*commit
	bytes int
}

type commit struct {
	touch uint64
	// parcels are ordered by trace.
	parcels []parcel.Parcel
	pieces  []store.Piece
	bytes   int
	at      time.Time
	// taken is set when a pass begins on the commit, and audited when one has finished.
	taken, audited bool
}

// keep prefers the commits that are audited next: the oldest of those that wait.
func (f *freshEvidence) keep(touch store.Touch, parcels []parcel.Parcel) {
	kept := &commit{touch: touch.ID, parcels: parcels, pieces: touch.Pieces, bytes: parcel.Size(parcels), at: time.Now(), audited: len(touch.Pieces) == 0}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.evict(func(c *commit) bool {
		return f.bytes+kept.bytes > freshBytes && (c.audited || time.Since(c.at) > patience)
	})
	if f.commits == nil {
		f.commits = map[uint64]*commit{}
	}
	if !kept.audited && f.bytes+kept.bytes <= freshBytes {
		f.commits[touch.ID], f.queue, f.bytes = kept, append(f.queue, kept), f.bytes+kept.bytes
	}
}

// evict drops the oldest commits for as long as they may go.
func (f *freshEvidence) evict(mayGo func(*commit) bool) {
	for len(f.queue) > 0 && mayGo(f.queue[0]) {
		delete(f.commits, f.queue[0].touch)
		f.bytes -= f.queue[0].bytes
		f.queue[0], f.queue = nil, f.queue[1:]
	}
}

// finish lets the touches' commits make room for others, and drops those that are old.
func (f *freshEvidence) finish(touches []store.Touch) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, touch := range touches {
		if c := f.commits[touch.ID]; c != nil {
			c.audited = true
		}
	}
	f.evict(func(c *commit) bool { return time.Since(c.at) > freshAge })
}

// piecesOf returns those of a commit's touch, or nil.
func (f *freshEvidence) piecesOf(touch uint64) []store.Piece {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if c := f.commits[touch]; c != nil {
		return c.pieces
	}
	return nil
}

// take notes that a pass begins on some touches, and returns those on which none has begun before.
func (f *freshEvidence) take(touches []store.Touch) (untried map[uint64]bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	untried = make(map[uint64]bool, len(touches))
	for _, touch := range touches {
		if c := f.commits[touch.ID]; c != nil {
			untried[touch.ID], c.taken = !c.taken, true
		}
	}
	return untried
}

// of returns a piece's parcels, or nil.
func (f *freshEvidence) of(piece *store.Piece) []parcel.Parcel {
	f.mutex.Lock()
	c := f.commits[piece.Touch]
	f.mutex.Unlock()
	if c == nil {
		return nil
	}
	from, _ := slices.BinarySearchFunc(c.parcels, piece.Trace, func(p parcel.Parcel, trace evidence.TraceID) int {
		return bytes.Compare(p.Trace[:], trace[:])
	})
	to := from
	for to < len(c.parcels) && c.parcels[to].Trace == piece.Trace {
		to++
	}
	return c.parcels[from:to:to]
}
