package ingest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// maxRequest is the limit that OTLP advises, before and after decompression.
	maxRequest = 64 << 20
	// memoryBudget is what all unanswered requests may hold together.
	memoryBudget = 96 << 20
)

// refusal is a failed export, with its status in both transports.
type refusal struct {
	http    int
	grpc    codes.Code
	message string
}

var (
	unauthorized = &refusal{http.StatusUnauthorized, codes.Unauthenticated,
		`send the ingest token as "Authorization: Bearer TOKEN"`}
	tooLarge = &refusal{http.StatusRequestEntityTooLarge, codes.ResourceExhausted,
		"the request is over 64 MiB, compressed or not; send smaller batches"}
	overloaded = &refusal{http.StatusServiceUnavailable, codes.Unavailable,
		"too much telemetry is waiting to be stored; try again"}
	tooSlow = &refusal{http.StatusServiceUnavailable, codes.Unavailable,
		"the export broke off or took too long to arrive; try again"}
	unavailable = &refusal{http.StatusServiceUnavailable, codes.Unavailable,
		"ClickHouse did not take the telemetry; try again"}
)

func badRequest(err error) *refusal {
	return &refusal{http.StatusBadRequest, codes.InvalidArgument, err.Error()}
}

// Receiver serves OTLP. An export is acknowledged only once it is stored.
type Receiver struct {
	writer *Writer
	token  string
	memory *semaphore.Weighted
	// decoding bounds the memory of records that are not yet charged to the budget.
	decoding *semaphore.Weighted
	counters counters
}

// NewReceiver returns a receiver that asks for token, unless that is empty.
func NewReceiver(writer *Writer, token string) *Receiver {
	return &Receiver{
		writer: writer, token: token, counters: newCounters(),
		memory:   semaphore.NewWeighted(memoryBudget),
		decoding: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}
}

func (r *Receiver) authorized(header string) bool {
	return r.token == "" || access.Matches(access.Bearer(header), r.token)
}

// lease is a request's share of the memory budget.
type lease struct {
	memory *semaphore.Weighted
	held   int64
}

// resize reports whether the budget has room. A request that is alone always fits.
func (l *lease) resize(bytes int) bool {
	wanted := min(int64(bytes), memoryBudget)
	if wanted <= l.held {
		l.memory.Release(l.held - wanted)
	} else if !l.memory.TryAcquire(wanted - l.held) {
		return false
	}
	l.held = wanted
	return true
}

// accept decodes an export and stores it.
func (r *Receiver) accept(ctx context.Context, l *lease, decode func(*otlp.Export) error) (otlp.Rejections, *refusal) {
	var export otlp.Export
	if r.decoding.Acquire(ctx, 1) != nil {
		return export.Rejections, overloaded
	}
	err := func() error {
		defer r.decoding.Release(1)
		return decode(&export)
	}()
	switch {
	case errors.Is(err, otlp.ErrTooManyRecords):
		return export.Rejections, &refusal{tooLarge.http, tooLarge.grpc, err.Error()}
	case err != nil:
		return export.Rejections, badRequest(fmt.Errorf("cannot read the export: %w", err))
	case !l.resize(footprint(&export)):
		return export.Rejections, overloaded
	// The lease must last as long as the writer holds the records, also if the client leaves.
	case r.writer.Write(context.WithoutCancel(ctx), export.Records) != nil:
		return export.Rejections, unavailable
	}
	r.counters.stored.Add(float64(len(export.Records)))
	r.counters.rejected.Add(float64(export.Rejected))
	return export.Rejections, nil
}

func footprint(export *otlp.Export) (bytes int) {
	for i := range export.Records {
		bytes += store.Footprint(&export.Records[i])
	}
	return bytes
}
