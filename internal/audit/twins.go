package audit

import (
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
	if !t.hasRivalSources() {
		return
	}
	innermost := indexBy(t.nodes, func(n *node) bool { return n.isOperation() && len(n.inner) == 0 })
	taken := map[*node][]*node{}
	for _, n := range t.nodes {
		if !n.isOperation() || n.wrapper != nil {
			continue
		}
		outer := innermost.best(n.Start+(n.end-n.Start)/2, func(outer *node) (int64, bool) {
			cost := distance(outer.Start, n.Start) + distance(outer.end, n.end)
			return cost, isTwin(outer, n) && outer.parent != n && !outer.isBelow(n) && !overlapsAny(n, taken[outer])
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

func isTwin(outer, inner *node) bool {
	if outer.source() == inner.source() || outer.end-outer.Start < inner.end-inner.Start || !outer.wraps(inner) {
		return false
	}
	contained := outer.Start <= inner.Start+slack && inner.end <= outer.end+slack
	if outer.Role == dialect.Tool {
		return contained && !differ(outer.Tool.CallID, inner.Tool.CallID) &&
			(outer.Detached || !differ(outer.Tool.ArgumentsHash, inner.Tool.ArgumentsHash))
	}
	a, b := &outer.Turn, &inner.Turn
	if a.ResponseID != "" && a.ResponseID == b.ResponseID {
		return true
	}
	if a.Usage != nil && b.Usage != nil {
		return a.Usage.Output == b.Usage.Output && (a.Usage.Input == b.Usage.Input || contained && outer.Detached)
	}
	// With no answer to compare, only the timing can tell a twin from a parallel call.
	const together = int64(50 * time.Millisecond)
	inStep := distance(outer.Start, inner.Start) < together && distance(outer.end, inner.end) < together
	return contained && sameModel(outer.Target.Name, inner.Target.Name) && !differ(a.ResponseID, b.ResponseID) &&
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
