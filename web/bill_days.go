package web

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/query"
)

// asUTCDate moves a time that a person picked to the same date and time in UTC, where every bill
// counts its days: November in Berlin would otherwise begin on 31 October. Midnight UTC stays.
func asUTCDate(t time.Time, zone *time.Location) time.Time {
	if t.IsZero() || t.Equal(bill.DayOf(t).From) {
		return t
	}
	if zone != time.UTC {
		t = t.In(zone)
	}
	_, offset := t.Zone()
	return t.Add(time.Duration(offset) * time.Second).UTC()
}

// readDays reads a form's first and last day, both included, and reports whether either was given.
func readDays(c echo.Context, first, last string) (days query.Range, given bool, err error) {
	for name, end := range map[string]*time.Time{first: &days.From, last: &days.To} {
		text := c.QueryParam(name)
		if view(c).Query.Del(name); text == "" {
			continue
		}
		if *end, err = time.Parse(time.DateOnly, text); err != nil {
			return days, false, failf(http.StatusBadRequest, "%s: %q is not a day such as 2026-01-31.", name, text)
		}
		given = true
	}
	if !days.To.IsZero() {
		if days.To = days.To.Add(bill.Day); !days.From.Before(days.To) {
			return days, false, failf(http.StatusBadRequest, "The first day is later than the last.")
		}
	}
	return days, given, nil
}

// carry makes the page's links name a range under the given parameters.
func carry(c echo.Context, from, to string, r query.Range) {
	for name, end := range map[string]time.Time{from: r.From, to: r.To} {
		if view(c).Query.Del(name); !end.IsZero() {
			view(c).Query.Set(name, end.UTC().Format(time.RFC3339Nano))
		}
	}
}

// pickDays applies the day picker of the bill pages, and keeps the dates of a range that was picked
// in another zone. With onlyMidnights it leaves a range of hours as it is.
func pickDays(c echo.Context, onlyMidnights bool) error {
	if isAPI(c) {
		return nil
	}
	v := view(c)
	days, given, err := readDays(c, "first_day", "last_day")
	if err != nil || !given && v.Preset != "" && v.Range.To.IsZero() {
		return err
	}
	if !given {
		days = inUTCDates(v.Range, v.Zone, onlyMidnights)
	}
	v.Preset, v.Range = "", days
	v.Query.Del("range")
	carry(c, "from", "to", days)
	return nil
}

func inUTCDates(r query.Range, zone *time.Location, onlyMidnights bool) query.Range {
	moved := query.Range{From: asUTCDate(r.From, zone), To: asUTCDate(r.To, zone)}
	days := query.Range{From: bill.DayOf(moved.From).From}
	if !moved.To.IsZero() {
		days.To = bill.DayOf(moved.To.Add(-1)).To
	}
	if r.From.Before(r.To) && !days.From.Before(days.To) { // a few hours from midnight UTC, seen from the west
		days.To = days.From.Add(bill.Day)
	}
	// People end a day at 23:59 as well as at the next midnight.
	if onlyMidnights && (!days.From.Equal(moved.From) || days.To.Sub(moved.To) > time.Minute) {
		return r
	}
	return days
}
