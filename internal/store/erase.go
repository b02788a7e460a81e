package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// ErasureLimits is told to whoever erases.
const ErasureLimits = "Backups are not touched, nor are alerts that were sent. Runs that arrive later are stored as usual."

// Erasure is what is stored of one user. The JSON names are those of the API.
type Erasure struct {
	User string `json:"user"`
	Runs uint64 `json:"runs"`
	// Records counts the spans, log records and tap records that have not expired.
	Records uint64 `json:"evidence_records"`
	Cases   uint64 `json:"cases"`

	traces, caseIDs []string
}

// Empty reports whether there is nothing to erase.
func (e *Erasure) Empty() bool { return len(e.traces) == 0 }

// PlanErasure finds every trace that any audit gave to the user, and the cases that have outlived theirs.
func (s *Store) PlanErasure(ctx context.Context, user string) (*Erasure, error) {
	e := &Erasure{User: user}
	err := s.Conn.QueryRow(ctx, `SELECT groupUniqArray(id), uniqExactIf(id, is_run) FROM (
		SELECT id, is_run FROM runs WHERE user = ? UNION ALL SELECT run_id, false FROM cases WHERE JSONExtractString(record, 'user') = ?)`,
		user, user).Scan(&e.traces, &e.Runs)
	if err == nil && !e.Empty() {
		err = s.Conn.QueryRow(ctx, `SELECT groupUniqArray(id) FROM cases WHERE run_id IN ?`, e.traces).Scan(&e.caseIDs)
	}
	if err == nil && !e.Empty() {
		err = s.Conn.QueryRow(ctx, `SELECT sum(records) FROM evidence WHERE lower(hex(trace)) IN ?`, e.traces).Scan(&e.Records)
	}
	if err != nil {
		return nil, fmt.Errorf("find the user's data: %w", err)
	}
	e.Cases = uint64(len(e.caseIDs))
	return e, nil
}

// A removal is a mutation. Each ? in it stands for some ids, but for a first that takes the patch.
type removal struct{ table, change, patch string }

var decisionRemoval = removal{table: "case_decisions", change: `UPDATE note = '' WHERE case_id IN (?)`}

// traceRemovals end with the rows by which PlanErasure finds the others, so that an erasure that was cut short can be repeated.
var traceRemovals = []removal{
	{table: "evidence", change: `DELETE WHERE lower(hex(trace)) IN (?)`},
	{table: "pieces", change: `DELETE WHERE lower(hex(trace)) IN (?)`},
	{table: "summaries", change: `DELETE WHERE lower(hex(run)) IN (?)`},
	{table: "tap_requests", change: `DELETE WHERE lower(hex(home)) IN (?) OR lower(hex(run)) IN (?)`},
	{table: "messages", change: `DELETE WHERE arrayExists(alert -> JSONExtractString(alert, 'run_id') IN (?), JSONExtractArrayRaw(body, 'notice', 'alerts'))`},
	{
		// An alert's row stays, as it keeps its subject from alerting anew.
		table: "alerts", change: `UPDATE body = JSONMergePatch(body, ?) WHERE JSONExtractString(body, 'run_id') IN (?)`,
		patch: `{"user":null,"labels":null,"task":null,"cause":null,"summary":"Its run was erased."}`,
	},
	{
		table: "cases", change: `UPDATE reference = '', task = '', record = JSONMergePatch(record, ?) WHERE run_id IN (?)`,
		patch: `{"user":null,"tags":{"labels":null},"task":null,"run_name":"","arguments":null,"arguments_hash":null,"reference":null,` +
			`"agent_handoff":null,"done":null,"failed":null,"also_unknown":null}`,
	},
	// Its groups have the runs' labels. It is made again.
	{table: "rollups", change: `DELETE WHERE true`},
	{table: "runs", change: `DELETE WHERE id IN (?)`},
}

// Erase removes what was planned, and waits until ClickHouse has deleted the files that held it.
// It reports false if some of these are still there, as when a long read holds them.
func (s *Store) Erase(ctx context.Context, e *Erasure) (offDisk bool, err error) {
	offDisk = true
	for _, r := range traceRemovals {
		defer s.recalled.forget(r.table)
	}
	// ClickHouse keeps a mutation's text, so that must hold ids and never the user.
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"mutations_sync": 2, "max_query_size": 8 << 20}))
	err = eachNode(s.nodes, func(n *node, db *sql.DB) error {
		tables := []string{n.local(decisionRemoval.table)}
		err := n.remove(ctx, db, decisionRemoval, e.caseIDs)
		for i := 0; i < len(traceRemovals) && err == nil; i++ {
			tables, err = append(tables, n.local(traceRemovals[i].table)), n.remove(ctx, db, traceRemovals[i], e.traces)
		}
		if err != nil {
			return err
		}
		gone, err := dropReplacedParts(ctx, db, tables)
		offDisk = offDisk && gone
		return err
	})
	return offDisk, err
}

func (n *node) remove(ctx context.Context, db *sql.DB, r removal, ids []string) error {
	const idsPerMutation = 100_000
	for some := range slices.Chunk(ids, idsPerMutation) {
		args := slices.Repeat([]any{some}, strings.Count(r.change, "?"))
		if r.patch != "" {
			args[0] = r.patch
		}
		if _, err := db.ExecContext(ctx, "ALTER TABLE "+n.local(r.table)+" "+r.change, args...); err != nil {
			return fmt.Errorf("erase from %s: %w", r.table, err)
		}
	}
	return nil
}

// dropReplacedParts hurries ClickHouse, which otherwise keeps a part for eight minutes after it has been replaced.
func dropReplacedParts(ctx context.Context, db *sql.DB, tables []string) (gone bool, err error) {
	const patience, pollGap = 90 * time.Second, 200 * time.Millisecond
	alterEach := func(ctx context.Context, change string) {
		for _, table := range tables {
			_, failed := db.ExecContext(ctx, "ALTER TABLE "+table+" "+change)
			err = errors.Join(err, failed)
		}
	}
	// A part that a merge replaces from now on holds nothing of the user's.
	began := time.Now().Unix() + 1
	alterEach(ctx, "MODIFY SETTING old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_delay_period_random_add = 0")
	defer alterEach(context.WithoutCancel(ctx), "RESET SETTING old_parts_lifetime, cleanup_delay_period, max_cleanup_delay_period, cleanup_delay_period_random_add")
	for deadline := time.Now().Add(patience); err == nil && !gone && time.Now().Before(deadline); time.Sleep(pollGap) {
		for _, table := range tables {
			// This wakes the table's cleaner, which may sleep for minutes. Without the right to, the wait is only longer.
			_, _ = db.ExecContext(ctx, "SYSTEM START CLEANUP "+table)
		}
		err = db.QueryRowContext(ctx, `SELECT toBool(count() = 0) FROM system.parts
			WHERE database = currentDatabase() AND table IN (?) AND NOT active AND modification_time <= toDateTime(?) AND _state != ''`, tables, began).Scan(&gone)
	}
	return gone, err
}
