package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/run"
)

// mendReports turns what some senders write into one node for each request, with that request's own usage.
func (t *trace) mendReports() {
	var streams, outer, local, sums, picks bool
	for _, n := range t.nodes {
		streams, outer = streams || n.Turn.EndsStream, outer || n.OnOuterSpan
		local, sums = local || n.Turn.Local || n.Turn.Fetch, sums || n.Turn.RunningSum
		picks = picks || n.PicksDeployment
	}
	if streams {
		t.endStreams()
	}
	if outer {
		t.splitOuterSpans()
	}
	if local {
		t.dropLocalAnswers()
	}
	if sums {
		t.undoRunningSums()
	}
	if picks && t.addPickedTries() || t.takeAgentsUsage() || streams || outer || local {
		t.arrange()
	}
}

// demote takes a model node out of the count, with the nodes that describe it from within.
func (n *node) demote() {
	n.Role, n.accounted = dialect.Other, true
	for _, inner := range n.inner {
		inner.demote()
	}
}

// endStreams adds each record of how a stream ended to the request that began it.
func (t *trace) endStreams() {
	models := slices.DeleteFunc(slices.Clone(t.nodes), func(n *node) bool { return n.Role != dialect.Model })
	slices.SortStableFunc(models, func(a, b *node) int { return cmp.Compare(a.end, b.end) })
	var open *node
	for _, n := range models {
		switch {
		case !n.Turn.EndsStream:
			open = n
		case open != nil && !open.Error.Failed && open.Turn.Usage == nil:
			open.Error, open.end = n.Error, n.end
			open.Turn.Usage, open.Turn.CacheCounted = n.Turn.Usage, n.Turn.CacheCounted
			n.demote()
		case n.Turn.Usage == nil && open != nil:
			n.demote() // A broken stream is reported twice.
		}
	}
}

// splitOuterSpans gives a model call that was written on the span around it a node of its own. It is the span's last call.
func (t *trace) splitOuterSpans() {
	last := map[*node]*node{}
	for _, n := range t.nodes {
		outer := n.operation
		isCall := n.Role == dialect.Model || n.Role == dialect.Request && n.carrier == nil && n.isModelRequest()
		if outer == nil || !outer.OnOuterSpan || !isCall {
			continue
		}
		// A model span says more than the request within it.
		if known := last[outer]; known == nil || follows(n.Start, known.end) || n.Role == dialect.Model && known.Role != dialect.Model {
			last[outer] = n
		}
	}
	for _, outer := range t.nodes {
		if !outer.OnOuterSpan {
			continue
		}
		call := &node{Facts: outer.Facts, record: outer.record, end: outer.end, parent: outer}
		if call.HTTP = (dialect.HTTP{SDKRetry: -1}); call.Turn.Usage != nil {
			call.Error = dialect.Error{} // What failed came after the answer.
		}
		if within := last[outer]; within != nil && !dialect.DifferentAnswers(call.Turn.ResponseID, within.Turn.ResponseID) {
			call.Start, call.end, call.parent, within.parent = within.Start, within.end, within.parent, call
		} else {
			t.overwritten = true
		}
		outer.Facts = dialect.Facts{Start: outer.Start, End: outer.End, Error: outer.Error}
		outer.accounted = true
		t.nodes = append(t.nodes, call)
	}
	t.arrange()
}

// dropLocalAnswers takes out what never reached a model: answers from a cache, and polls that found no answer yet.
func (t *trace) dropLocalAnswers() {
	for _, n := range t.nodes {
		if n.Role != dialect.Model || !n.Turn.Local && (!n.Turn.Fetch || n.Turn.Usage != nil) {
			continue
		}
		n.demote()
	}
}

// undoRunningSums subtracts the turns before from a usage that includes them. A prompt holds the
// one before it, so a running sum grows by at least the turn before's input each time.
func (t *trace) undoRunningSums() {
	chains := map[*node][]*node{}
	var starts []*node
	latest := map[*node]*node{}
	first := map[*node]*node{}
	for _, n := range t.nodes {
		if !n.Turn.RunningSum || n.Turn.Usage == nil {
			continue
		}
		// The turns of a stream each hang under the one before.
		before := latest[n.parent]
		if first[n.parent] != nil {
			before = n.parent
		}
		if first[n] = n; before != nil && before.Turn.WantsTools {
			first[n] = first[before]
		} else {
			starts = append(starts, n)
		}
		chains[first[n]], latest[n.parent] = append(chains[first[n]], n), n
	}
	for _, start := range starts {
		if own, ok := differences(chains[start]); ok {
			for i, n := range chains[start] {
				n.Turn.Usage = &own[i]
			}
		}
	}
}

func differences(turns []*node) (own []run.Usage, areSums bool) {
	own = []run.Usage{*turns[0].Turn.Usage}
	for i, n := range turns[1:] {
		usage, before := *n.Turn.Usage, turns[i].Turn.Usage
		usage.Input, usage.Output = usage.Input-before.Input, usage.Output-before.Output
		if usage.Input < own[i].Input || usage.Output <= 0 {
			return nil, false
		}
		own = append(own, usage)
	}
	return own, true
}

// takeAgentsUsage makes a model call of the usage on an agent's span, where the trace reports no request that it sums up.
func (t *trace) takeAgentsUsage() (added bool) {
	if t.hasModelSpan || slices.ContainsFunc(t.nodes, func(n *node) bool { return n.Role == dialect.Request && n.isModelRequest() }) {
		return false
	}
	for _, n := range t.nodes {
		// A sub-agent's usage is in that of the agent around it.
		if n.parent != nil && n.parent.accounted {
			n.accounted = true
		} else if sum, ok := dialect.ReadAgentsUsage(n.record); ok {
			sum.Start, n.accounted, added = n.end, true, true
			t.nodes = append(t.nodes, &node{Facts: sum, record: n.record, end: n.end, parent: n})
		}
	}
	t.summed = added
	return added
}
