package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	clockPart   = regexp.MustCompile(`(?i)(?:t|,? )(\d{1,2}:\d\d.*)$`)
	numericDate = regexp.MustCompile(`^(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d\d)$`)

	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2. Jan 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Monday, January 2, 2006", "Monday, 2 January 2006", "2006年1月2日",
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07"}

	clockWords = strings.NewReplacer(" ", "", "UTC", "", "GMT", "")

	spreadsheetEpoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
)

// No model was billed before the first of these years.
const firstYear, lastYear = 2015, 2100

// Time reads a date or an instant. One without a zone is in UTC. Its error is not kept for Err,
// as a row can have another column to try.
func (r *Row) Time(name string) (time.Time, error) {
	return r.table.Time(Cell{r.Place, name, r.Text(name)})
}

func (t *Table) time(column int, cell string) (time.Time, error) {
	at, err := t.parseTime(column, cell)
	switch {
	case cell == "":
		return time.Time{}, errors.New("the date is missing")
	case err == nil && (at.Year() < firstYear || at.Year() > lastYear):
		return time.Time{}, fmt.Errorf("%q is not a date between %d and %d", cell, firstYear, lastYear)
	}
	return at.UTC(), err
}

func (t *Table) parseTime(column int, cell string) (time.Time, error) {
	if at, ok := numericTime(cell); ok {
		return at, nil
	}
	date, clock := splitClock(cell)
	if m := numericDate.FindStringSubmatch(date); m != nil {
		order := cmp.Or(t.Options.Dates, t.agreed(t.orders, column, orderOf))
		if order == "" {
			order = t.agreed(t.orders, -1, orderOf)
		}
		day, month, year := m[1], m[3], m[4]
		if order == "" && strings.TrimLeft(day, "0") != strings.TrimLeft(month, "0") {
			return time.Time{}, fmt.Errorf("%q can have the day or the month first: %w", cell, ErrDates)
		}
		if order == MonthFirst {
			day, month = month, day
		}
		date = "20"[:4-len(year)] + year + "-" + month + "-" + day
	}
	for _, layout := range dateLayouts {
		day, err := time.Parse(layout, date)
		if err != nil {
			continue
		}
		if since, ok := sinceMidnight(clock); ok {
			return day.Add(since), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date: write it as 2026-01-31 or 2026-01-31 14:00", cell)
}

func splitClock(cell string) (date, clock string) {
	if m := clockPart.FindStringSubmatchIndex(cell); m != nil {
		return cell[:m[0]], cell[m[2]:]
	}
	return cell, ""
}

// orderOf returns the order of a date that only one fits. Nobody puts the month first with dots.
func orderOf(cell string) string {
	date, _ := splitClock(cell)
	m := numericDate.FindStringSubmatch(date)
	if m == nil {
		return ""
	}
	first, _ := strconv.Atoi(m[1])
	second, _ := strconv.Atoi(m[3])
	switch {
	case second > 12:
		return MonthFirst
	case first > 12 || m[2] == ".":
		return DayFirst
	}
	return ""
}

// sinceMidnight returns the time from midnight UTC, which a zone can make negative.
func sinceMidnight(clock string) (time.Duration, bool) {
	if clock == "" {
		return 0, true
	}
	clock = clockWords.Replace(strings.ToUpper(clock))
	for _, layout := range clockLayouts {
		for _, zone := range zoneLayouts {
			if t, err := time.Parse(layout+zone, clock); err == nil {
				return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), true
			}
		}
	}
	return 0, false
}

// numericTime reads Unix seconds or milliseconds, or a spreadsheet's count of days. Their
// ranges do not meet, so at most one reading of a cell is a time.
func numericTime(cell string) (time.Time, bool) {
	if strings.Contains(cell, ":") {
		return time.Time{}, false
	}
	for _, value := range readings(cell) {
		switch n := value.InexactFloat64(); {
		case n > 4e4 && n < 8e4:
			return spreadsheetEpoch.Add(time.Duration(math.Round(n*86400)) * time.Second), true
		case n > 1e9 && n < 5e9:
			return time.UnixMilli(int64(n * 1000)), true
		case n > 1e12 && n < 5e12:
			return time.UnixMilli(int64(n)), true
		}
	}
	return time.Time{}, false
}
