package export

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

// span is the day on which a row begins, and the end of the last day that it reaches into.
type span struct{ day, until time.Time }

func (s span) isLong() bool { return s.until.Sub(s.day) > bill.Day }

// when is the time of some rows. It is read from its cells at the end if the order of a date must wait.
type when struct {
	span
	from, to sheet.Cell
}

// when returns nil for a row without a date.
func (c *cloudBill) when(row *sheet.Row) (*when, error) {
	from, to := row.First(c.from...), row.First(c.to...)
	if from == "" {
		return nil, nil
	}
	text := [2]string{row.Text(from), row.Text(to)}
	if known := c.dates[text]; known != nil {
		return known, nil
	}
	w := &when{from: row.Keep(from), to: row.Keep(to)}
	for _, other := range c.otherDates {
		row.DateMustWait(other)
	}
	if fromWaits, toWaits := row.DateMustWait(from), row.DateMustWait(to); !fromWaits && !toWaits {
		if err := c.settle(w); err != nil {
			return nil, err
		}
		// The hours of a day share one, and so add up.
		if c.days[w.span] == nil {
			c.days[w.span] = w
		}
		w = c.days[w.span]
	}
	if len(c.dates) == mostRemembered {
		clear(c.dates)
	}
	c.dates[[2]string{strings.Clone(text[0]), strings.Clone(text[1])}] = w
	return w, nil
}

func (c *cloudBill) settle(w *when) error {
	from, err := c.table.Time(w.from)
	if err != nil {
		return err
	}
	w.span = span{bill.DayOf(from).From, bill.DayOf(from).To}
	if w.to.Text == "" {
		return nil
	}
	to, err := c.table.Time(w.to)
	if c.zone != "" {
		to = to.Add(bill.Day) // the console's last day is included
	}
	// A day of another zone reaches into two of UTC's, and still counts as one.
	if to.Sub(from) > bill.Day+time.Hour {
		w.until = bill.DayOf(to.Add(-1)).To
	}
	return err
}

// settleDates reads the dates that had to wait.
func (c *cloudBill) settleDates(d *draft) error {
	for _, sum := range c.inOrder {
		if sum.when == nil || !sum.when.day.IsZero() {
			continue
		}
		err := c.settle(sum.when)
		if errors.Is(err, sheet.ErrDates) && c.order != "" {
			c.table.Options.Dates = c.order
			d.remark("No date shows whether the day or the month comes first. They were read %s, as such an export is written.", c.order)
			err = c.settle(sum.when)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isByMonth finds a bill that gives only the day on which each month begins. Cost Explorer starts
// with the first day that was asked for, and is by month unless told otherwise.
func (c *cloudBill) isByMonth() bool {
	var days []time.Time
	for _, sum := range c.inOrder {
		if sum.when != nil && sum.when.to.Text != "" {
			return false
		} else if sum.when != nil {
			days = append(days, sum.when.day)
		}
	}
	slices.SortFunc(days, time.Time.Compare)
	days = slices.Compact(days)
	if c.across && len(days) > 1 && days[1].Sub(days[0]) > bill.Day {
		days = days[1:]
	}
	return (len(days) > 1 || c.across) && !slices.ContainsFunc(days, func(day time.Time) bool { return day.Day() != 1 })
}
