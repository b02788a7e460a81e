package store

import (
	"context"
	"time"
)

// Ping reports whether ClickHouse answers: on a cluster, every shard of it.
func (s *Store) Ping(ctx context.Context) error {
	if s.nodes[0].place == nil {
		return s.Conn.Ping(ctx)
	}
	var rows uint64
	return s.Conn.QueryRow(ctx, `SELECT count() FROM replicas`).Scan(&rows)
}

// Probe makes a write that means nothing, since a ClickHouse with a full disk still answers a ping.
func (s *Store) Probe(ctx context.Context) error { return s.FinishTouches(ctx, []Touch{{}}) }

// AuditLag is how long the oldest live evidence has waited for an audit that is due.
func (s *Store) AuditLag(ctx context.Context) (time.Duration, error) {
	var oldest *time.Time
	err := s.Conn.QueryRow(ctx, `SELECT minOrNull(due) FROM touches FINAL WHERE step < ? AND cause = ?`, doneStep, uint8(Live)).Scan(&oldest)
	if err != nil || oldest == nil {
		return 0, err
	}
	return max(time.Since(*oldest), 0), nil
}
