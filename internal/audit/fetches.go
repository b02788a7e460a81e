package audit

import (
	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/run"
)

// takeFetches bills a response that was worked out in the background once, to the request that
// began it. The requests that fetch it are no calls, unless a tool made them.
func (t *trace) takeFetches() {
	var fetched map[string]*run.Usage
	for _, n := range t.nodes {
		if n.Role == dialect.Other || n.Role == dialect.Tool {
			continue
		}
		id, usage := dialect.Fetched(n.record)
		if id == "" {
			continue
		}
		if fetched == nil {
			fetched = map[string]*run.Usage{}
		}
		if usage != nil && !usage.LowerBound {
			fetched[id] = usage
		}
		if n.tool == nil || n.Role == dialect.Model {
			n.Role = dialect.Other
		}
	}
	if fetched == nil {
		return
	}
	// The record of the wire gets the usage where there is one, as the telemetry did not report it.
	for _, onlyWire := range []bool{true, false} {
		for _, n := range t.nodes {
			usage := fetched[n.Turn.ResponseID]
			if usage == nil || n.Role == dialect.Other || onlyWire && !n.isTap() && n.Hook == "" {
				continue
			}
			if n.Turn.Usage == nil {
				n.Turn.Usage, n.Turn.CacheCounted = usage, true
			}
			delete(fetched, n.Turn.ResponseID)
		}
	}
	t.arrange()
}
