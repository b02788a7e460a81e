package tap

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestForwardingGoesOnWhileTheStoreIsDown(t *testing.T) {
	var up atomic.Bool
	var refused, written atomic.Int64
	write := func(_ context.Context, records []evidence.Record) error {
		if !up.Load() {
			refused.Add(1)
			return errors.New("down")
		}
		written.Add(int64(len(records)))
		return nil
	}
	buffer := NewBuffer()
	buffer.limit = 3
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan struct{})
	go func() {
		buffer.Run(ctx, write, slog.New(slog.DiscardHandler))
		close(stopped)
	}()
	r := newRig(t, &scripted.Provider{})
	r.proxy.record = buffer.Add

	for range 5 {
		if got := r.sendUnrecorded(http.MethodPost, chatPath, question); got.status != http.StatusOK {
			t.Fatalf("status %d, %v", got.status, got.err)
		}
	}
	eventually(t, func() bool { return refused.Load() > 0 && buffer.Counts() == Counts{Buffered: 3, Dropped: 2} })
	up.Store(true)
	eventually(t, func() bool { return buffer.Counts() == Counts{Stored: 3, Dropped: 2} })

	buffer.Add(evidence.Record{Kind: evidence.Tap})
	stop()
	await(t, stopped)
	if written.Load() != 4 {
		t.Errorf("%d records were written by the end of shutdown, want 4", written.Load())
	}
}
