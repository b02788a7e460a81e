package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// paused reports whether a tool stopped to wait for a person before it had written anything. It runs again on resume.
func (t *trace) paused(u *unit) bool {
	if u.holdsUnits || slices.ContainsFunc(u.exchanges, func(x *exchange) bool { return isWrite(&x.HTTP, u.tool.Effect) }) {
		return false
	}
	return dialect.Pauses(u.leaf.record) || dialect.Pauses(u.top.record) || t.awaitsApproval(u)
}

// awaitsApproval recognises the span that the Agents SDK makes for a tool that needs approval: it has
// arguments and no output, and the workflow ends with no further turn.
func (t *trace) awaitsApproval(u *unit) bool {
	isOutput := func(attr evidence.Attr) bool { return attr.Key == "output.value" }
	if frameworkOf(u.leaf) != run.OpenAIAgents || u.failure != nil || u.Tool.Arguments == "" || len(u.exchanges) > 0 ||
		u.leaf.parent == nil || slices.ContainsFunc(u.leaf.record.Attrs, isOutput) {
		return false
	}
	from, _ := slices.BinarySearchFunc(t.units, u.end, func(other *unit, end int64) int { return cmp.Compare(other.Start, end) })
	return !slices.ContainsFunc(t.units[from:min(len(t.units), from+recentCalls)], func(next *unit) bool {
		if next.Role != dialect.Model {
			return false
		}
		at, _, _ := fork(u.leaf, next.leaf)
		return at != nil && frameworkOf(at) == run.OpenAIAgents
	})
}
