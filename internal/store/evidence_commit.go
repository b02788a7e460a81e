package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/parcel"
)

// Commit stores parcels and then a touch for their traces, which it returns. Once it has succeeded,
// they will be audited whatever happens to this process. It orders them by trace and sets their arrival.
func (s *Store) Commit(ctx context.Context, parcels []parcel.Parcel, cause Cause, now time.Time) (Touch, error) {
	touch := NewTouch(cause, now, nil)
	touch.Arrived = now.Truncate(time.Second).UTC()
	sortParcels(parcels)
	for i := range parcels {
		parcels[i].Arrived = touch.Arrived
	}
	type row = parcel.Parcel
	err := s.Insert(ctx, "evidence",
		ColumnOf("touch", parcels, func(*row) uint64 { return touch.ID }),
		ColumnOf("trace", parcels, func(p *row) []byte { return p.Trace[:] }),
		ColumnOf("arrived", parcels, func(p *row) int64 { return p.Arrived.Unix() }),
		ColumnOf("records", parcels, func(p *row) uint32 { return p.Records }),
		ColumnOf("start_ns", parcels, func(p *row) int64 { return p.Start }),
		nest(parcels, func(p *row) []string { return p.Shared }).labels("shared", func(text *string) string { return *text }),
		ColumnOf("texts", parcels, func(p *row) string { return p.Texts }),
		ColumnOf("numbers", parcels, func(p *row) string { return p.Numbers }),
	)
	if touch.Pieces = piecesOf(parcels, &touch); err != nil || len(touch.Pieces) == 0 {
		return touch, err
	}
	return touch, s.WriteTouches(ctx, touch)
}

// sortParcels gives a commit's parcels the same order wherever they are read from.
func sortParcels(parcels []parcel.Parcel) {
	slices.SortFunc(parcels, func(a, b parcel.Parcel) int {
		if order := bytes.Compare(a.Trace[:], b.Trace[:]); order != 0 {
			return order
		}
		return cmp.Compare(a.Start, b.Start)
	})
}

func piecesOf(parcels []parcel.Parcel, touch *Touch) (pieces []Piece) {
	for i := range parcels {
		p := &parcels[i]
		if p.Trace.IsZero() {
			continue
		}
		if len(pieces) == 0 || pieces[len(pieces)-1].Trace != p.Trace {
			pieces = append(pieces, Piece{Trace: p.Trace, Touch: touch.ID, Arrived: touch.Arrived, Anchor: anchorOf(p.Start, touch.Arrived)})
		}
		piece := &pieces[len(pieces)-1]
		piece.Records, piece.Bytes = piece.Records+p.Records, piece.Bytes+uint32(p.Size())
	}
	return pieces
}

// anchorOf is the minute of start. An absurd clock is pulled to within five years before
// arrival, as ClickHouse refuses an insert into more than 100 monthly partitions.
func anchorOf(start int64, arrived time.Time) uint32 {
	const fiveYears = 5 * 365 * 24 * 60 * 60
	seconds := min(max(start/int64(time.Second), arrived.Unix()-fiveYears), arrived.Unix())
	return uint32(seconds - seconds%60)
}
