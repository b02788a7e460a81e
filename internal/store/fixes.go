package store

import (
	"context"

	"github.com/retrylens/retrylens/internal/release"
)

// WriteFix marks a finding fixed, or takes the mark back.
func (s *Store) WriteFix(ctx context.Context, fix release.Fix, removed bool) error {
	return s.Insert(ctx, "fixes", Column{"id", []string{fix.ID}}, Column{"removed", []bool{removed}}, Column{"definition", [][]byte{PlainJSON(fix)}})
}
