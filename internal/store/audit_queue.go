package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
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

// A touch's step is its Tries until it is done. These steps divide the queue into tiers.
const (
	// SuspectTries marks a touch that has twice been tried with others, by processes that ended.
	SuspectTries = 2
	// AloneTries and more mark a touch that is tried with no other.
	AloneTries = 3
	// doneStep is the last. The table's TTL names it too.
	doneStep = 255
)

// Tier is 0 for most touches, 1 for suspects and 2 for those that are tried alone.
func (t *Touch) Tier() int {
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
	// Large puts it in the lane for large runs.
	Large bool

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
		ColumnOf("large", touches, func(t *Touch) bool { return t.Large }),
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

// Queue picks the touches to work on next.
type Queue struct {
	// From is the most urgent cause that is wanted.
	From  Cause
	Share Share
	Large bool
	// MostTraces is how many traces the touches of each tier may name before no further one is taken.
	MostTraces int
	// Known, if set, returns the pieces of a touch that this process made, or nil. It spares reading them.
	Known func(id uint64) []Piece
}

// Pending is due touches, most urgent first.
type Pending struct {
	Touches []Touch
	// More says that some were left out, and InOtherLane that some are due there.
	More, InOtherLane bool
}

// PendingTouches returns what is due.
func (s *Store) PendingTouches(ctx context.Context, q Queue) (p Pending, err error) {
	// The wide arrays are read only for the chosen touches, so an idle check stays cheap.
	const mostPerStep = 2000
	var unknown []uint64
	totals := map[int]int{}
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var t Touch
		var traces uint64
		if err := rows.Scan(&t.ID, &t.writer, &t.Tries, (*uint8)(&t.Cause), &t.Arrived, &t.Due, &t.Large, &traces); err != nil {
			return err
		}
		if t.Large != q.Large || totals[t.Tier()] >= q.MostTraces {
			p.More, p.InOtherLane = p.More || t.Large == q.Large, p.InOtherLane || t.Large != q.Large
			return nil
		}
		if q.Known != nil && t.writer == writer {
			t.Pieces = q.Known(t.ID)
		}
		if t.Pieces == nil {
			unknown = append(unknown, t.ID)
		}
		p.Touches, totals[t.Tier()] = append(p.Touches, t), totals[t.Tier()]+int(traces)
		return nil
	}, `SELECT id, writer, step, cause, arrived, due, large, length(records) FROM touches FINAL
		WHERE step < ? AND cause >= ? AND due <= fromUnixTimestamp64Milli(?) AND intHash64(id) % ? = ?
		ORDER BY cause, id LIMIT ? BY step, large`,
		doneStep, uint8(q.From), time.Now().UnixMilli(), max(q.Share.Of, 1), q.Share.Index, mostPerStep)
	if err == nil && len(unknown) > 0 {
		err = s.readPieces(ctx, p.Touches, unknown)
	}
	if err != nil {
		return Pending{}, fmt.Errorf("read touches: %w", err)
	}
	p.More = p.More || len(p.Touches) >= mostPerStep
	// Another replica has finished those that have no pieces left.
	p.Touches = slices.DeleteFunc(p.Touches, func(t Touch) bool { return t.Pieces == nil })
	return p, nil
}

func (s *Store) readPieces(ctx context.Context, touches []Touch, ids []uint64) error {
	byKey := make(map[[2]uint64]*Touch, len(touches))
	for i := range touches {
		byKey[[2]uint64{touches[i].ID, touches[i].writer}] = &touches[i]
	}
	return s.EachRow(ctx, func(rows driver.Rows) error {
		var key [2]uint64
		var traces []string
		var anchors, records, bytes []uint32
		err := rows.Scan(&key[0], &key[1], &traces, &anchors, &records, &bytes)
		if t := byKey[key]; t != nil && err == nil {
			t.Pieces = make([]Piece, len(traces))
			for i, trace := range traces {
				t.Pieces[i] = Piece{
					Trace: evidence.TraceID([]byte(trace)), Touch: t.ID, Arrived: t.Arrived,
					Anchor: anchors[i], Records: records[i], Bytes: bytes[i],
				}
			}
		}
		return err
	}, `SELECT id, writer, traces, anchors, records, bytes FROM touches FINAL WHERE id IN ? AND step < ?`, ids, doneStep)
}

// Backlog counts the traces that wait for an audit of cause from or later, those that rest included.
func (s *Store) Backlog(ctx context.Context, from Cause) (traces uint64, err error) {
	waiting, err := s.Waiting(ctx, from)
	return waiting.Due + waiting.Resting, err
}

// Waiting counts traces in the queue.
type Waiting struct {
	// Resting ones have grown since an audit a moment ago, and are left alone for some seconds.
	Due, Resting uint64
}

// Waiting counts the traces that wait for an audit of cause from or later.
func (s *Store) Waiting(ctx context.Context, from Cause) (w Waiting, err error) {
	err = s.Conn.QueryRow(ctx, `WITH step = 0 AND due > fromUnixTimestamp64Milli(?) AS rests
		SELECT sumIf(length(records), NOT rests), sumIf(length(records), rests) FROM touches FINAL WHERE step < ? AND cause >= ?`,
		time.Now().UnixMilli(), doneStep, uint8(from)).Scan(&w.Due, &w.Resting)
	return w, err
}
