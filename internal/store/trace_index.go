package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
)

// Piece is what one commit stored of one trace.
type Piece struct {
	Trace   evidence.TraceID
	Touch   uint64
	Arrived time.Time
	// Anchor is the run's key if this piece is the first to be audited, in Unix seconds.
	Anchor uint32
	// Records and Bytes, which is their size in parcels, include copies of records that were sent before.
	Records, Bytes uint32
}

// Key names the piece.
func (p *Piece) Key() PieceKey { return PieceKey{p.Touch, p.Trace} }

// WritePieces adds pieces to the index of traces. Writing one again changes nothing.
func (s *Store) WritePieces(ctx context.Context, pieces []Piece) error {
	if len(pieces) == 0 {
		return nil
	}
	return s.Insert(ctx, "pieces",
		ColumnOf("trace", pieces, func(p *Piece) []byte { return p.Trace[:] }),
		ColumnOf("touch", pieces, func(p *Piece) uint64 { return p.Touch }),
		ColumnOf("arrived", pieces, func(p *Piece) int64 { return p.Arrived.Unix() }),
		ColumnOf("anchor", pieces, func(p *Piece) uint32 { return p.Anchor }),
		ColumnOf("records", pieces, func(p *Piece) uint32 { return p.Records }),
		ColumnOf("bytes", pieces, func(p *Piece) uint32 { return p.Bytes }),
	)
}

// Pieces returns the indexed pieces of each trace, oldest first.
func (s *Store) Pieces(ctx context.Context, traces []evidence.TraceID) (map[evidence.TraceID][]Piece, error) {
	ctx, err := withWanted(ctx, valuesOf(traces, func(trace *evidence.TraceID) wanted { return wanted{trace: *trace} }))
	if err != nil {
		return nil, err
	}
	pieces := make(map[evidence.TraceID][]Piece, len(traces))
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var p Piece
		var trace []byte
		if err := rows.Scan(&trace, &p.Touch, &p.Arrived, &p.Anchor, &p.Records, &p.Bytes); err != nil {
			return err
		}
		p.Trace = evidence.TraceID(trace)
		pieces[p.Trace] = append(pieces[p.Trace], p)
		return nil
	}, `SELECT trace, touch, arrived, anchor, records, bytes FROM pieces WHERE trace IN (SELECT trace FROM wanted)`)
	if err != nil {
		return nil, fmt.Errorf("read pieces: %w", err)
	}
	for trace, all := range pieces {
		slices.SortFunc(all, func(a, b Piece) int { return cmp.Compare(a.Touch, b.Touch) })
		pieces[trace] = slices.CompactFunc(all, func(a, b Piece) bool { return a.Touch == b.Touch })
	}
	return pieces, nil
}

// wanted is the key of a trace's rows in some table: an anchor or a touch, and its id.
type wanted struct {
	at    uint64
	trace evidence.TraceID
}

// withWanted sends keys beside the next query as the table `wanted`, which spares
// ClickHouse parsing thousands of literals.
func withWanted(ctx context.Context, keys []wanted) (context.Context, error) {
	table, err := ext.NewTable("wanted", ext.Column("at", "UInt64"), ext.Column("trace", column.Type("FixedString(16)")))
	if err != nil {
		return nil, err
	}
	columns := table.Block().Columns
	_, atErr := columns[0].Append(valuesOf(keys, func(w *wanted) uint64 { return w.at }))
	_, traceErr := columns[1].Append(valuesOf(keys, func(w *wanted) []byte { return w.trace[:] }))
	if err := errors.Join(atErr, traceErr); err != nil {
		return nil, err
	}
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), nil
}
