// Package evidence defines the stored observation: a span, a log record or a tap record.
package evidence

import (
	"encoding/hex"
	"time"
)

// Kind says what sort of observation a Record is. The values are stored.
type Kind uint8

// The kinds of evidence.
const (
	Span Kind = 1
	Log  Kind = 2
	Tap  Kind = 3
)

// SpanKind is OTLP's span kind.
type SpanKind uint8

// The span kinds that the audit tells apart.
const (
	Internal SpanKind = 1
	Server   SpanKind = 2
	Client   SpanKind = 3
	Producer SpanKind = 4
	Consumer SpanKind = 5
)

// Status is OTLP's status code.
type Status uint8

// The status codes. Many libraries leave a success unset.
const (
	Unset Status = 0
	OK    Status = 1
	Error Status = 2
)

// TraceID is the key that a run's evidence shares.
type TraceID [16]byte

// SpanID identifies a record within its trace.
type SpanID [8]byte

func (id TraceID) String() string { return hex.EncodeToString(id[:]) }
func (id SpanID) String() string  { return hex.EncodeToString(id[:]) }

// IsZero reports whether the id is absent.
func (id TraceID) IsZero() bool { return id == TraceID{} }

// IsZero reports whether the id is absent.
func (id SpanID) IsZero() bool { return id == SpanID{} }

// ParseTraceID reads 32 hex digits in either case.
func ParseTraceID(text string) (id TraceID, ok bool) {
	if len(text) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(text))
	return id, err == nil
}

// Record is one observation. Trace, Kind and ID identify it: a second record with the same
// three is a copy, and the audit reads only the one with the highest Revision.
type Record struct {
	Kind  Kind
	Trace TraceID
	// ID is a span's own id. A log record has none, so it gets a hash of its content.
	ID SpanID
	// Parent is a span's parent, or the span under which a log or tap record was made.
	Parent SpanID
	// Revision lets a tap record change state although evidence is never edited.
	Revision uint8

	// Name is a span's name or a log record's event name.
	Name     string
	SpanKind SpanKind
	// Start and End are Unix nanoseconds. They are equal for a log record.
	Start, End int64
	Status     Status
	// Message is a span's status message or a log record's body (JSON, if structured).
	Message string
	// TraceState is the W3C header, which carries the sampling threshold.
	TraceState string

	Origin Origin
	Attrs  Attrs
	Events []Event
}

// Losses ranks the copies of a span that came in several formats. Other tools round its times, and some drop its scope and resource.
func (r *Record) Losses() int {
	switch {
	case r.Attrs.Get(ImportedFrom) == "":
		return 0
	case r.Origin.Language != "" && r.Origin.ScopeVersion != "":
		return 1
	case r.Origin.Language != "":
		return 2
	}
	return 3
}

// Origin is the process and the instrumentation that made a record.
type Origin struct {
	Service string
	// Instance is service.instance.id, else the host name and process id.
	Instance string
	// Language is telemetry.sdk.language.
	Language     string
	Scope        string
	ScopeVersion string
	// Resource holds the other resource attributes. Records share it, so it is never modified.
	Resource Attrs
}

// Event is a span event.
type Event struct {
	Name  string
	Time  int64
	Attrs Attrs
}

// Time converts Unix nanoseconds to UTC.
func Time(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
