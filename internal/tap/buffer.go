package tap

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

const (
	// bufferSize records take about 50 MB: eight minutes of an outage at 100 requests a second.
	bufferSize = 50_000
	batchSize  = 5_000
	// gatherTime lets records share an insert, as each insert makes a part in ClickHouse.
	gatherTime = 200 * time.Millisecond
	// drainTimeout ends a write on a connection that has gone silent.
	drainTimeout = time.Minute
	// lastWriteTime is how long shutdown waits for the store.
	lastWriteTime = 5 * time.Second
)

// Buffer holds records between the proxy, which must never wait, and the store, which can be down.
type Buffer struct {
	limit int

	mu sync.Mutex
	// queue includes the records that are being written.
	queue           []evidence.Record
	filled          chan struct{}
	stored, dropped atomic.Int64
}

// A Write stores records. It may be given a batch more than once.
type Write func(context.Context, []evidence.Record) error

// NewBuffer returns a buffer that only fills until it is run.
func NewBuffer() *Buffer { return &Buffer{limit: bufferSize, filled: make(chan struct{}, 1)} }

// Add scrubs a record and queues it or, if the buffer is full, counts it as dropped.
func (b *Buffer) Add(record evidence.Record) {
	scrub.Record(&record)
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) >= b.limit {
		b.dropped.Add(1)
		return
	}
	b.queue = append(b.queue, record)
	select {
	case b.filled <- struct{}{}:
	default:
	}
}

// Counts says what became of the records so far.
type Counts struct {
	Stored, Buffered, Dropped int64
}

// Status is what the pages say of a tap.
type Status struct {
	Counts
	// Drills describes the fault scripts that are on.
	Drills []string
}

// Counts is safe to call at any time.
func (b *Buffer) Counts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	return Counts{Stored: b.stored.Load(), Buffered: int64(len(b.queue)), Dropped: b.dropped.Load()}
}

// Run stores records until ctx ends, and then makes one last try at those that are left.
func (b *Buffer) Run(ctx context.Context, write Write, log *slog.Logger) {
	pause := backoff.NewExponentialBackOff()
	pause.MaxInterval = 5 * time.Second
	var reported int64
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-b.filled:
		}
		for wait := gatherTime; sleep(ctx, wait); wait = pause.NextBackOff() {
			err := b.drain(ctx, write)
			if err == nil || ctx.Err() != nil {
				break
			}
			if wait == gatherTime {
				log.Warn("the tap cannot store its records, and keeps forwarding", "error", err, "room", b.limit)
			}
		}
		pause.Reset()
		if dropped := b.dropped.Load(); dropped > reported {
			log.Warn("the tap's buffer was full: totals miss these requests", "dropped", dropped-reported)
			reported = dropped
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWriteTime)
	defer cancel()
	if err := b.drain(last, write); err != nil {
		log.Warn("the tap stopped with records unstored", "dropped", b.Counts().Buffered, "error", err)
	}
}

// drain writes the records that are queued now. Later ones wait, to share an insert.
func (b *Buffer) drain(ctx context.Context, write Write) error {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	b.mu.Lock()
	queued := b.queue
	b.mu.Unlock()
	for len(queued) > 0 {
		n := min(len(queued), batchSize)
		if err := write(ctx, queued[:n:n]); err != nil {
			return err
		}
		queued = queued[n:]
		b.mu.Lock()
		if b.queue = b.queue[n:]; len(b.queue) == 0 {
			b.queue = nil
		}
		b.stored.Add(int64(n))
		b.mu.Unlock()
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
