package web

import (
	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"github.com/retrylens/retrylens/templates"
)

func (s *server) listRuns(c echo.Context) error {
	f, paging, err := runQuery(c)
	if err != nil {
		return err
	}
	var data templates.RunsData
	group, ctx := errgroup.WithContext(c.Request().Context())
	group.Go(func() (err error) {
		data.List, err = s.Reader.Runs(ctx, f, paging)
		return err
	})
	group.Go(func() (err error) {
		if data.Totals, err = s.Reader.Totals(ctx, f); err == nil && data.Totals.Empty() {
			data.Absence, err = s.absence(ctx, f)
		}
		return err
	})
	group.Go(func() (err error) {
		data.Names, err = s.Reader.Names(ctx, f.Range)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return render(c, templates.Runs(data))
}
