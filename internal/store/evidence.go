package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
)

// PieceKey names a piece.
type PieceKey struct {
	Touch uint64
	Trace evidence.TraceID
}

// Readable returns the oldest of a trace's pieces, as many as can be held in memory at once.
func Readable(pieces []Piece) []Piece {
	bytes := 0
	for i := range pieces {
		if bytes >= parcel.MaxRunBytes {
			return pieces[:i]
		}
		bytes += int(pieces[i].Bytes)
	}
	return pieces
}

// ReadParcels reads the evidence of pieces. One that has expired is absent.
func (s *Store) ReadParcels(ctx context.Context, pieces []Piece) (map[PieceKey][]parcel.Parcel, error) {
	found := make(map[PieceKey][]parcel.Parcel, len(pieces))
	if len(pieces) == 0 {
		return found, nil
	}
	ctx, err := withWanted(ctx, valuesOf(pieces, func(p *Piece) wanted { return wanted{p.Touch, p.Trace} }))
	if err != nil {
		return nil, err
	}
	shared := map[string]string{}
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var p parcel.Parcel
		var touch uint64
		var trace []byte
		if err := rows.Scan(&touch, &trace, &p.Arrived, &p.Records, &p.Start, &p.Shared, &p.Texts, &p.Numbers); err != nil {
			return err
		}
		// The driver copies a shared text for each row, and a resource can be far larger than its parcel.
		for i, text := range p.Shared {
			if shared[text] == "" {
				shared[text] = text
			}
			p.Shared[i] = shared[text]
		}
		p.Trace = evidence.TraceID(trace)
		found[PieceKey{touch, p.Trace}] = append(found[PieceKey{touch, p.Trace}], p)
		return nil
	}, `SELECT touch, trace, arrived, records, start_ns, shared, texts, numbers FROM evidence
		WHERE (touch, trace) IN (SELECT at, trace FROM wanted) SETTINGS max_block_size = 1024`)
	if err != nil {
		return nil, fmt.Errorf("read evidence: %w", err)
	}
	for _, parcels := range found {
		sortParcels(parcels)
	}
	return found, nil
}

// EachEvidence visits what is still stored of each of some audited traces. It keeps no records past a visit.
func (s *Store) EachEvidence(ctx context.Context, traces []evidence.TraceID, visit func([]evidence.Record) error) error {
	pieces, err := s.Pieces(ctx, traces)
	if err != nil {
		return err
	}
	var all []Piece
	for _, trace := range traces {
		all = append(all, Readable(pieces[trace])...)
	}
	read, err := s.ReadParcels(ctx, all)
	var opener parcel.Opener
	for i := 0; i < len(traces) && err == nil; i++ {
		parcels := slices.Concat(valuesOf(pieces[traces[i]], func(p *Piece) []parcel.Parcel { return read[p.Key()] })...)
		if len(parcels) > 0 {
			err = visit(opener.Open(parcels).Records)
		}
	}
	return err
}

// Evidence returns what is still stored of one audited trace.
func (s *Store) Evidence(ctx context.Context, id evidence.TraceID) (records []evidence.Record, err error) {
	// No other trace is opened after this one, so its records last.
	err = s.EachEvidence(ctx, []evidence.TraceID{id}, func(stored []evidence.Record) error {
		records = stored
		return nil
	})
	return records, err
}
