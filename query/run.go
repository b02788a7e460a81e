package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
)

// RunDetail is a whole run.
type RunDetail struct {
	run.Run
	// SetAside says why this trace could not be audited. The run then holds only what identifies it.
	SetAside string `json:"set_aside,omitempty"`
}

// Run returns the run with that id, in either letter case, or ErrNotFound.
func (r *Reader) Run(ctx context.Context, id string) (*RunDetail, error) {
	type row struct {
		run      *run.Run
		setAside string
	}
	// The inner query finds the key, so that no other run's detail is read.
	rows, err := collect(ctx, r, `SELECT `+store.WholeRun+`, set_aside FROM runs FINAL
		WHERE (anchor, id) IN (SELECT anchor, id FROM runs WHERE id = ?) AND (is_run OR set_aside != '')
		ORDER BY version DESC LIMIT 1`, []any{strings.ToLower(id)}, func(r *row) []any { return []any{store.Detail{Into: &r.run}, &r.setAside} })
	if err != nil {
		return nil, fmt.Errorf("read run: %w", err)
	}
	if len(rows) == 0 {
		return nil, ErrNotFound
	}
	detail := &RunDetail{Run: *rows[0].run, SetAside: rows[0].setAside}
	detail.Calls, detail.Findings = orEmpty(detail.Calls), orEmpty(detail.Findings)
	return detail, r.markMuted(ctx, detail.Findings, detail.Scope())
}

// Evidence returns those of a run's records that have the given ids and are still stored,
// each in its newest revision and in the order of ids.
func (r *Reader) Evidence(ctx context.Context, runID string, ids []string) ([]evidence.Record, error) {
	trace, ok := evidence.ParseTraceID(runID)
	if !ok {
		return nil, ErrNotFound
	}
	stored, err := (&store.Store{Conn: r.conn}).Evidence(ctx, trace)
	if err != nil {
		return nil, err
	}
	var records []evidence.Record
	for _, record := range stored {
		if !slices.Contains(ids, record.ID.String()) {
			continue
		}
		i := slices.IndexFunc(records, func(other evidence.Record) bool { return other.ID == record.ID && other.Kind == record.Kind })
		if i < 0 {
			records = append(records, record)
		} else if record.Revision > records[i].Revision {
			records[i] = record
		}
	}
	slices.SortStableFunc(records, func(a, b evidence.Record) int {
		return slices.Index(ids, a.ID.String()) - slices.Index(ids, b.ID.String())
	})
	return records, nil
}
