package audit

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// alignTapClock moves the tap's records to the agent's clock, by the least that fits each into the
// span that is known to hold it. A record with no such span moves as the next one does.
// It returns the span of each record that the joiner matched, which nothing may overrule.
func (t *trace) alignTapClock() (matched map[*node]*node) {
	if !slices.ContainsFunc(t.nodes, (*node).isTap) {
		return nil
	}
	taps := indexBy(t.nodes, (*node).isTap)
	spans := indexBy(t.nodes, func(n *node) bool {
		return n.isOperation() && len(n.inner) == 0 || n.Role == dialect.Request && !n.isTap() && n.operation == nil && n.isModelRequest()
	})
	byResponse := map[string]*node{}
	for _, n := range spans.nodes {
		if _, repeated := byResponse[n.Turn.ResponseID]; repeated {
			byResponse[n.Turn.ResponseID] = nil
		} else if n.Turn.ResponseID != "" {
			byResponse[n.Turn.ResponseID] = n
		}
	}
	matched = map[*node]*node{}
	taken, shifts := map[*node]bool{}, map[*node]int64{}
	var shift int64
	for _, tap := range taps.nodes {
		span := byResponse[tap.Turn.ResponseID]
		if end, err := strconv.ParseInt(tap.record.Attrs.Get(evidence.TapAttemptEnd), 10, 64); err == nil {
			if span = cmp.Or(span, tap.spanEndingAt(end, spans, taken)); span != nil {
				matched[tap], taken[span] = span, true
			}
		}
		if span = cmp.Or(span, tap.spanOfTraceparent()); span == nil {
			span = tap.spanOfEqualUsage(spans, taps)
		}
		if span != nil {
			span = span.tightestFor(tap)
			atStart, atEnd := span.Start-tap.Start, span.end-tap.end
			shift = min(max(0, min(atStart, atEnd)), max(atStart, atEnd))
			shifts[tap] = shift
		}
	}
	for _, tap := range slices.Backward(taps.nodes) {
		if own, known := shifts[tap]; known {
			shift = own
		}
		if distance(shift, 0) > slack {
			tap.Start, tap.end = tap.Start+shift, tap.end+shift
		}
	}
	t.arrange()
	return matched
}

// spanEndingAt finds the span of the attempt that the joiner gave a record to.
func (n *node) spanEndingAt(end int64, spans timeIndex, taken map[*node]bool) *node {
	return spans.best(end, func(span *node) (int64, bool) {
		misfit := penaltyIf(taken[span]) + penaltyIf(!n.hasUsageOf(span)) + distance(span.end, end)
		return misfit, (span.Role == dialect.Tool) != n.isModelRequest()
	})
}

// tightestFor returns the HTTP span of a model's last request, where that is what the tap saw answered.
func (n *node) tightestFor(tap *node) *node {
	if n.Role == dialect.Model && !tap.mayHaveBeenResent() && !n.Turn.Embedding {
		for _, request := range slices.Backward(n.requests) {
			if !request.isTap() && request.isModelRequest() {
				return request
			}
		}
	}
	return n
}

func (n *node) spanOfTraceparent() *node {
	if parent := n.parent; parent != nil && (parent.Role == dialect.Request || parent.Role == dialect.Model) {
		return parent
	}
	return nil
}

// spanOfEqualUsage finds a model span within the joiner's tolerance that no other record accounts for.
func (n *node) spanOfEqualUsage(spans, taps timeIndex) *node {
	if n.Turn.Usage == nil {
		return nil
	}
	return spans.near(n.Start, evidence.TapSkew, func(span *node) (int64, bool) {
		if !n.hasUsageOf(span) || differ(n.Turn.ResponseID, span.Turn.ResponseID) || n.end > span.end+evidence.TapSkew {
			return 0, false
		}
		other := taps.near(span.end, evidence.TapSkew, func(tap *node) (int64, bool) {
			return distance(tap.end, span.end), tap.hasUsageOf(span)
		})
		return distance(n.end, span.end), other == nil || other == n
	})
}

// hasUsageOf allows for instrumentation that leaves the cache out of the input.
func (n *node) hasUsageOf(span *node) bool {
	tapped, logged := n.Turn.Usage, span.Turn.Usage
	return tapped != nil && logged != nil && (logged.Input == tapped.Input || logged.Input == tapped.Input-tapped.CacheRead-tapped.CacheWrite)
}
