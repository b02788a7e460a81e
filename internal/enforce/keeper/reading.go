package keeper

import (
	"context"
	"sync"
	"time"
)

const (
	// readTimeout ends a read on a connection that has gone silent.
	readTimeout = time.Minute
	// restPerRead keeps a slow read to about a tenth of the time.
	restPerRead = 10
)

// A reading is the last result of a read from ClickHouse. Reads go on in the background, one at a
// time, so that a slow or failing one holds nobody up for longer than they choose.
type reading[T any] struct {
	// read is given the reading before, and when that began.
	read func(ctx context.Context, last T, at time.Time) (T, error)

	mu    sync.Mutex
	value T
	// at is when the read of value began, and tried when the last one did.
	at, tried time.Time
	rested    time.Time
	done      chan struct{}
}

// get waits until ctx ends for a value that was read after wanted, and then makes do with the last.
// A read may be put off for a rest, unless none has been tried since urgent.
func (r *reading[T]) get(ctx context.Context, k *Keeper, wanted, urgent time.Time) (T, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.at.After(wanted) && ctx.Err() == nil {
		if r.done == nil {
			if r.tried.After(urgent) && time.Now().Before(r.rested) || !k.start(r.refresh) {
				break
			}
			r.tried, r.done = time.Now(), make(chan struct{})
		}
		done := r.done
		r.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	return r.value, r.at
}

func (r *reading[T]) refresh(ctx context.Context) error {
	r.mu.Lock()
	last, at, began := r.value, r.at, r.tried
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	value, err := r.read(ctx, last, at)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rested = time.Now().Add(time.Second); err == nil {
		r.value, r.at, r.rested = value, began, began.Add(restPerRead*time.Since(began))
	}
	close(r.done)
	r.done = nil
	return err
}
