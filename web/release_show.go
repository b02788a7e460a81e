package web

import (
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

func (s *server) listReleases(c echo.Context) error {
	var d templates.ReleasesData
	err := together(c,
		func(ctx context.Context) (err error) { d.Releases, err = s.Reader.Releases(ctx); return err },
		func(ctx context.Context) (err error) { d.Fixes, err = s.Reader.Fixes(ctx); return err })
	if err != nil {
		return err
	}
	return render(c, templates.Releases(d))
}

func (s *server) apiReleases(c echo.Context) error {
	releases, err := s.Reader.Releases(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, map[string]any{"releases": releases})
}

// readSide reads a version from the parameter side, and a period from side_from and side_to.
func readSide(c echo.Context, side string) (s release.Selection, err error) {
	if err := readFilters(c, map[string]*string{side: &s.Version}); err != nil {
		return s, err
	}
	if isAPI(c) {
		s.From, s.To = timeRange(c).From, timeRange(c).To
	}
	dated := false
	for name, end := range map[string]*time.Time{side + "_from": &s.From, side + "_to": &s.To} {
		if text := c.QueryParam(name); text != "" {
			if *end, dated = parseTime(text, view(c).Zone, isAPI(c)); !dated {
				return s, failf(http.StatusBadRequest, "%s: %q is not an RFC 3339 time such as 2026-01-31T09:00:00Z.", name, text)
			}
		}
	}
	switch {
	case s.Version == "" && !dated:
		return s, failf(http.StatusBadRequest, "%[1]s: name a version, or a period with %[1]s_from and %[1]s_to.", side)
	case !s.To.IsZero() && s.To.Before(s.From):
		return s, failf(http.StatusBadRequest, "%[1]s_from is later than %[1]s_to.", side)
	case s.Version != "" && view(c).Scope.Service == "":
		return s, failf(http.StatusBadRequest, "service: name the service whose versions to compare.")
	}
	return s, nil
}

func (s *server) loadReleaseComparison(c echo.Context) (compared release.Comparison, err error) {
	var pair query.ReleasePair
	if pair.A, err = readSide(c, "a"); err != nil {
		return compared, err
	}
	if pair.B, err = readSide(c, "b"); err != nil {
		return compared, err
	}
	return s.Reader.CompareReleases(c.Request().Context(), pair)
}

func (s *server) compareReleases(c echo.Context) error {
	// Versions belong to a service, and the scope picker can take that away.
	if query := view(c).Query; c.Request().URL.RawQuery == "" || query.Get("a")+query.Get("b") != "" && view(c).Scope.Service == "" {
		return c.Redirect(http.StatusSeeOther, templates.Link(c.Request().Context(), "/releases"))
	}
	var d templates.ReleaseComparisonData
	var err error
	if d.Comparison, err = s.loadReleaseComparison(c); err != nil {
		return err
	}
	if d.Releases, err = s.Reader.Releases(c.Request().Context()); err != nil {
		return err
	}
	return render(c, templates.ReleaseComparison(d))
}

func (s *server) apiCompareReleases(c echo.Context) error {
	compared, err := s.loadReleaseComparison(c)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, compared)
}
