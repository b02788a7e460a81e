package query

import (
	"fmt"
	"iter"
	"time"
)

// A wallClock counts seconds as a zone's clock shows them, so that each of its days has 86,400.
// With no zone it is UTC's.
type wallClock struct{ zone *time.Location }

func (c wallClock) at(instant int64) time.Time {
	if c.zone == nil {
		return time.Unix(instant, 0).UTC()
	}
	return time.Unix(instant, 0).In(c.zone)
}

func (c wallClock) reading(instant int64) int64 {
	_, offset := c.at(instant).Zone()
	return instant + int64(offset)
}

// offsets yields each offset from an instant on, and when it ends, until one outlasts last.
func (c wallClock) offsets(from, last int64) iter.Seq2[int64, int64] {
	return func(yield func(offset, until int64) bool) {
		for from <= last {
			_, end := c.at(from).ZoneBounds()
			until := end.Unix()
			if end.IsZero() {
				until = last + 1
			} else if until <= from { // as Go answers on the last day of a leap year
				until = from + daySeconds
			}
			if !yield(c.reading(from)-from, until) {
				return
			}
			from = until
		}
	}
}

// reaches is the first instant at which the clock shows a reading, or jumps over it.
func (c wallClock) reaches(reading int64) time.Time {
	from := reading - daySeconds
	for offset, until := range c.offsets(from, reading+daySeconds) {
		if from = max(from, reading-offset); from < until {
			break
		}
		from = until
	}
	return time.Unix(from, 0).UTC()
}

// offsetSQL is SQL for the offset at an instant within r. It does not rest on ClickHouse's own zone files.
func (c wallClock) offsetSQL(instant string, r Range) string {
	choices, current := "", c.reading(r.From.Unix())-r.From.Unix()
	var since int64
	for offset, until := range c.offsets(r.From.Unix(), r.To.Unix()) {
		if offset != current {
			choices += fmt.Sprintf("%s < %d, %d, ", instant, since, current)
		}
		current, since = offset, until
	}
	if choices == "" {
		return fmt.Sprint(current)
	}
	return fmt.Sprintf("multiIf(%s%d)", choices, current)
}

// DayBefore is the day before that of t, on the clock of t's zone.
func DayBefore(t time.Time) Range {
	clock := wallClock{t.Location()}
	midnight := floorTo(clock.reading(t.Unix()), daySeconds)
	return Range{From: clock.reaches(midnight - daySeconds), To: clock.reaches(midnight)}
}

func floorTo(n, step int64) int64 { return n - (n%step+step)%step }
