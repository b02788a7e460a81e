package audit

import (
	"cmp"
	"slices"
	"sort"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
)

// maxAncestors bounds a walk up the trace, which a loop written as recursion makes as deep as it is long.
const maxAncestors = 64

// A setback is a failure of the code around a model: of a parser, a step, an agent or a job.
type setback struct {
	node *node
	at   int64
	text string
	// scope is the span whose work the failure ended, and nil if the failure only stands beside that work.
	scope *node
}

// findSetbacks lists, by time, the failed spans that are no calls, the exceptions that spans caught,
// and the logged ones that refuse an answer.
func (t *trace) findSetbacks() {
	for _, n := range t.nodes {
		switch {
		case n.Role != dialect.Other:
		case n.record.Kind == evidence.Log:
			if text := exceptionIn(n.record.Attrs); failure.Refusal(text) != nil {
				t.setbacks = append(t.setbacks, setback{node: n, at: n.Start, text: text})
			}
		case n.failed():
			t.setbacks = append(t.setbacks, setback{node: n, at: n.end, text: errorText(n.Error)})
			fallthrough
		case len(n.record.Events) > 0 && !dialect.Pauses(n.record):
			for _, event := range n.record.Events {
				if event.Name == "exception" {
					t.setbacks = append(t.setbacks, setback{node: n, at: event.Time, text: exceptionIn(event.Attrs)})
				}
			}
		}
	}
	slices.SortStableFunc(t.setbacks, func(a, b setback) int { return cmp.Compare(a.at, b.at) })
}

func exceptionIn(attrs evidence.Attrs) string {
	return errorText(dialect.Error{Type: attrs.Get("exception.type"), Message: attrs.Get("exception.message")})
}

func (n *node) failed() bool { return n.Error.Failed && !dialect.Pauses(n.record) }

// failedAround returns the failure of the outermost span above u that was over by a time.
// Its text is that of the innermost, which is nearest to the cause.
func failedAround(u *unit, by int64) (found setback, ok bool) {
	for n, level := u.leaf.parent, 0; n != nil && n.Role != dialect.Tool && level < maxAncestors; n, level = n.parent, level+1 {
		if n.end-slack <= by && n.failed() {
			if !ok {
				found, ok = setback{node: n, text: errorText(n.Error)}, true
			}
			found.at, found.scope = n.end, n
		}
	}
	return found, ok
}

// failedAfter returns a failure that came after u, in the code that called it, and before next.
func (t *trace) failedAfter(u, next *unit) (setback, bool) {
	from := sort.Search(len(t.setbacks), func(i int) bool { return t.setbacks[i].at >= u.end-slack })
	for _, s := range t.setbacks[from:min(len(t.setbacks), from+recentCalls)] {
		if s.at-slack > next.Start {
			break
		}
		n := s.node
		beside := n.Start >= u.end-slack && (n.record.Parent == u.top.record.Parent || n.parent != nil && u.leaf.isBelow(n.parent))
		if beside || u.leaf.isBelow(n) {
			return s, true
		}
	}
	return setback{}, false
}

// A delivery is the span in which a worker did a queue's job.
type delivery struct {
	dialect.Delivery
	node *node
}

// repeats reports whether d is another delivery of an earlier one's message. Either can be nil.
func (d *delivery) repeats(earlier *delivery) bool {
	return d != nil && earlier != nil && d != earlier && d.Message == earlier.Message
}

// deliveryOf returns the innermost delivery above a unit, or nil.
func (t *trace) deliveryOf(u *unit) *delivery {
	if t.deliveries == nil {
		return nil
	}
	for n, level := u.leaf.parent, 0; n != nil && level < maxAncestors; n, level = n.parent, level+1 {
		if d := t.deliveries[n]; d != nil {
			return d
		}
	}
	return nil
}

func (t *trace) findDeliveries() {
	for _, n := range t.nodes {
		if n.Role != dialect.Other {
			continue
		}
		if d := dialect.ReadDelivery(n.record); d.Message != "" {
			if t.deliveries == nil {
				t.deliveries = map[*node]*delivery{}
			}
			if n.failed() {
				d.Error = errorText(n.Error)
			}
			t.deliveries[n] = &delivery{d, n}
		}
	}
}
