package store

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
)

// summaryDays is how long summaries are kept at least, since a task may rest that long.
const summaryDays = 30

// MostDays bounds a retention. ClickHouse's DateTime ends in 2106, and a later expiry would wrap around into the past.
const MostDays = 3650

// Retention is how many days after their arrival evidence and runs expire. Zero is not set.
type Retention struct {
	EvidenceDays int `json:"evidence_days"`
	RunDays      int `json:"run_days"`
}

var expiry = regexp.MustCompile(`TTL arrived \+ toIntervalDay\((\d+)\)`)

// Retention reads what was last set.
func (s *Store) Retention(ctx context.Context) (r Retention, err error) {
	err = eachNode(s.nodes[:1], func(n *node, db *sql.DB) (err error) {
		if r.EvidenceDays, err = n.expiryOf(ctx, db, "evidence"); err == nil {
			r.RunDays, err = n.expiryOf(ctx, db, "runs")
		}
		return err
	})
	return r, err
}

// SetRetention applies to what is stored too. Under the zero Retention nothing expires.
func (s *Store) SetRetention(ctx context.Context, r Retention) error {
	// Expiry is lazy, and a run must not outlive the pieces that lead to its key.
	const slackDays = 30
	filedDays := max(r.EvidenceDays, summaryDays)
	wanted := map[string]int{"evidence": r.EvidenceDays, "runs": r.RunDays, "pieces": r.RunDays + slackDays, "summaries": filedDays, "marks": filedDays}
	return eachNode(s.nodes, func(n *node, db *sql.DB) error {
		for table, days := range wanted {
			current, err := n.expiryOf(ctx, db, table)
			change := fmt.Sprintf("MODIFY TTL arrived + toIntervalDay(%d)", days)
			if r.EvidenceDays < 1 || r.RunDays < 1 {
				days, change = 0, "REMOVE TTL"
			}
			if err == nil && current != days {
				_, err = db.ExecContext(ctx, "ALTER TABLE "+n.local(table)+" "+change)
			}
			if err != nil {
				return fmt.Errorf("set the retention of %s: %w", table, err)
			}
		}
		return nil
	})
}

// local names the table that holds this node's rows.
func (n *node) local(table string) string {
	if n.place != nil {
		return table + localSuffix
	}
	return table
}

func (n *node) expiryOf(ctx context.Context, db *sql.DB, table string) (days int, err error) {
	var engine string
	err = db.QueryRowContext(ctx, `SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = ?`, n.local(table)).Scan(&engine)
	if parts := expiry.FindStringSubmatch(engine); parts != nil {
		return strconv.Atoi(parts[1])
	}
	return 0, err
}

// Covering lengthens a retention until nothing that is stored expires today.
func (s *Store) Covering(ctx context.Context, r Retention) (Retention, error) {
	var evidence, runs int64
	const age = `ifNull((SELECT toInt64(dateDiff('day', minOrNull(arrived), now()) + 1) FROM %s), 0)`
	err := s.Conn.QueryRow(ctx, `SELECT `+fmt.Sprintf(age, "evidence")+`, `+fmt.Sprintf(age, "runs")).Scan(&evidence, &runs)
	r.EvidenceDays = min(max(r.EvidenceDays, int(evidence)), MostDays)
	r.RunDays = min(max(r.RunDays, r.EvidenceDays, int(runs)), MostDays)
	return r, err
}

// Expiring counts the stored records of evidence, and the runs, that are past a retention.
func (s *Store) Expiring(ctx context.Context, r Retention) (records, runs uint64, err error) {
	err = s.Conn.QueryRow(ctx, `SELECT
		ifNull((SELECT sum(records) FROM evidence WHERE arrived < now() - toIntervalDay(?)), 0),
		ifNull((SELECT count() FROM runs FINAL WHERE is_run AND arrived < now() - toIntervalDay(?)), 0)`, r.EvidenceDays, r.RunDays).Scan(&records, &runs)
	return records, runs, err
}
