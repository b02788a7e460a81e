package sheet

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// Only a later row may show whether 1.234 has thousands, or 02/03 its day first. A streamed
// table therefore keeps such cells, and reads them when it has ended.

// Cell is a cell without its row.
type Cell struct{ Place, Column, Text string }

func (c Cell) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, column %s: %w", c.Place, c.Column, err)
}

// Keep returns the named cell for later.
func (r *Row) Keep(name string) Cell { return Cell{r.Place, name, strings.Clone(r.Text(name))} }

// witness keeps the first row that shows how a column is spelled.
func (r *Row) witness(name, cell string, shows func(string) string) {
	if t := r.table; !t.witnessed[name] && shows(cell) != "" {
		t.Rows, t.witnessed[name] = append(t.Rows, r), true
	}
}

// DateMustWait reports whether the named cell is a date whose order depends on the file.
func (r *Row) DateMustWait(name string) bool {
	cell := r.Text(name)
	r.witness(name, cell, orderOf)
	date, _ := splitClock(cell)
	return numericDate.MatchString(date)
}

// Number reads a cell that was kept.
func (t *Table) Number(c Cell) (decimal.Decimal, error) {
	value, err := t.number(t.column(c.Column), c.Text, false)
	return value, c.failed(err)
}

// Time reads a cell that was kept.
func (t *Table) Time(c Cell) (time.Time, error) {
	at, err := t.time(t.column(c.Column), c.Text)
	return at, c.failed(err)
}

// Sum adds up cells of a streamed table.
type Sum struct {
	sure  decimal.Decimal
	doubt *doubt
}

// doubt is the cells that can be read in two ways, added up in both.
type doubt struct {
	first        Cell
	point, comma decimal.Decimal
}

// Add adds the named cell, if it is filled. A bad one fails the row.
func (s *Sum) Add(r *Row, name string) {
	cell := r.Text(name)
	if cell == "" {
		return
	}
	if strings.ContainsAny(cell, ".,") {
		r.witness(name, cell, markOf)
	}
	if !isPlain(cell) {
		if values := readings(cell); len(values) == 2 && !values[Point].Equal(values[Comma]) {
			if s.doubt == nil {
				s.doubt = &doubt{first: r.Keep(name)}
			}
			s.doubt.point, s.doubt.comma = s.doubt.point.Add(values[Point]), s.doubt.comma.Add(values[Comma])
			return
		}
	}
	if value := r.number(name, false); value != nil {
		s.AddValue(*value)
	}
}

// AddValue adds a figure that was read already.
func (s *Sum) AddValue(value decimal.Decimal) { s.sure = s.sure.Add(value) }

// Total returns what a sum is worth.
func (t *Table) Total(s *Sum) (decimal.Decimal, error) {
	if s.doubt == nil {
		return s.sure.Round(places), nil
	}
	first, err := t.Number(s.doubt.first)
	if first.Equal(readings(s.doubt.first.Text)[Comma]) {
		return s.sure.Add(s.doubt.comma).Round(places), err
	}
	return s.sure.Add(s.doubt.point).Round(places), err
}
