// Package ingest takes in evidence: OTLP over HTTP and gRPC, and files.
// It is part of the retrylens server, not a library.
//
// It is not meant for import: in this module, only package guard is.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// An insert costs ClickHouse about the same for one record as for thousands, so small
	// commits keep this distance and gather whatever arrives meanwhile.
	commitGap = 50 * time.Millisecond
	// A group also waits while callers keep joining it, until none has for as long as they did and a lull.
	lull, longestGather = 15 * time.Millisecond, 400 * time.Millisecond
	// largeCommit is a size of parcels that is worth an insert at once.
	largeCommit   = 8 << 20
	commitTimeout = 20 * time.Second
)

var errStopping = errors.New("retrylens is stopping")

// Writer stores the records of concurrent callers with one insert.
type Writer struct {
	store     *store.Store
	committed func(store.Touch, []parcel.Parcel)
	log       *slog.Logger

	failing atomic.Bool
	// tried is set once a write has shown whether the disk has room.
	tried atomic.Bool

	mutex   sync.Mutex
	next    *group
	closed  bool
	wake    chan struct{}
	stopped chan struct{}
}

// group is the callers that share a commit.
type group struct {
	parts [][]parcel.Parcel
	bytes int
	// first and last are when callers joined.
	first, last time.Time
	done        chan struct{}
	err         error
}

// NewWriter starts a writer. It calls committed after each commit, before its callers return.
func NewWriter(s *store.Store, committed func(store.Touch, []parcel.Parcel), log *slog.Logger) *Writer {
	w := &Writer{store: s, committed: committed, log: log, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	go w.run()
	return w
}

// Write returns nil once the scrubbed records are stored and due for an audit. After an error
// they may be stored too; writing them again is harmless.
func (w *Writer) Write(ctx context.Context, records []evidence.Record) error {
	return w.write(ctx, parcel.Pack(records))
}

func (w *Writer) write(ctx context.Context, parcels []parcel.Parcel) error {
	if len(parcels) == 0 {
		return nil
	}
	w.mutex.Lock()
	if w.closed {
		w.mutex.Unlock()
		return errStopping
	}
	if w.next == nil {
		w.next = &group{first: time.Now(), done: make(chan struct{})}
	}
	g := w.next
	g.parts, g.bytes, g.last = append(g.parts, parcels), g.bytes+parcel.Size(parcels), time.Now()
	if len(g.parts) == 1 || g.bytes >= largeCommit {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
	w.mutex.Unlock()

	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close commits what is waiting and refuses the rest.
func (w *Writer) Close() {
	w.mutex.Lock()
	w.closed = true
	close(w.wake)
	w.mutex.Unlock()
	<-w.stopped
}

func (w *Writer) run() {
	defer close(w.stopped)
	var last time.Time
	for range w.wake {
		g := w.gather(last.Add(commitGap))
		if g == nil {
			continue
		}
		last = time.Now()
		g.err = w.commit(slices.Concat(g.parts...))
		w.note(g.err)
		close(g.done)
	}
}

// Ready reports why evidence cannot be stored, or nil. At first and after a failure it tries a write
// of its own, since a load balancer sends no exports to a server that is not ready.
func (w *Writer) Ready(ctx context.Context) error {
	if err := w.store.Ping(ctx); err != nil || w.tried.Load() && !w.failing.Load() {
		return err
	}
	err := w.store.Probe(ctx)
	if err == nil {
		w.note(nil)
	}
	return err
}

func (w *Writer) note(err error) {
	w.tried.Store(true)
	switch failed := w.failing.Swap(err != nil); {
	case err != nil && !failed:
		w.log.Error("cannot store evidence; exporters are told to retry", "error", err)
	case err == nil && failed:
		w.log.Info("storing evidence again")
	}
}

// due is when the group has gathered enough, if nobody else joins it.
func (g *group) due(earliest time.Time) time.Time {
	if g.bytes >= largeCommit {
		return time.Time{}
	}
	due := g.first.Add(min(2*g.last.Sub(g.first)+lull, longestGather))
	if due.Before(earliest) {
		return earliest
	}
	return due
}

// gather takes the waiting group once it is due.
func (w *Writer) gather(earliest time.Time) *group {
	for {
		w.mutex.Lock()
		g := w.next
		if g == nil || w.closed || !time.Now().Before(g.due(earliest)) {
			w.next = nil
			w.mutex.Unlock()
			return g
		}
		deadline := g.due(earliest)
		w.mutex.Unlock()
		select {
		case <-w.wake:
		case <-time.After(time.Until(deadline)):
		}
	}
}

func (w *Writer) commit(parcels []parcel.Parcel) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	touch, err := w.store.Commit(ctx, parcels, store.Live, time.Now())
	if err == nil {
		w.committed(touch, parcels)
	}
	return err
}
