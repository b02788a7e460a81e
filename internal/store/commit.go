package store

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// arrivalStep is the resolution of arrival times. A longer step would make a read-back under
// full load scan more, a shorter one would scatter a slow run over more granules.
const arrivalStep = 5 * time.Second

// Commit stores records and then a touch for their traces, which it returns. Once it has
// succeeded, the records will be audited whatever happens to this process.
func (s *Store) Commit(ctx context.Context, records []evidence.Record, cause Cause, now time.Time) (Touch, error) {
	touch := NewTouch(cause, now, nil)
	touch.arrived = now.Truncate(arrivalStep).UTC()
	if err := s.Insert(ctx, "evidence", evidenceColumns(records, touch.arrived)...); err != nil {
		return touch, err
	}
	touch.Pieces = piecesOf(records, &touch)
	if len(touch.Pieces) == 0 {
		return touch, nil
	}
	return touch, s.WriteTouches(ctx, touch)
}

func evidenceColumns(records []evidence.Record, arrived time.Time) []Column {
	type record = evidence.Record
	var scratch []byte
	known := dictionary{}
	packed := func(name string, text func([]byte) string, pack func(*record) []byte) Column {
		return ColumnOf(name, records, func(r *record) string {
			scratch = pack(r)
			return text(scratch)
		})
	}
	copied := func(packed []byte) string { return string(packed) }
	return []Column{
		ColumnOf("arrived", records, func(*record) int64 { return arrived.Unix() }),
		ColumnOf("trace", records, func(r *record) []byte { return r.Trace[:] }),
		ColumnOf("kind", records, func(r *record) uint8 { return uint8(r.Kind) }),
		ColumnOf("id", records, func(r *record) []byte { return r.ID[:] }),
		ColumnOf("parent", records, func(r *record) []byte { return r.Parent[:] }),
		ColumnOf("revision", records, func(r *record) uint8 { return r.Revision }),
		ColumnOf("name", records, func(r *record) string { return r.Name }),
		ColumnOf("span_kind", records, func(r *record) uint8 { return uint8(r.SpanKind) }),
		ColumnOf("start_ns", records, func(r *record) int64 { return r.Start }),
		ColumnOf("duration_ns", records, func(r *record) int64 { return r.End - r.Start }),
		ColumnOf("status", records, func(r *record) uint8 { return uint8(r.Status) }),
		ColumnOf("message", records, func(r *record) string { return r.Message }),
		ColumnOf("trace_state", records, func(r *record) string { return r.TraceState }),
		packed("origin", known.intern, func(r *record) []byte { return packOrigin(scratch[:0], &r.Origin) }),
		packed("attr_keys", known.intern, func(r *record) []byte { return packKeys(scratch[:0], r.Attrs) }),
		packed("attr_values", copied, func(r *record) []byte { return packValues(scratch[:0], r.Attrs) }),
		packed("events", copied, func(r *record) []byte { return packEvents(scratch[:0], r.Events) }),
	}
}

func piecesOf(records []evidence.Record, touch *Touch) []Piece {
	var pieces []Piece
	position := map[evidence.TraceID]int{}
	for i := range records {
		record := &records[i]
		if record.Trace.IsZero() {
			continue
		}
		at, ok := position[record.Trace]
		if !ok {
			at = len(pieces)
			position[record.Trace] = at
			pieces = append(pieces, Piece{
				Trace: record.Trace, Touch: touch.ID, Arrived: touch.arrived,
				Anchor: anchorOf(record.Start, touch.arrived),
			})
		}
		pieces[at].Records++
		pieces[at].Bytes += uint32(Footprint(record))
	}
	return pieces
}

// anchorOf is the minute of start. An absurd clock is pulled to within five years before
// arrival, as ClickHouse refuses an insert into more than 100 monthly partitions.
func anchorOf(start int64, arrived time.Time) uint32 {
	seconds := min(max(start/int64(time.Second), arrived.AddDate(-5, 0, 0).Unix()), arrived.Unix())
	return uint32(seconds - seconds%60)
}

// Footprint estimates the bytes of memory that a record takes.
func Footprint(r *evidence.Record) int {
	const recordSize, eventSize = 288, 48
	size := recordSize + len(r.Name) + len(r.Message) + len(r.TraceState) + attrsFootprint(r.Attrs)
	for i := range r.Events {
		size += eventSize + len(r.Events[i].Name) + attrsFootprint(r.Events[i].Attrs)
	}
	return size
}

func attrsFootprint(attrs evidence.Attrs) (size int) {
	const attrSize = 32
	for i := range attrs {
		size += attrSize + len(attrs[i].Key) + len(attrs[i].Value)
	}
	return size
}
