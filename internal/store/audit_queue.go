package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
)

// Cause says why a run is audited. The values are stored; the lowest is the most urgent.
type Cause uint8

// The causes of an audit.
const (
	Live    Cause = 1
	Import  Cause = 2
	Reaudit Cause = 3
)

// doneStep is the last step of a touch. The table's TTL names it too.
const doneStep = 255

// Touch is a durable request to audit some traces.
type Touch struct {
	ID    uint64
	Cause Cause
	// Due is the time before which the touch is left alone.
	Due time.Time
	// Tries counts the audits that began on it and may have taken their process down.
	Tries uint8
	// Pieces has no records where the touch brings no new evidence.
	Pieces []Piece

	arrived time.Time
}

// Share is the touches that one of several replicas audits. The zero value is all of them.
type Share struct{ Index, Of int }

// NewTouch makes a touch for traces whose evidence is stored already.
func NewTouch(cause Cause, due time.Time, traces []evidence.TraceID) Touch {
	pieces := valuesOf(traces, func(trace *evidence.TraceID) Piece { return Piece{Trace: *trace} })
	// Ids roughly follow time, which orders the queue. A cut run keeps the evidence of the lowest.
	const randomBits = 22
	id := uint64(due.UnixMilli())<<randomBits | rand.Uint64N(1<<randomBits)
	return Touch{ID: id, Cause: cause, Due: due, Pieces: pieces, arrived: due}
}

// WriteTouches stores new touches, or a higher Tries of stored ones.
func (s *Store) WriteTouches(ctx context.Context, touches ...Touch) error {
	return s.Insert(ctx, "touches",
		ColumnOf("id", touches, func(t *Touch) uint64 { return t.ID }),
		ColumnOf("step", touches, func(t *Touch) uint8 { return t.Tries }),
		ColumnOf("cause", touches, func(t *Touch) uint8 { return uint8(t.Cause) }),
		ColumnOf("arrived", touches, func(t *Touch) time.Time { return t.arrived }),
		ColumnOf("due", touches, func(t *Touch) time.Time { return t.Due }),
		pieceColumn("traces", touches, func(p *Piece) string { return string(p.Trace[:]) }),
		pieceColumn("anchors", touches, func(p *Piece) uint32 { return p.Anchor }),
		pieceColumn("records", touches, func(p *Piece) uint32 { return p.Records }),
		pieceColumn("bytes", touches, func(p *Piece) uint32 { return p.Bytes }),
	)
}

func pieceColumn[V any](name string, touches []Touch, value func(*Piece) V) Column {
	return ColumnOf(name, touches, func(t *Touch) []V { return valuesOf(t.Pieces, value) })
}

// FinishTouches marks exactly these touches as done.
func (s *Store) FinishTouches(ctx context.Context, touches []Touch) error {
	now := time.Now()
	return s.Insert(ctx, "touches",
		ColumnOf("id", touches, func(t *Touch) uint64 { return t.ID }),
		ColumnOf("step", touches, func(*Touch) uint8 { return doneStep }),
		ColumnOf("due", touches, func(*Touch) time.Time { return now }),
	)
}

// PendingTouches returns the touches of a share to work on next: due ones of cause from or later,
// most urgent first, until they name maxTraces traces.
func (s *Store) PendingTouches(ctx context.Context, from Cause, share Share, maxTraces int) ([]Touch, error) {
	// The wide arrays are read only for the chosen touches, so an idle check stays cheap.
	var ids []uint64
	var total uint64
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var id, traces uint64
		err := rows.Scan(&id, &traces)
		if total < uint64(maxTraces) {
			ids, total = append(ids, id), total+traces
		}
		return err
	}, `SELECT id, length(records) FROM touches FINAL
		WHERE step < ? AND cause >= ? AND due <= fromUnixTimestamp64Milli(?) AND intHash64(id) % ? = ?
		ORDER BY cause, id LIMIT 2000`, doneStep, uint8(from), time.Now().UnixMilli(), max(share.Of, 1), share.Index)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	var touches []Touch
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		touch, err := scanTouch(rows)
		touches = append(touches, touch)
		return err
	}, `SELECT id, step, cause, arrived, due, traces, anchors, records, bytes FROM touches FINAL
		WHERE id IN ? AND step < ? ORDER BY cause, id`, ids, doneStep)
	if err != nil {
		return nil, fmt.Errorf("read touches: %w", err)
	}
	return touches, nil
}

func scanTouch(rows driver.Rows) (t Touch, err error) {
	var traces []string
	var anchors, records, bytes []uint32
	if err := rows.Scan(&t.ID, &t.Tries, (*uint8)(&t.Cause), &t.arrived, &t.Due, &traces, &anchors, &records, &bytes); err != nil {
		return t, err
	}
	t.Pieces = make([]Piece, len(traces))
	for i, trace := range traces {
		t.Pieces[i] = Piece{
			Trace: evidence.TraceID([]byte(trace)), Touch: t.ID, Arrived: t.arrived,
			Anchor: anchors[i], Records: records[i], Bytes: bytes[i],
		}
	}
	return t, nil
}

// Backlog counts the traces that wait for an audit of cause from or later.
func (s *Store) Backlog(ctx context.Context, from Cause) (traces uint64, err error) {
	err = s.Conn.QueryRow(ctx, `SELECT sum(length(records)) FROM touches FINAL WHERE step < ? AND cause >= ?`,
		doneStep, uint8(from)).Scan(&traces)
	return traces, err
}
