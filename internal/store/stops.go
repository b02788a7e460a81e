package store

import (
	"context"

	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/run"
)

// WriteStop appends a stop, or its lifting.
func (s *Store) WriteStop(ctx context.Context, stop *enforce.Stop) error {
	return s.Insert(ctx, "stops",
		Column{"id", []string{stop.ID}}, Column{"lifted", []bool{!stop.Lifted.IsZero()}}, Column{"definition", [][]byte{PlainJSON(stop)}})
}

func blockColumns(rows []Row) []Column {
	n := nest(rows, func(r *Row) []run.Block { return r.Run.Blocks })
	return []Column{
		ColumnOf("passage", rows, func(r *Row) string { return string(r.Run.Passage) }),
		n.labels("blocks.source", func(b *run.Block) string { return b.By }),
		n.flags("blocks.observed", func(b *run.Block) bool { return b.Observed }),
		n.numbers("blocks.requests", func(b *run.Block) int64 { return b.Requests }),
		n.money("blocks.cost_usd", func(b *run.Block) usd { return b.CostUSD }),
	}
}
