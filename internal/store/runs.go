package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// RowHeader is the part of a run's row that says which row it is and how new.
type RowHeader struct {
	Anchor  uint32
	Version uint64
	// Arrived is when the run's first evidence arrived. Retention counts from it.
	Arrived time.Time
	// Found is the time of the run's first audit. Unlike Arrived, it is exact.
	Found time.Time
	// Imported marks a run that first came from a file. It never alerts.
	Imported bool
}

// Version orders the audits of a run without a clock: newer settings win, then more
// evidence. Of two equal versions the later insert wins.
func Version(revision uint32, evidence int) uint64 { return uint64(revision)<<32 | uint64(evidence) }

// Evidence is how many records the audit read.
func (h RowHeader) Evidence() int { return int(uint32(h.Version)) }

// Row is one audit of a trace, as the runs table holds it.
type Row struct {
	RowHeader
	Run *run.Run
	// SetAside says why the run could not be audited. Run then holds only what identifies it.
	SetAside string
	// Unfiled is that of the run's crossrun.Entry.
	Unfiled bool
	// HadNoCases says that it is known that no earlier audit has stored a case, so that there is none to withdraw.
	HadNoCases bool

	// audited is set on all rows of an upgrade, which is no audit. ClickHouse's clock dates the others.
	audited time.Time
}

// WriteRuns replaces the runs' rows, and brings their cases up to date.
func (s *Store) WriteRuns(ctx context.Context, rows []Row) error {
	if len(rows) == 0 {
		return nil
	}
	// Cases go first: a run that is visible has its cases, whenever the process dies.
	if err := s.writeCases(ctx, rows); err != nil {
		return err
	}
	// Rows that come in the table's order spare ClickHouse copying every column.
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b Row) int {
		if a.Anchor != b.Anchor {
			return cmp.Compare(a.Anchor, b.Anchor)
		}
		return strings.Compare(a.Run.ID, b.Run.ID)
	})
	// Each column is a walk over the runs, so a block is few enough of them to stay in the processor's cache.
	const blockRows = 400
	return s.insertBlocks(ctx, "runs", func(yield func([]Column) bool) {
		var d detailer
		for block := range slices.Chunk(rows, blockRows) {
			if !yield(runColumns(block, &d)) {
				return
			}
		}
	})
}

// RowHeaders finds the rows that the pieces' traces have, by anchor. A trace has more than one
// only when two processes gave it its first audit at the same moment.
func (s *Store) RowHeaders(ctx context.Context, pieces []Piece) (map[string][]RowHeader, error) {
	headers := map[string][]RowHeader{}
	if len(pieces) == 0 {
		return headers, nil
	}
	ctx, err := withWanted(ctx, valuesOf(pieces, func(p *Piece) wanted { return wanted{uint64(p.Anchor), p.Trace} }))
	if err != nil {
		return nil, err
	}
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var id string
		var header RowHeader
		err := rows.Scan(&id, &header.Anchor, &header.Version, &header.Arrived, &header.Found, &header.Imported)
		headers[id] = append(headers[id], header)
		return err
	}, `SELECT id, toUInt32(anchor), max(version), argMax(arrived, version), min(found), argMax(imported, version) FROM runs
		WHERE (anchor, id) IN (SELECT toDateTime(at, 'UTC'), lower(hex(trace)) FROM wanted)
		GROUP BY anchor, id ORDER BY anchor SETTINGS use_skip_indexes = 0`)
	if err != nil {
		return nil, fmt.Errorf("find earlier audits: %w", err)
	}
	return headers, nil
}

// Runs restores the rows that meet a condition on the runs table, by start.
// The condition is SQL with a ? for each argument.
func (s *Store) Runs(ctx context.Context, condition string, args ...any) ([]Row, error) {
	var found []Row
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var row Row
		err := rows.Scan(&row.Anchor, &row.Version, &row.Arrived, &row.Found, &row.Imported, &row.SetAside, &row.Unfiled, Detail{&row.Run})
		found = append(found, row)
		return err
	}, `SELECT toUInt32(anchor), version, arrived, found, imported, set_aside, unfiled, `+WholeRun+` FROM runs FINAL
		WHERE `+condition+` ORDER BY start, id`, args...)
	if err != nil {
		return nil, fmt.Errorf("read runs: %w", err)
	}
	return found, nil
}

// TouchRuns asks for a new audit of the rows that meet a condition, as in Runs.
func (s *Store) TouchRuns(ctx context.Context, cause Cause, condition string, args ...any) (int, error) {
	return s.touchSelected(ctx, cause,
		`SELECT toFixedString(unhex(id), 16) FROM runs FINAL WHERE `+condition+` ORDER BY arrived`, args...)
}

// TouchAll asks for a new audit of every trace that has evidence, since a newer audit may
// see a run where an older one saw none.
func (s *Store) TouchAll(ctx context.Context) (int, error) {
	return s.touchSelected(ctx, Reaudit, `SELECT trace FROM pieces
		WHERE arrived >= (SELECT min(arrived) FROM evidence) GROUP BY trace ORDER BY min(arrived)`)
}

func (s *Store) touchSelected(ctx context.Context, cause Cause, query string, args ...any) (touched int, err error) {
	const tracesPerTouch = 1000
	var traces []evidence.TraceID
	flush := func() error {
		touch := NewTouch(cause, time.Now(), traces)
		touched, traces = touched+len(traces), traces[:0]
		return s.WriteTouches(ctx, touch)
	}
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var trace []byte
		if err := rows.Scan(&trace); err != nil {
			return err
		}
		if traces = append(traces, evidence.TraceID(trace)); len(traces) < tracesPerTouch {
			return nil
		}
		return flush()
	}, query, args...)
	if err == nil && len(traces) > 0 {
		err = flush()
	}
	return touched, err
}
