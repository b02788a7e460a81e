package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// withinUnit is the depth of a repeat inside a unit: below that of any repeat between units,
// and the same for units at different depths of the trace.
const withinUnit = 1 << 30

// stacking orders the layers that repeat at the same depth, outermost first.
var stacking = []run.LayerName{
	run.QueueLayer, run.ModelLayer, run.AppLayer, run.FrameworkLayer, run.UnknownLayer, run.SDKLayer, run.HTTPLayer, run.GatewayLayer,
}

// inside is who retries within a unit, as far as its instrumentation tells.
func (u *unit) inside() dialect.Retrier {
	return dialect.Retrier{Layer: cmp.Or(u.Inside.Layer, run.UnknownLayer), Library: u.Inside.Library}
}

// sdk is the SDK that numbered a unit's requests.
func (u *unit) sdk() dialect.Retrier {
	return dialect.Retrier{Layer: run.SDKLayer, Library: dialect.ProviderSDK(u.Target.Provider)}
}

// whoResent names the layer that sent next after earlier, within one unit.
func (f *resendFinder) whoResent(earlier, next *exchange, line *retryLine) repeat {
	u := f.unit
	at, _, branch := fork(earlier.node, next.node)
	step := repeat{by: u.inside(), depth: withinUnit}
	if at != nil {
		step.depth += max(0, at.depth-u.leaf.depth)
	}
	switch counted, ok := byCounters(u, earlier, next, f.sdkCounts); {
	case branch.TryOf.Layer != "":
		step.by = branch.TryOf
	case line != nil:
		step.by = line.Retrier
	case ok:
		step.by = counted
	case at != nil && at.Role == dialect.Request:
		step.by = dialect.Retrier{Layer: run.HTTPLayer}
	}
	return step
}

// byCounters names a layer from the retry numbers on two requests.
func byCounters(u *unit, earlier, next *exchange, sdkCounts bool) (dialect.Retrier, bool) {
	if earlier == nil || next == nil {
		return dialect.Retrier{}, false
	}
	numbered := earlier.SDKRetry >= 0 && next.SDKRetry >= 0
	switch {
	case numbered && next.SDKRetry > earlier.SDKRetry:
		return u.sdk(), true
	case next.Resends > earlier.Resends:
		return dialect.Retrier{Layer: run.HTTPLayer}, true
	case numbered && next.SDKRetry < earlier.SDKRetry && u.Inside.Layer != run.FrameworkLayer:
		return dialect.Retrier{Layer: run.AppLayer}, true
	case numbered && next.SDKRetry == earlier.SDKRetry && (sdkCounts || u.Inside.Layer == run.SDKLayer):
		return dialect.Retrier{Layer: run.HTTPLayer}, true
	}
	return dialect.Retrier{}, false
}

// whoRepeated names the layer that started a new unit after one had failed.
func (t *trace) whoRepeated(last, next *try, sdkCounts bool) repeat {
	before, after := last.unit, next.unit
	at, first, second := fork(before.leaf, after.leaf)
	step := repeat{by: dialect.Retrier{Layer: run.AppLayer}, depth: -1}
	if at != nil {
		step.depth = at.depth
	}
	if last.exchange != nil || !last.untimed {
		step.wait = waitBetween(last.end, next.start)
	}
	line := lineBetween(t.looseLines, before.end, after.Start)
	if line == nil && after.within != nil {
		line = lineBetween(after.within.leaf.lines, before.end, after.Start)
		if line != nil {
			line.counted = true // The tool's own loop repeated this call, not the tool.
		}
	}
	switch {
	case after.delivery.repeats(before.delivery):
		step.by = dialect.Retrier{Layer: run.QueueLayer, Library: after.delivery.Queue}
	case first.Step != "" && first.Step == second.Step:
		step.by = dialect.Retrier{Layer: run.FrameworkLayer, Library: run.LangGraph}
	case after.Role == dialect.Tool && askedByModel(before, after):
		step.by = dialect.Retrier{Layer: run.ModelLayer}
	case second.TryOf.Layer != "":
		step.by = second.TryOf
	case line != nil:
		step.by = line.Retrier
	case before.refusal != nil:
		step.by = whoReasked(before, after, at)
	case after.leaf.standIn && before.leaf.standIn && (at != nil || after.leaf.record.Parent == before.leaf.record.Parent || after.leaf.isTapOnly()):
		if at == nil {
			step.depth = withinUnit // Their model span has not ended yet.
		}
		counted, _ := byCounters(after, last.exchange, next.exchange, sdkCounts)
		step.by = cmp.Or(counted, dialect.Retrier{Layer: run.UnknownLayer})
	case at != nil && at.Inside.Layer == run.FrameworkLayer:
		step.by = at.Inside
	case at != nil && at.isOperation() && at.Role == after.Role:
		step.by = dialect.Retrier{Layer: run.FrameworkLayer}
	}
	return step
}

// isTapOnly reports whether a stand-in has no span, and so no parent that says who made its request.
func (n *node) isTapOnly() bool { return n.record.Kind == evidence.Tap }

// stack sorts a call's repeats into layers, and returns for each repeat the index of its layer.
func stack(repeats []repeat) (layers []run.Layer, index []int) {
	// The model is one layer wherever in the trace its turns hang.
	modelDepth := withinUnit
	for _, r := range repeats {
		if r.by.Layer == run.ModelLayer {
			modelDepth = min(modelDepth, r.depth)
		}
	}
	rank := func(r repeat) int {
		if r.by.Layer == run.ModelLayer {
			r.depth = modelDepth
		}
		return r.depth*len(stacking) + slices.Index(stacking, r.by.Layer)
	}
	ranks := make([]int, len(repeats))
	for i, r := range repeats {
		ranks[i] = rank(r)
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(ranks)))
	// Ever deeper spans, as from a loop written as recursion, would otherwise be a layer each.
	const mostLayers = 12
	if len(distinct) > mostLayers {
		distinct = distinct[:1]
	}
	layers, index = make([]run.Layer, len(distinct)), make([]int, len(repeats))
	for i, r := range repeats {
		at, _ := slices.BinarySearch(distinct, ranks[i])
		index[i] = min(at, len(layers)-1)
		layer := &layers[index[i]]
		layer.Name, layer.Library = cmp.Or(layer.Name, r.by.Layer), cmp.Or(layer.Library, r.by.Library)
		layer.Code, layer.Wraps = cmp.Or(layer.Code, r.code), cmp.Or(layer.Wraps, r.wraps)
		layer.TriesOut++
	}
	tries := 1
	for i := range layers {
		layers[i].TriesIn = tries
		tries += layers[i].TriesOut
		layers[i].TriesOut = tries
		layers[i].Factor = float64(tries) / float64(layers[i].TriesIn)
	}
	return layers, index
}
