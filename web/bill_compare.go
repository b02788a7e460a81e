package web

import (
	"cmp"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/templates"
)

// loadComparison sets the picked range, by default yesterday, against the range from before_from
// to before_to, by default the equally long one before it.
func (s *server) loadComparison(c echo.Context) (*query.Comparison, error) {
	if err := pickDays(c, true); err != nil {
		return nil, err
	}
	v := view(c)
	if !pickedRange(c) {
		v.Preset, v.Range = "", query.Range(bill.DayOf(v.Now.Add(-bill.Day)))
	}
	after := v.Range
	if after.To.IsZero() {
		after.To = v.Now
	}
	if after.From.IsZero() || !after.From.Before(after.To) {
		return nil, failf(http.StatusBadRequest, "A comparison needs a period with a start and a length. Pick one, such as the last 7 days.")
	}
	before, err := earlierPeriod(c, after)
	if err != nil {
		return nil, err
	}
	return s.Reader.Compare(c.Request().Context(), before, after, "")
}

func earlierPeriod(c echo.Context, after query.Range) (query.Range, error) {
	before, given, err := readDays(c, "before_first_day", "before_last_day")
	if err != nil {
		return before, err
	}
	for name, end := range map[string]*time.Time{"before_from": &before.From, "before_to": &before.To} {
		if text := c.QueryParam(name); text != "" && !given {
			var ok bool
			if *end, ok = parseTime(text, view(c).Zone, isAPI(c)); !ok {
				return before, failf(http.StatusBadRequest, "%s: %q is not an RFC 3339 time such as 2026-01-31T09:00:00Z.", name, text)
			}
		}
	}
	if !isAPI(c) {
		before = inUTCDates(before, view(c).Zone, true)
		carry(c, "before_from", "before_to", before)
	}
	switch length := after.To.Sub(after.From); {
	case before.From.IsZero():
		before.To = cmp.Or(before.To, after.From)
		before.From = before.To.Add(-length)
	case before.To.IsZero():
		before.To = before.From.Add(length)
	}
	if !before.From.Before(before.To) {
		return before, failf(http.StatusBadRequest, "before_from is not earlier than before_to.")
	}
	return before, nil
}

func (s *server) showComparison(c echo.Context) error {
	comparison, err := s.loadComparison(c)
	if err != nil {
		return err
	}
	if isAPI(c) {
		return c.JSON(http.StatusOK, comparison)
	}
	return render(c, templates.Comparison(comparison))
}
