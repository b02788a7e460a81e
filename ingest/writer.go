// Package ingest takes in evidence: OTLP over HTTP and gRPC, and files.
// It is part of the retrylens server, not a library.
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
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// An insert costs ClickHouse about the same for one record as for thousands, so small
	// commits keep this distance and gather whatever arrives meanwhile.
	commitGap = 50 * time.Millisecond
	// largeCommit is a number of records that is worth an insert at once.
	largeCommit   = 8192
	commitTimeout = 20 * time.Second
)

var errStopping = errors.New("retrylens is stopping")

// Writer stores the records of concurrent callers with one insert.
type Writer struct {
	store     *store.Store
	committed func(store.Touch, []evidence.Record)
	log       *slog.Logger

	failing atomic.Bool

	mutex   sync.Mutex
	next    *group
	closed  bool
	wake    chan struct{}
	stopped chan struct{}
}

// group is the callers that share a commit.
type group struct {
	parts   [][]evidence.Record
	records int
	done    chan struct{}
	err     error
}

// NewWriter starts a writer. It calls committed after each commit, before its callers return.
func NewWriter(s *store.Store, committed func(store.Touch, []evidence.Record), log *slog.Logger) *Writer {
	w := &Writer{store: s, committed: committed, log: log, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	go w.run()
	return w
}

// Write returns nil once the scrubbed records are stored and due for an audit. After an error
// they may be stored too; writing them again is harmless. The caller must not change them later.
func (w *Writer) Write(ctx context.Context, records []evidence.Record) error {
	if len(records) == 0 {
		return nil
	}
	w.mutex.Lock()
	if w.closed {
		w.mutex.Unlock()
		return errStopping
	}
	if w.next == nil {
		w.next = &group{done: make(chan struct{})}
	}
	g := w.next
	g.parts, g.records = append(g.parts, records), g.records+len(records)
	if len(g.parts) == 1 || g.records >= largeCommit {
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

// Ready reports why evidence cannot be stored, or nil. After a failure it tries a write of its
// own, since a load balancer sends no exports to a server that is not ready.
func (w *Writer) Ready(ctx context.Context) error {
	if !w.failing.Load() {
		return w.store.Conn.Ping(ctx)
	}
	err := w.store.Probe(ctx)
	if err == nil {
		w.note(nil)
	}
	return err
}

func (w *Writer) note(err error) {
	switch failed := w.failing.Swap(err != nil); {
	case err != nil && !failed:
		w.log.Error("cannot store evidence; exporters are told to retry", "error", err)
	case err == nil && failed:
		w.log.Info("storing evidence again")
	}
}

// gather takes the waiting group at the deadline, or once it is large.
func (w *Writer) gather(deadline time.Time) *group {
	for {
		w.mutex.Lock()
		if g := w.next; g == nil || g.records >= largeCommit || w.closed || !time.Now().Before(deadline) {
			w.next = nil
			w.mutex.Unlock()
			return g
		}
		w.mutex.Unlock()
		select {
		case <-w.wake:
		case <-time.After(time.Until(deadline)):
		}
	}
}

func (w *Writer) commit(records []evidence.Record) error {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	touch, err := w.store.Commit(ctx, records, store.Live, time.Now())
	if err == nil {
		w.committed(touch, records)
	}
	return err
}
