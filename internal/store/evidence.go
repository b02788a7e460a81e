package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
)

// One audit reads at most this much of a run. The rest stays stored.
const (
	MaxRunRecords = 100_000
	MaxRunBytes   = 128 << 20
)

// Trace is the stored evidence of one trace, without copies.
type Trace struct {
	Records []evidence.Record
	// Arrived is when the oldest of the records arrived.
	Arrived time.Time
	// Cut says that there is more evidence than one audit reads.
	Cut bool

	bytes int
	seen  map[identity]struct{}
}

type identity struct {
	id       evidence.SpanID
	kind     evidence.Kind
	revision uint8
}

// NewTrace returns an empty trace with room for so many records.
func NewTrace(records int) *Trace {
	records = min(records, MaxRunRecords)
	return &Trace{Records: make([]evidence.Record, 0, records), seen: make(map[identity]struct{}, records)}
}

// Add appends a record, unless it is a copy or the trace is full.
func (t *Trace) Add(record *evidence.Record, arrived time.Time) {
	if len(t.Records) == 0 || arrived.Before(t.Arrived) {
		t.Arrived = arrived
	}
	key := identity{record.ID, record.Kind, record.Revision}
	if _, copied := t.seen[key]; copied {
		return
	}
	if len(t.Records) >= MaxRunRecords || t.bytes >= MaxRunBytes {
		t.Cut = true
		return
	}
	t.seen[key] = struct{}{}
	t.bytes += Footprint(record)
	t.Records = append(t.Records, *record)
}

// Evidence returns what is still stored of one audited trace.
func (s *Store) Evidence(ctx context.Context, id evidence.TraceID) ([]evidence.Record, error) {
	pieces, err := s.Pieces(ctx, []evidence.TraceID{id})
	if err != nil {
		return nil, err
	}
	traces, err := s.ReadTraces(ctx, pieces[id])
	if err != nil || traces[id] == nil {
		return nil, err
	}
	return traces[id].Records, nil
}

// ReadTraces reads the evidence of the pieces. A trace with none left is absent.
func (s *Store) ReadTraces(ctx context.Context, pieces []Piece) (map[evidence.TraceID]*Trace, error) {
	traces := map[evidence.TraceID]*Trace{}
	if len(pieces) == 0 {
		return traces, nil
	}
	ctx, err := withWanted(ctx, valuesOf(pieces, func(p *Piece) wanted { return wanted{uint32(p.Arrived.Unix()), p.Trace} }))
	if err != nil {
		return nil, err
	}
	sizes := make(map[evidence.TraceID]int, len(pieces))
	for _, piece := range pieces {
		sizes[piece.Trace] += int(piece.Records)
	}
	var (
		r                            evidence.Record
		arrived                      time.Time
		duration                     int64
		trace, id, parent            []byte
		origin, keys, values, events string
		sharedOrigin, sharedKeys     = memoize(unpackOrigin), memoize(unpackKeys)
	)
	fields := []any{
		&arrived, &trace, (*uint8)(&r.Kind), &id, &parent, &r.Revision, &r.Name, (*uint8)(&r.SpanKind),
		&r.Start, &duration, (*uint8)(&r.Status), &r.Message, &r.TraceState, &origin, &keys, &values, &events,
	}
	// Reading in key order makes a cut run keep its oldest evidence in every audit.
	err = s.eachRow(ctx, func(rows driver.Rows) error {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		r.Trace, r.ID, r.Parent = evidence.TraceID(trace), evidence.SpanID(id), evidence.SpanID(parent)
		r.End = r.Start + duration
		r.Origin, r.Attrs, r.Events = sharedOrigin(origin), unpackAttrs(sharedKeys(keys), values), unpackEvents(events)
		if traces[r.Trace] == nil {
			traces[r.Trace] = NewTrace(sizes[r.Trace])
		}
		traces[r.Trace].Add(&r, arrived)
		return nil
	}, `SELECT arrived, trace, kind, id, parent, revision, name, span_kind,
			start_ns, duration_ns, status, message, trace_state, origin, attr_keys, attr_values, events
		FROM evidence WHERE (arrived, trace) IN (SELECT at, trace FROM wanted)
		ORDER BY arrived SETTINGS max_block_size = 4096`)
	if err != nil {
		return nil, fmt.Errorf("read evidence: %w", err)
	}
	return traces, nil
}
