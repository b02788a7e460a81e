package store

import (
	"context"
	"fmt"
	"strings"
)

// SetRetention makes evidence and runs expire so many days after their arrival.
func (s *Store) SetRetention(ctx context.Context, evidenceDays, runDays int) error {
	// Expiry is lazy, and a run must not outlive the pieces that lead to its key.
	const slackDays = 30
	for table, days := range map[string]int{"evidence": evidenceDays, "runs": runDays, "pieces": runDays + slackDays} {
		if err := s.setTTL(ctx, table, fmt.Sprintf("TTL arrived + toIntervalDay(%d)", days)); err != nil {
			return fmt.Errorf("set the retention of %s: %w", table, err)
		}
	}
	return nil
}

func (s *Store) setTTL(ctx context.Context, table, ttl string) error {
	var engine string
	err := s.Conn.QueryRow(ctx,
		`SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND name = ?`, table).Scan(&engine)
	if err != nil || strings.Contains(engine, ttl) {
		return err
	}
	return s.Conn.Exec(ctx, "ALTER TABLE "+table+" MODIFY "+ttl)
}
