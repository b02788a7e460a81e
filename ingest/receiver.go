package ingest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/parcel"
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
	// keep is a pointer so that a Receiver stays comparable.
	keep *scrub.Keep
}

// NewReceiver returns a receiver that asks for token, unless that is empty.
func NewReceiver(writer *Writer, token string) *Receiver {
	return &Receiver{
		writer: writer, token: token, counters: newCounters(), keep: new(scrub.Keep),
		memory:   semaphore.NewWeighted(memoryBudget),
		decoding: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
	}
}

// Keep names the attributes whose text is stored. Call it before serving.
func (r *Receiver) Keep(attributes scrub.Keep) { r.keep = &attributes }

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
	if r.decoding.Acquire(ctx, 1) != nil {
		return otlp.Rejections{}, overloaded
	}
	parcels, rejections, err := r.pack(decode)
	switch {
	case errors.Is(err, otlp.ErrTooManyRecords):
		return rejections, &refusal{tooLarge.http, tooLarge.grpc, err.Error()}
	case err != nil:
		return rejections, badRequest(fmt.Errorf("cannot read the export: %w", err))
	case !l.resize(parcel.Size(parcels)):
		return rejections, overloaded
	// The lease must last as long as the writer holds the parcels, also if the client leaves.
	case r.writer.write(context.WithoutCancel(ctx), parcels) != nil:
		return rejections, unavailable
	}
	r.counters.stored.Add(float64(parcel.Records(parcels)))
	r.counters.rejected.Add(float64(rejections.Rejected))
	return rejections, nil
}

var exports = sync.Pool{New: func() any { return new(otlp.Export) }}

// pack ends a turn at decoding. The records live only until they are packed, so their memory is used again.
func (r *Receiver) pack(decode func(*otlp.Export) error) ([]parcel.Parcel, otlp.Rejections, error) {
	defer r.decoding.Release(1)
	export, _ := exports.Get().(*otlp.Export)
	defer exports.Put(export)
	defer export.Reset()
	export.Keep = *r.keep
	if err := decode(export); err != nil {
		return nil, export.Rejections, err
	}
	return parcel.Pack(export.Records), export.Rejections, nil
}
