package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/run"
)

// Upgrade is what UpgradeRuns needs of its caller.
type Upgrade struct {
	// Amend adds to some rows what their format lacks.
	Amend func(context.Context, []Row) error
	// Progress is told how many rows are done: first none, and last all. Damaged ones stay as they are.
	Progress func(done, all, damaged uint64)
}

// UpgradeRuns writes the rows of an earlier format again, and files their summaries. It is no new audit and
// needs no evidence, so every figure stays. A row keeps its version, and of two equal ones the later counts,
// so totals are right at any moment, and the next call goes on where one was interrupted.
func (s *Store) UpgradeRuns(ctx context.Context, u Upgrade) error {
	// A replaced row lingers until it is merged away, but this look is cheaper than one with FINAL.
	var all uint64
	err := s.Conn.QueryRow(ctx, `SELECT count() FROM runs WHERE format < ?`, rowFormat).Scan(&all)
	if err == nil && all > 0 {
		err = s.Conn.QueryRow(ctx, `SELECT count() FROM runs FINAL WHERE format < ?`, rowFormat).Scan(&all)
	}
	if err == nil && all > 0 {
		err = s.upgradeRuns(ctx, u, all)
	}
	if err != nil {
		return fmt.Errorf("upgrade the stored runs: %w", err)
	}
	return nil
}

func (s *Store) upgradeRuns(ctx context.Context, u Upgrade, all uint64) error {
	const batchRecords = 40_000
	var batch, recent []Row
	var done, damaged uint64
	records := 0
	flush := func() error {
		err := s.upgradeBatch(ctx, u, batch, recent)
		done, batch, recent, records = done+uint64(len(batch)), nil, nil, 0
		return err
	}
	u.Progress(0, all, 0)
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var row Row
		var detail []byte
		var isRecent bool
		err := rows.Scan(&row.Anchor, &row.Version, &row.Arrived, &row.Found, &row.Imported, &row.SetAside, &row.audited, &isRecent, &detail)
		if err != nil {
			return err
		}
		if row.Run, _ = details.Decode(detail); row.Run == nil {
			damaged++
			return nil
		}
		countCostGaps(row.Run)
		if batch = append(batch, row); isRecent {
			recent = append(recent, row)
		}
		if records += 1 + row.Evidence(); records < batchRecords {
			return nil
		}
		if err = flush(); err == nil && done+damaged < all {
			u.Progress(done+damaged, all, damaged)
		}
		return err
	}, `SELECT toUInt32(anchor), version, arrived, found, imported, set_aside, audited,
			toBool(ifNull(arrived >= least((SELECT min(arrived) FROM evidence), now() - toIntervalDay(?)), true)), detail
		FROM runs FINAL WHERE format < ? SETTINGS max_block_size = 64, max_threads = 1, send_timeout = 3600`, summaryDays, rowFormat)
	if err == nil {
		err = flush()
	}
	if err != nil {
		return err
	}
	u.Progress(all, all, damaged)
	if done == 0 {
		return nil
	}
	// This only frees the disk sooner, so ClickHouse is not waited for, and may lack the room.
	hurry, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = eachNode(s.nodes, func(n *node, db *sql.DB) error {
		_, err := db.ExecContext(hurry, "OPTIMIZE TABLE "+n.local("runs")+" FINAL")
		return err
	})
	return nil
}

// countCostGaps adds the counts that format 1 lacks and that a run's attempts show.
func countCostGaps(r *run.Run) {
	var gaps run.Totals
	for i := range r.Calls {
		for j := range r.Calls[i].Attempts {
			gaps.CountCostGaps(&r.Calls[i].Attempts[j])
		}
	}
	r.CostAtLeastAttempts = gaps.CostAtLeastAttempts
	r.CountUncosted()
}

// upgradeBatch writes the rows last, since that takes them off the list. Only the recent ones can bear on new runs.
func (s *Store) upgradeBatch(ctx context.Context, u Upgrade, batch, recent []Row) error {
	if err := u.Amend(ctx, batch); err != nil {
		return err
	}
	entries := crossrun.EntriesOf(valuesOf(recent, func(r *Row) *run.Run { return r.Run }))
	var filing Filing
	for i := range recent {
		if _, err := filing.Replace(&recent[i], Filed{}, entries[recent[i].Run.ID]); err != nil {
			return err
		}
	}
	for i := range batch {
		batch[i].Unfiled = entries[batch[i].Run.ID].Unfiled
	}
	if err := s.File(ctx, &filing); err != nil {
		return err
	}
	return s.WriteRuns(ctx, batch)
}
