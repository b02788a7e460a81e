package templates

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// axis maps a stretch of time to fractions of a picture's width.
type axis struct {
	start  time.Time
	length time.Duration
}

func newAxis(start, end time.Time) axis { return axis{start, max(end.Sub(start), time.Microsecond)} }

// at stays within the picture, whatever a skewed clock says.
func (a axis) at(t time.Time) float64 {
	return max(0, min(1, float64(t.Sub(a.start))/float64(a.length)))
}

// extent is a stretch of an axis.
type extent struct {
	from, to float64
}

func (e extent) middle() float64 { return (e.from + e.to) / 2 }
func (e extent) width() float64  { return e.to - e.from }

// finest is the least width drawn, so that an attempt of a millisecond can be seen and hit.
const finest = 0.003

// place gives each attempt its extent. Untimed attempts share their common bounds evenly.
func (a axis) place(attempts []run.Attempt) []extent {
	extents := make([]extent, len(attempts))
	for first := 0; first < len(attempts); {
		bounds, next := &attempts[first], first+1
		for next < len(attempts) && (bounds.Untimed || attempts[next].Untimed) &&
			attempts[next].Start.Equal(bounds.Start) && attempts[next].End.Equal(bounds.End) {
			next++
		}
		from := a.at(bounds.Start)
		share := (a.at(bounds.End) - from) / float64(next-first)
		width := max(choose(next-first > 1, share*0.92, share), finest)
		for i := first; i < next; i++ {
			left := max(0, min(from+share*float64(i-first), 1-width))
			extents[i] = extent{left, left + width}
		}
		first = next
	}
	return extents
}

// drawn lists the attempts worth drawing: it leaves out one that would lie on its like.
// That bounds the picture of a call with thousands of attempts.
func drawn(call *run.Call, extents []extent) []int {
	var indexes []int
	for i := range extents {
		if len(indexes) > 0 {
			last := indexes[len(indexes)-1]
			if extents[i].to-extents[last].to < finest/3 && attemptTone(call, i) == attemptTone(call, last) {
				continue
			}
		}
		indexes = append(indexes, i)
	}
	return indexes
}

// try is the attempts from first up to next, which one try of a layer made.
type try struct {
	first, next int
}

// split divides t among the tries that the layer at depth made within it.
// Below the last layer, each attempt is a try.
func (t try) split(call *run.Call, depth int) []try {
	number := func(i int) int {
		if path := call.Attempts[i].Path; depth < len(call.Layers)-1 && depth < len(path) {
			return path[depth]
		}
		return -i
	}
	var tries []try
	for i := t.first; i < t.next; i++ {
		if i == t.first || number(i) != number(i-1) {
			tries = append(tries, try{first: i})
		}
		tries[len(tries)-1].next = i + 1
	}
	return tries
}

func (t try) extent(extents []extent) extent {
	whole := extents[t.first]
	for _, e := range extents[t.first:t.next] {
		whole = extent{min(whole.from, e.from), max(whole.to, e.to)}
	}
	return whole
}

// fan is how one layer turned the tries above it into more, as SVG paths in a box of 1000 by 100.
type fan struct {
	run.Layer
	// Firsts and Repeats curve from each try above to those it became. Tries underlines the latter.
	Firsts, Repeats, Tries string
}

func fans(call *run.Call, extents []extent) []fan {
	result := make([]fan, len(call.Layers))
	above := []try{{0, len(call.Attempts)}}
	for depth, layer := range call.Layers {
		var firsts, repeats, underlines []string
		var below []try
		for _, parent := range above {
			top := 1000 * parent.extent(extents).middle()
			for i, child := range parent.split(call, depth) {
				e := child.extent(extents)
				curves := choose(i == 0, &firsts, &repeats)
				*curves = append(*curves, fmt.Sprintf("M%.0[1]f 0C%.0[1]f 60 %.0[2]f 30 %.0[2]f 100", top, 1000*e.middle()))
				if depth < len(call.Layers)-1 {
					underlines = append(underlines, fmt.Sprintf("M%.0f 100H%.0f", 1000*e.from, 1000*e.to))
				}
				below = append(below, child)
			}
		}
		result[depth], above = fan{layer, joinPaths(firsts), joinPaths(repeats), joinPaths(underlines)}, below
	}
	return result
}

func joinPaths(paths []string) string { return strings.Join(slices.Compact(paths), "") }
