package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/run"
)

type caseRow struct {
	cases.Record
	version   uint64
	opened    time.Time
	withdrawn bool
}

// writeCases keeps the cases of the audited runs, and withdraws those that the audits no longer find.
func (s *Store) writeCases(ctx context.Context, rows []Row) error {
	earlier, err := s.earlierCases(ctx, rows)
	if err != nil {
		return fmt.Errorf("read earlier cases: %w", err)
	}
	var changed []caseRow
	now := time.Now()
	complete := map[string]uint64{}
	for _, row := range rows {
		// An audit that crashed or read only part of the evidence disproves nothing.
		if row.SetAside == "" && !row.Run.Cut {
			complete[row.Run.ID] = max(complete[row.Run.ID], row.Version)
		}
		for _, record := range cases.Of(row.Run) {
			found := caseRow{Record: record, version: row.Version, opened: now}
			if before, ok := earlier[record.ID]; ok {
				found.opened = before.opened
				delete(earlier, record.ID)
			}
			changed = append(changed, found)
		}
	}
	withdrawn, err := s.withdrawals(ctx, earlier, complete)
	if err != nil {
		return err
	}
	return s.insertCases(ctx, append(changed, withdrawn...))
}

// withdrawals picks from the cases that were not found again. complete holds each run's new version.
func (s *Store) withdrawals(ctx context.Context, gone map[string]caseRow, complete map[string]uint64) ([]caseRow, error) {
	if len(gone) == 0 {
		return nil, nil
	}
	tools, err := s.ToolTable(ctx)
	if err != nil {
		return nil, err
	}
	var withdrawn []caseRow
	for _, row := range gone {
		// A case of a tool declared to only read is closed by the view. It stays as it is, to
		// come back with the declaration even after its evidence has expired.
		if version, ok := complete[row.RunID]; ok && tools[row.Tool].Effect != run.Read {
			row.version, row.withdrawn = version, true
			withdrawn = append(withdrawn, row)
		}
	}
	return withdrawn, nil
}

// earlierCases returns the stored cases of the rows' runs, by id.
func (s *Store) earlierCases(ctx context.Context, rows []Row) (map[string]caseRow, error) {
	var ids []string
	for i := range rows {
		if !rows[i].HadNoCases || len(rows[i].Run.Cases) > 0 {
			ids = append(ids, rows[i].Run.ID)
		}
	}
	earlier := map[string]caseRow{}
	if len(ids) == 0 {
		return earlier, nil
	}
	return earlier, s.EachRow(ctx, func(rows driver.Rows) error {
		var row caseRow
		var record []byte
		if err := rows.Scan(&row.opened, &record); err != nil {
			return err
		}
		err := json.Unmarshal(record, &row.Record)
		earlier[row.ID] = row
		return err
	}, `SELECT opened, record FROM cases FINAL WHERE (run_id, id) IN (SELECT run_id, id FROM cases WHERE run_id IN ?)`, ids)
}

func (s *Store) insertCases(ctx context.Context, rows []caseRow) error {
	if len(rows) == 0 {
		return nil
	}
	var failed error
	records := ColumnOf("record", rows, func(r *caseRow) []byte {
		text, err := json.Marshal(&r.Record)
		failed = errors.Join(failed, err)
		return text
	})
	if failed != nil {
		return failed
	}
	return s.Insert(ctx, "cases", records,
		ColumnOf("run_id", rows, func(r *caseRow) string { return r.RunID }),
		ColumnOf("id", rows, func(r *caseRow) string { return r.ID }),
		ColumnOf("version", rows, func(r *caseRow) uint64 { return r.version }),
		ColumnOf("opened", rows, func(r *caseRow) time.Time { return r.opened }),
		ColumnOf("withdrawn", rows, func(r *caseRow) bool { return r.withdrawn }),
		ColumnOf("at", rows, func(r *caseRow) time.Time { return storable(r.At) }),
		ColumnOf("kind", rows, func(r *caseRow) string { return string(r.Kind) }),
		ColumnOf("service", rows, func(r *caseRow) string { return r.Service }),
		ColumnOf("tool", rows, func(r *caseRow) string { return r.Tool }),
		ColumnOf("step", rows, func(r *caseRow) string { return string(r.Step) }),
		ColumnOf("at_least", rows, func(r *caseRow) uint32 { return uint32(r.AtLeast) }),
		ColumnOf("at_most", rows, func(r *caseRow) uint32 { return uint32(r.AtMost) }),
		ColumnOf("deduplicated", rows, func(r *caseRow) bool { return r.Deduplicated }),
		ColumnOf("reference", rows, func(r *caseRow) string { return r.Reference }),
		ColumnOf("outcome", rows, func(r *caseRow) string { return string(r.Outcome) }),
		ColumnOf("task", rows, func(r *caseRow) string { return r.Task }),
		ColumnOf("drill", rows, func(r *caseRow) string { return r.Drill }),
	)
}
