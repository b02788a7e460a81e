package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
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

// A touch's step is its Tries until it is done. These steps divide the queue into lanes.
const (
	// SuspectTries marks a touch that has twice been tried with others, by processes that ended.
	SuspectTries = 2
	// AloneTries and more mark a touch that is tried with no other.
	AloneTries = 3
	// doneStep is the last. The table's TTL names it too.
	doneStep = 255
)

// Lane is 0 for most touches, 1 for suspects and 2 for those that are tried alone.
func (t *Touch) Lane() int {
	return int(min(max(t.Tries, SuspectTries-1), AloneTries) - (SuspectTries - 1))
}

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
	// Arrived is when the audit was first asked for.
	Arrived time.Time

	writer uint64
}

// A touch is known by its id, which no two touches of a process share, and by that process's writer.
var (
	writer      = rand.Uint64()
	touchesMade atomic.Uint64
)

// Share is the touches that one of several replicas audits. The zero value is all of them.
type Share struct{ Index, Of int }

// NewTouch makes a touch for traces whose evidence is stored already.
func NewTouch(cause Cause, due time.Time, traces []evidence.TraceID) Touch {
	pieces := valuesOf(traces, func(trace *evidence.TraceID) Piece { return Piece{Trace: *trace} })
	// Ids roughly follow time, which orders the queue. A cut run keeps the evidence of the lowest.
	const countBits = 22
	id := uint64(due.UnixMilli())<<countBits | (writer+touchesMade.Add(1))%(1<<countBits)
	return Touch{ID: id, Cause: cause, Due: due, Pieces: pieces, Arrived: due, writer: writer}
}

// WriteTouches stores new touches, or a higher Tries of stored ones.
func (s *Store) WriteTouches(ctx context.Context, touches ...Touch) error {
	return s.Insert(ctx, "touches",
		ColumnOf("id", touches, func(t *Touch) uint64 { return t.ID }),
		ColumnOf("writer", touches, func(t *Touch) uint64 { return t.writer }),
		ColumnOf("step", touches, func(t *Touch) uint8 { return t.Tries }),
		ColumnOf("cause", touches, func(t *Touch) uint8 { return uint8(t.Cause) }),
		ColumnOf("arrived", touches, func(t *Touch) time.Time { return t.Arrived }),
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
		ColumnOf("writer", touches, func(t *Touch) uint64 { return t.writer }),
		ColumnOf("step", touches, func(*Touch) uint8 { return doneStep }),
		ColumnOf("due", touches, func(*Touch) time.Time { return now }),
	)
}

// PendingTouches returns the touches of a share to work on next: due ones of cause from or later,
// most urgent first, until those of each lane name maxTraces traces.
func (s *Store) PendingTouches(ctx context.Context, from Cause, share Share, maxTraces int) ([]Touch, error) {
	// The wide arrays are read only for the chosen touches, so an idle check stays cheap.
	var ids []uint64
	totals := map[int]uint64{}
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var t Touch
		var traces uint64
		err := rows.Scan(&t.ID, &t.Tries, &traces)
		if totals[t.Lane()] < uint64(maxTraces) {
			ids = append(ids, t.ID)
			totals[t.Lane()] += traces
		}
		return err
	}, `SELECT id, step, length(records) FROM touches FINAL
		WHERE step < ? AND cause >= ? AND due <= fromUnixTimestamp64Milli(?) AND intHash64(id) % ? = ?
		ORDER BY cause, id LIMIT 2000 BY step`, doneStep, uint8(from), time.Now().UnixMilli(), max(share.Of, 1), share.Index)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	var touches []Touch
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		touch, err := scanTouch(rows)
		touches = append(touches, touch)
		return err
	}, `SELECT id, writer, step, cause, arrived, due, traces, anchors, records, bytes FROM touches FINAL
		WHERE id IN ? AND step < ? ORDER BY cause, id`, ids, doneStep)
	if err != nil {
		return nil, fmt.Errorf("read touches: %w", err)
	}
	return touches, nil
}

func scanTouch(rows driver.Rows) (t Touch, err error) {
	var traces []string
	var anchors, records, bytes []uint32
	if err := rows.Scan(&t.ID, &t.writer, &t.Tries, (*uint8)(&t.Cause), &t.Arrived, &t.Due, &traces, &anchors, &records, &bytes); err != nil {
		return t, err
	}
	t.Pieces = make([]Piece, len(traces))
	for i, trace := range traces {
		t.Pieces[i] = Piece{
			Trace: evidence.TraceID([]byte(trace)), Touch: t.ID, Arrived: t.Arrived,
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
