package store

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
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

// IsUnavailable reports whether an error tells of the database's state, and not of what it was asked.
func IsUnavailable(err error) bool {
	if refusal, ok := errors.AsType[*clickhouse.Exception](err); ok {
		return slices.Contains(unavailable, proto.Error(refusal.Code))
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF) || errors.Is(err, clickhouse.ErrAcquireConnTimeout)
}

var unavailable = []proto.Error{
	proto.ErrNotEnoughSpace, proto.ErrTooManyParts, proto.ErrTooManySimultaneousQueries, proto.ErrTableIsReadOnly, proto.ErrKeeperException,
	proto.ErrNetworkError, proto.ErrSocketTimeout, proto.ErrAllConnectionTriesFailed, proto.ErrUnknownStatusOfInsert, proto.ErrUnknownTable,
}

// AuditLag is how long the oldest live evidence has waited for its audit.
func (s *Store) AuditLag(ctx context.Context) (time.Duration, error) {
	var oldest *time.Time
	err := s.Conn.QueryRow(ctx, `SELECT minOrNull(arrived) FROM touches FINAL WHERE step < ? AND cause = ?`, doneStep, uint8(Live)).Scan(&oldest)
	if err != nil || oldest == nil {
		return 0, err
	}
	return max(time.Since(*oldest), 0), nil
}
