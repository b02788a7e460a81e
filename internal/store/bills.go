package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

// ImportBill stores a bill, and gives imported its ID and time.
func (s *Store) ImportBill(ctx context.Context, imported *bill.Import, lines []bill.Line) error {
	imported.ID, imported.At = strings.ToLower(rand.Text()[:12]), time.Now().UTC()
	served := slices.DeleteFunc(slices.Clone(lines), func(l bill.Line) bool { return l.Unserved })
	const block = 100_000
	for chunk := range slices.Chunk(served, block) {
		if err := s.Insert(ctx, "bill_lines", billColumns(imported.ID, chunk)...); err != nil {
			return err
		}
	}
	text, err := json.Marshal(imported)
	if err != nil {
		return err
	}
	err = s.Insert(ctx, "bill_imports",
		Column{"id", []string{imported.ID}}, Column{"at", []time.Time{imported.At}}, Column{"json", []string{string(text)}})
	if err != nil || !imported.Synced {
		return err
	}
	return s.retireSyncs(ctx, imported)
}

func billColumns(importID string, lines []bill.Line) []Column {
	type line = bill.Line
	return []Column{
		ColumnOf("import_id", lines, func(*line) string { return importID }),
		ColumnOf("start", lines, func(l *line) time.Time { return l.From }),
		ColumnOf("end", lines, func(l *line) time.Time { return l.To }),
		ColumnOf("provider", lines, func(l *line) string { return l.Provider }),
		ColumnOf("model", lines, func(l *line) string { return l.Model }),
		ColumnOf("item", lines, func(l *line) string { return l.Item }),
		ColumnOf("key", lines, func(l *line) string { return l.Key }),
		ColumnOf("project", lines, func(l *line) string { return l.Project }),
		ColumnOf("workspace", lines, func(l *line) string { return l.Workspace }),
		ColumnOf("call_id", lines, func(l *line) string { return l.CallID }),
		ColumnOf("tier", lines, func(l *line) string { return cmp.Or(orZero(l.Usage).Tier, l.Meter.Tier) }),
		ColumnOf("long_context", lines, func(l *line) bool { return l.LongContext }),
		ColumnOf("has_requests", lines, func(l *line) bool { return l.Requests != nil }),
		ColumnOf("requests", lines, func(l *line) int64 { return orZero(l.Requests) }),
		ColumnOf("has_usage", lines, func(l *line) bool { return l.Usage != nil }),
		ColumnOf("input_tokens", lines, func(l *line) int64 { return orZero(l.Usage).Input }),
		ColumnOf("output_tokens", lines, func(l *line) int64 { return orZero(l.Usage).Output }),
		ColumnOf("cache_read_tokens", lines, func(l *line) int64 { return orZero(l.Usage).CacheRead }),
		ColumnOf("cache_write_tokens", lines, func(l *line) int64 { return orZero(l.Usage).CacheWrite }),
		ColumnOf("cache_write_1h_tokens", lines, func(l *line) int64 { return orZero(l.Usage).CacheWrite1h }),
		ColumnOf("has_cost", lines, func(l *line) bool { return l.Cost != nil }),
		ColumnOf("cost_usd", lines, func(l *line) decimal.Decimal { return orZero(l.Cost) }),
		ColumnOf("meter", lines, func(l *line) string { return l.Meter.Name }),
		ColumnOf("meter_kind", lines, func(l *line) string { return string(l.Meter.Kind) }),
		ColumnOf("has_meter_tokens", lines, func(l *line) bool { return l.Meter.Tokens != nil }),
		ColumnOf("meter_tokens", lines, func(l *line) int64 { return orZero(l.Meter.Tokens) }),
	}
}

// MapMeter says what a meter stands for, in all bills.
func (s *Store) MapMeter(ctx context.Context, m bill.Mapping) error {
	return s.Insert(ctx, "bill_meters", Column{"meter", []string{m.Meter}}, Column{"at", []time.Time{time.Now()}},
		Column{"model", []string{m.Model}}, Column{"kind", []string{string(m.Kind)}})
}

// retireSyncs keeps a schedule from filling the list of imports with older pulls of the same days.
func (s *Store) retireSyncs(ctx context.Context, latest *bill.Import) error {
	var outdated []string
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var text string
		var earlier bill.Import
		if err := rows.Scan(&text); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(text), &earlier); err != nil {
			return err
		}
		if earlier.Synced && earlier.At.Before(latest.At) && latest.Outdates(&earlier) {
			outdated = append(outdated, earlier.ID)
		}
		return nil
	}, `SELECT json FROM bill_imports FINAL WHERE NOT undone`)
	if err != nil || len(outdated) == 0 {
		return err
	}
	return s.UndoBills(ctx, outdated...)
}

// UndoBills withdraws imports. What they had replaced counts again.
func (s *Store) UndoBills(ctx context.Context, ids ...string) error {
	err := s.Conn.Exec(ctx, `INSERT INTO bill_imports (id, undone, at, json) SELECT id, 1, at, json FROM bill_imports FINAL WHERE has(?, id)`, ids)
	if err != nil {
		return fmt.Errorf("undo an import: %w", err)
	}
	return nil
}
