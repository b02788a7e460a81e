package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// TouchTwins asks for a new audit of the runs that count twice, because two replicas gave them
// their first audit at once and chose different anchors. That audit leaves one row.
func (s *Store) TouchTwins(ctx context.Context, written []*run.Run) error {
	pieces, err := s.Pieces(ctx, valuesOf(written, func(r **run.Run) evidence.TraceID {
		trace, _ := evidence.ParseTraceID((*r).ID) // The audit wrote it.
		return trace
	}))
	if err != nil {
		return err
	}
	var keys []wanted
	for trace, all := range pieces {
		for _, piece := range all {
			keys = append(keys, wanted{uint64(piece.Anchor), trace})
		}
	}
	withKeys, err := withWanted(ctx, keys)
	if err != nil {
		return err
	}
	var twins []evidence.TraceID
	err = s.EachRow(withKeys, func(rows driver.Rows) error {
		var trace []byte
		if err := rows.Scan(&trace); err != nil {
			return err
		}
		twins = append(twins, evidence.TraceID(trace))
		return nil
	}, `SELECT toFixedString(unhex(id), 16) FROM runs FINAL WHERE (anchor, id) IN (SELECT toDateTime(at, 'UTC'), lower(hex(trace)) FROM wanted)
		AND (is_run OR notEmpty(breaker_events.at)) GROUP BY id HAVING count() > 1`)
	if err != nil {
		return fmt.Errorf("look for runs with two rows: %w", err)
	}
	if len(twins) == 0 {
		return nil
	}
	return s.WriteTouches(ctx, NewTouch(Live, time.Now(), twins))
}
