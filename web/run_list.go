package web

import (
	"context"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) listRuns(c echo.Context) error {
	f, paging, err := s.runQuery(c)
	if err != nil {
		return err
	}
	var d templates.RunsData
	err = together(c,
		func(ctx context.Context) (err error) { d.List, err = s.runList(ctx, f, paging); return err },
		func(ctx context.Context) (err error) {
			d.Totals, d.Absence, err = s.totalsOrAbsence(ctx, f)
			return err
		},
		func(ctx context.Context) (err error) { d.Names, err = s.Reader.Names(ctx, f.Range); return err })
	if err != nil {
		return err
	}
	return render(c, templates.Runs(d))
}

func (s *server) runList(ctx context.Context, f query.RunFilter, p query.Paging) (list templates.RunList, err error) {
	list.RunList, err = s.Reader.Runs(ctx, f, p)
	return list, err
}
