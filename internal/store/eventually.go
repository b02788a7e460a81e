package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/cenkalti/backoff/v5"
)

// Eventually makes a write that must follow from something already done, and is safe to repeat.
// If the first try fails, it logs that and keeps trying in the background until Close.
func (s *Store) Eventually(ctx context.Context, what string, write func(context.Context) error) {
	const patience = 5 * time.Minute
	try := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return write(ctx)
	}
	// A client that leaves must not leave the work half done.
	err := try(context.WithoutCancel(ctx))
	if err == nil {
		return
	}
	slog.Warn("cannot "+what+"; trying on", "error", err)
	waits := backoff.NewExponentialBackOff()
	waits.MaxInterval = 10 * time.Second
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	stopWatching := context.AfterFunc(s.open, end)
	s.retrying.Go(func() {
		defer end()
		defer stopWatching()
		_, err := backoff.Retry(life, func() (struct{}, error) { return struct{}{}, try(life) },
			backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(0))
		if err != nil {
			slog.Warn("stopped before it could " + what + "; retrylens reaudit makes up for that")
		}
	})
}

// IsFull reports whether a write was refused for lack of disk space.
func IsFull(err error) bool {
	const notEnoughSpace = 243
	refusal, ok := errors.AsType[*clickhouse.Exception](err)
	return ok && refusal.Code == notEnoughSpace
}
