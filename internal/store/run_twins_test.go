package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestOnlyARunWithTwoRowsIsTouchedAgain(t *testing.T) {
	s, ctx, start := storetest.Open(t), t.Context(), time.Now()
	twin, single := storetest.Run(1, storetest.Call(storetest.Model, start)), storetest.Run(2, storetest.Call(storetest.Model, start))
	rows := []store.Row{storetest.Row(twin), storetest.Row(twin), storetest.Row(single)}
	rows[1].Anchor -= 60
	var pieces []store.Piece
	for i, row := range rows {
		trace, _ := evidence.ParseTraceID(row.Run.ID)
		pieces = append(pieces, store.Piece{Trace: trace, Touch: uint64(i), Arrived: start, Anchor: row.Anchor, Records: 1})
	}
	if err := errors.Join(s.WritePieces(ctx, pieces), s.WriteRuns(ctx, rows), s.TouchTwins(ctx, []*run.Run{twin, single})); err != nil {
		t.Fatal(err)
	}
	var touched []string
	for index := range 2 {
		pending, err := s.PendingTouches(ctx, store.Queue{From: store.Live, Share: store.Share{Index: index, Of: 2}, MostTraces: 10})
		if err != nil {
			t.Fatal(err)
		}
		for _, touch := range pending.Touches {
			for _, piece := range touch.Pieces {
				touched = append(touched, piece.Trace.String())
			}
		}
	}
	if len(touched) != 1 || touched[0] != twin.ID {
		t.Errorf("two replicas together were asked to audit %v", touched)
	}
}
