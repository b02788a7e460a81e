package run

import (
	"slices"
	"time"
)

// Span is a stretch of time.
type Span struct{ From, To time.Time }

// Covered is the length of the union of spans. It sorts them.
func Covered(spans []Span) (length time.Duration) {
	slices.SortFunc(spans, func(a, b Span) int { return a.From.Compare(b.From) })
	var until time.Time
	for _, next := range spans {
		if from := Later(next.From, until); next.To.After(from) {
			length, until = length+next.To.Sub(from), next.To
		}
	}
	return length
}

// Earlier returns the earlier of two times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
