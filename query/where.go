package query

import (
	"math"
	"strings"
	"time"
)

// Range is a half-open span of time. A zero end is open, so the zero Range is all time.
type Range struct {
	From, To time.Time
}

// where gathers conditions with their positional arguments. Users' text goes only in arguments.
type where struct {
	conditions []string
	args       []any
}

func (w *where) add(condition string, args ...any) {
	w.conditions = append(w.conditions, "("+condition+")")
	w.args = append(w.args, args...)
}

// addIfSet adds a condition on one argument, unless that is empty.
func (w *where) addIfSet(condition, value string) {
	if value != "" {
		w.add(condition, value)
	}
}

// within keeps the rows whose DateTime64 column lies in r. The driver would bind a
// time.Time to the second, so the bounds travel as nanoseconds.
func (w *where) within(column string, r Range) {
	if !r.From.IsZero() {
		w.add(column+" >= fromUnixTimestamp64Nano(toInt64(?))", nanos(r.From))
	}
	if !r.To.IsZero() {
		w.add(column+" < fromUnixTimestamp64Nano(toInt64(?))", nanos(r.To))
	}
}

// String is the WHERE clause, with a space on either side.
func (w *where) String() string {
	if len(w.conditions) == 0 {
		return " "
	}
	return " WHERE " + strings.Join(w.conditions, " AND ") + " "
}

// nanos is UnixNano, clamped where that would wrap around.
func nanos(t time.Time) int64 {
	if t.Before(time.Unix(0, 0)) {
		return 0
	}
	if t.After(time.Unix(0, math.MaxInt64)) {
		return math.MaxInt64
	}
	return t.UnixNano()
}
