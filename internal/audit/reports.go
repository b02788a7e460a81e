package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// foldReports takes a log record that reports a call, as Claude Code's do, into the span of that
// call. It is written after the work, so its time only lies near the span's end.
func (t *trace) foldReports() {
	isReport := func(n *node) bool { return n.isOperation() && n.record.Kind == evidence.Log }
	if !slices.ContainsFunc(t.nodes, isReport) {
		return
	}
	byCall := map[string]*node{}
	var models []*node
	for _, n := range t.nodes {
		switch {
		case !n.isOperation() || isReport(n) || len(n.inner) > 0:
		case n.Role == dialect.Model:
			models = append(models, n)
		case n.Tool.CallID != "":
			byCall[n.Tool.CallID] = n
		}
	}
	slices.SortStableFunc(models, func(a, b *node) int { return cmp.Compare(a.end, b.end) })
	for _, report := range t.nodes {
		if !isReport(report) {
			continue
		}
		if span := byCall[report.Tool.CallID]; span != nil {
			span.Tool.Arguments = cmp.Or(span.Tool.Arguments, report.Tool.Arguments)
			span.Tool.ArgumentsHash = cmp.Or(span.Tool.ArgumentsHash, report.Tool.ArgumentsHash)
			report.Role = dialect.Other
		} else if at := reportedModel(models, report); at >= 0 {
			// Only the report says how much was written to the hour's cache, or spent on thinking.
			models[at].Turn.Usage = cmp.Or(report.Turn.Usage, models[at].Turn.Usage)
			models, report.Role = slices.Delete(models, at, at+1), dialect.Other
		}
	}
	t.arrange()
}

// reportedModel returns the position of the span that a report is about, among spans ordered by end.
func reportedModel(spans []*node, report *node) int {
	const near = int64(time.Second)
	from, _ := slices.BinarySearchFunc(spans, report.end-near, func(n *node, end int64) int { return cmp.Compare(n.end, end) })
	for i := from; report.Role == dialect.Model && i < len(spans) && spans[i].end <= report.end+near; i++ {
		a, b := spans[i].Turn.Usage, report.Turn.Usage
		if sameModel(spans[i].Target.Name, report.Target.Name) && spans[i].Error.Failed == report.Error.Failed &&
			(a == nil || b == nil || a.Input == b.Input && (a.Output == b.Output || a.Output == b.Output-b.Reasoning)) {
			return i
		}
	}
	return -1
}
