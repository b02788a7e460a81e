// Package otlp turns OTLP exports into scrubbed evidence. It walks the wire format itself,
// because generated decoders refuse a whole export for one bad id, and build a tree that
// would be thrown away at once.
package otlp

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/retrylens/retrylens/internal/evidence"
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
