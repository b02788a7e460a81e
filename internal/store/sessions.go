package store

import "context"

// SignOut ends a session on every replica.
func (s *Store) SignOut(ctx context.Context, session string) error {
	return s.Insert(ctx, "sign_outs", Column{"session", []string{session}})
}

// SignedOut reports whether a session was ended.
func (s *Store) SignedOut(ctx context.Context, session string) (bool, error) {
	var rows uint64
	err := s.Conn.QueryRow(ctx, `SELECT count() FROM sign_outs WHERE session = ?`, session).Scan(&rows)
	return rows > 0, err
}
