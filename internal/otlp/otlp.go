// Package otlp turns OTLP exports into scrubbed evidence. It walks the wire format itself,
// because generated decoders refuse a whole export for one bad id, and build a tree that
// would be thrown away at once.
package otlp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

// Signal is a kind of telemetry.
type Signal int

// The signals. Metrics are accepted and dropped.
const (
	Traces Signal = iota + 1
	Logs
	Metrics
)

// MaxRecords bounds an export's memory, since an empty record takes two bytes on the wire.
const MaxRecords = 500_000

// ErrTooManyRecords refuses an export of more than MaxRecords.
var ErrTooManyRecords = fmt.Errorf("more than %d spans or log records in one export", MaxRecords)

var errTooDeep = errors.New("values are nested too deeply")

// maxDepth is how many messages may be nested, as in protobuf's own parsers.
const maxDepth = 100

// Export is what one or more export requests held.
type Export struct {
	Records []evidence.Record
	Rejections
	// Keep is set by the caller, before decoding.
	Keep scrub.Keep

	// block is where the records' attributes are put.
	block evidence.Attrs
	memo  *memo
}

// Reset empties e for another export, which overwrites the records but none of their strings.
func (e *Export) Reset() {
	if cap(e.Records) > mostReserved {
		*e = Export{}
	}
	clear(e.Records)
	clear(e.block)
	e.Records, e.Rejections, e.block = e.Records[:0], Rejections{}, e.block[:0]
}

// keep copies attributes into the block, with room for those that scrubbing adds.
func (e *Export) keep(attrs evidence.Attrs) evidence.Attrs {
	const room, largestBlock = 1, 1 << 14
	if len(attrs) == 0 {
		return nil
	}
	size := len(attrs) + room
	if len(e.block)+size > cap(e.block) {
		e.block = make(evidence.Attrs, 0, max(size, min(4*cap(e.block), largestBlock)))
	}
	from := len(e.block)
	e.block = e.block[:from+size]
	return append(e.block[from:from:from+size], attrs...)
}

// Rejections counts spans and log records that could not be read.
type Rejections struct {
	Rejected int
	// Reason says what was wrong with the first.
	Reason string
}

// Add counts other too.
func (r *Rejections) Add(other Rejections) {
	r.Rejected += other.Rejected
	r.Reason = cmp.Or(r.Reason, other.Reason)
}
