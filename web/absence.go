package web

import (
	"context"

	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// absence finds out why no run meets f, so that old runs never look like no data.
func (s *server) absence(ctx context.Context, f query.RunFilter) (templates.Absence, error) {
	f.Range = query.Range{}
	elsewhere, err := s.Reader.Totals(ctx, f)
	a := templates.Absence{Elsewhere: elsewhere.Tally, Filtered: f != query.RunFilter{} || scope.Apply(ctx) != scope.Scope{}}
	return a, err
}

func (s *server) totalsOrAbsence(ctx context.Context, f query.RunFilter) (t query.Totals, a templates.Absence, err error) {
	if t, err = s.Reader.Totals(ctx, f); err == nil && t.Empty() {
		a, err = s.absence(ctx, f)
	}
	return t, a, err
}
