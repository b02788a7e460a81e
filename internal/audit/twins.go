package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// source tells instrumentations apart: one of them never describes the same work twice.
type source struct {
	scope string
	kind  evidence.Kind
}

func (n *node) source() source { return source{n.record.Origin.Scope, n.record.Kind} }

// mergeTwins finds operations that two instrumentations recorded in different branches, and
// moves the shorter under the longer, which then wraps it.
func (t *trace) mergeTwins() {
	t.foldReports()
	t.mergeAnswers()
	if !t.hasRivalSources() {
		return
	}
	innermost := indexBy(t.nodes, func(n *node) bool { return n.isOperation() && len(n.inner) == 0 && !n.isBehindGateway() })
	taken := map[*node][]*node{}
	for _, n := range t.nodes {
		if !n.isOperation() || n.wrapper != nil || n.isBehindGateway() {
			continue
		}
		outer := innermost.best(n.Start+(n.end-n.Start)/2, func(outer *node) (int64, bool) {
			cost := distance(outer.Start, n.Start) + distance(outer.end, n.end)
			if n.Turn.Usage != nil && outer.contains(n) {
				// Nodes come by start, so the outer one that ends first is the one that later twins can best spare.
				cost = outer.end - n.end - penalty
			}
			answered := n.Turn.Usage != nil && slices.ContainsFunc(taken[outer], func(twin *node) bool { return twin.Turn.Usage != nil })
			return cost, !answered && isTwin(outer, n) && outer.parent != n && !outer.isBelow(n) && !overlapsAny(n, taken[outer]) &&
				!repeatsSource(outer, n, taken)
		})
		if outer != nil {
			n.parent = outer
			taken[outer] = append(taken[outer], n)
		}
	}
	if len(taken) > 0 {
		t.arrange()
	}
}

// repeatsSource reports whether putting n under outer would have one instrumentation describe a model request twice.
func repeatsSource(outer, n *node, taken map[*node][]*node) bool {
	for within, depth := n, 0; n.Role == dialect.Model && within != nil && depth < maxWrappers; depth++ {
		for above, level := outer, 0; above != nil && level < maxWrappers; level++ {
			if above.source() == within.source() {
				return true
			}
			if twin := above.parent; above.wrapper == nil && slices.Contains(taken[twin], above) {
				above = twin
			} else {
				above = above.wrapper
			}
		}
		below := slices.Concat(within.inner, taken[within])
		if within = nil; len(below) > 0 {
			within = below[len(below)-1]
		}
	}
	return false
}

func (t *trace) hasRivalSources() bool {
	var first [dialect.Request]*node
	for _, n := range t.nodes {
		if !n.isOperation() {
			continue
		}
		if first[n.Role] == nil {
			first[n.Role] = n
		} else if first[n.Role].source() != n.source() {
			return true
		}
	}
	return false
}

func (n *node) contains(other *node) bool {
	return n.Start <= other.Start+slack && other.end <= n.end+slack
}

// isBehindGateway reports whether a model node is a gateway's. It comes to its caller with the request that it hangs under.
func (n *node) isBehindGateway() bool { return n.Role == dialect.Model && n.outermost().downstream }

func isTwin(outer, inner *node) bool {
	if outer.source() == inner.source() || outer.end-outer.Start < inner.end-inner.Start || !outer.wraps(inner) {
		return false
	}
	contained := outer.contains(inner)
	if outer.Role == dialect.Tool {
		// Detached spans write arguments in their own way, and a hook's span can be the longer of the two.
		return contained && !differ(outer.Tool.CallID, inner.Tool.CallID) &&
			(outer.Detached || inner.Detached && outer.Hook != "" || !differ(outer.Tool.ArgumentsHash, inner.Tool.ArgumentsHash))
	}
	a, b := &outer.Turn, &inner.Turn
	if a.Usage != nil && b.Usage != nil {
		sameOutput := a.Usage.Output == b.Usage.Output
		// One of the two may leave out the cache, or the thinking.
		return sameOutput && a.Usage.Input == b.Usage.Input || contained && outer.Detached && (sameOutput ||
			a.Usage.Input == b.Usage.Input && a.Usage.Output-a.Usage.Reasoning == b.Usage.Output-b.Usage.Reasoning)
	}
	// With no answer to compare, only the timing can tell a twin from a parallel call.
	const together = int64(50 * time.Millisecond)
	inStep := distance(outer.Start, inner.Start) < together && distance(outer.end, inner.end) < together
	return contained && sameModel(outer.Target.Name, inner.Target.Name) &&
		(outer.Detached || inStep && outer.Error.Failed == inner.Error.Failed)
}

// sameModel allows for a provider before the name and a date after it.
func sameModel(a, b string) bool {
	a, b = a[strings.LastIndexByte(a, '/')+1:], b[strings.LastIndexByte(b, '/')+1:]
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == "" || a == b || strings.HasPrefix(b, a+"-20")
}
