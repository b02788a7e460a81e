package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// summaryDays is how long summaries are kept at least, since a task may rest that long.
const summaryDays = 30

// SetRetention makes evidence and runs expire so many days after their arrival.
func (s *Store) SetRetention(ctx context.Context, evidenceDays, runDays int) error {
	// Expiry is lazy, and a run must not outlive the pieces that lead to its key.
	const slackDays = 30
	return eachNode(s.nodes, func(n *node, db *sql.DB) error {
		for table, days := range map[string]int{"evidence": evidenceDays, "runs": runDays, "pieces": runDays + slackDays, "summaries": max(evidenceDays, summaryDays)} {
			if n.place != nil {
				table += localSuffix
			}
			if err := setTTL(ctx, db, table, fmt.Sprintf("TTL arrived + toIntervalDay(%d)", days)); err != nil {
				return fmt.Errorf("set the retention of %s: %w", table, err)
			}
		}
		return nil
	})
}

func setTTL(ctx context.Context, db *sql.DB, table, ttl string) error {
	var engine string
	err := db.QueryRowContext(ctx,
		`SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = ?`, table).Scan(&engine)
	if err != nil || strings.Contains(engine, ttl) {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s MODIFY %s", table, ttl))
	return err
}
