package store

import (
	"context"
	"fmt"
)

// Revision is the state of the settings that audits depend on.
type Revision struct {
	// Number grows with every change, also with a change back.
	Number uint32
	// Config is the newest config, and ServeConfig the newest that serve was started with.
	Config, ServeConfig string
}

// Revision reads the current revision.
func (s *Store) Revision(ctx context.Context) (r Revision, err error) {
	err = s.Conn.QueryRow(ctx, `SELECT toUInt32(count()),
		ifNull(argMax(config, at), ''), ifNull(argMaxIf(config, at, by_serve), '') FROM revisions`).
		Scan(&r.Number, &r.Config, &r.ServeConfig)
	if err != nil {
		return r, fmt.Errorf("read the settings revision: %w", err)
	}
	return r, nil
}

// RevisionNumber is that of Revision, at half the cost.
func (s *Store) RevisionNumber(ctx context.Context) (uint32, error) {
	var number uint64
	err := s.Conn.QueryRow(ctx, `SELECT count() FROM revisions`).Scan(&number)
	return uint32(number), err
}

// Revise starts a new revision with the same config. Call it after changing anything else
// that audits depend on.
func (s *Store) Revise(ctx context.Context) error {
	return s.Insert(ctx, "revisions", Column{"by_serve", []bool{false}})
}

// ReviseConfig starts a new revision with this config.
func (s *Store) ReviseConfig(ctx context.Context, config string, byServe bool) error {
	return s.Insert(ctx, "revisions", Column{"config", []string{config}}, Column{"by_serve", []bool{byServe}})
}
