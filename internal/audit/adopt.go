package audit

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// adoptRequests gives each request that hangs in the wrong place to the operation that made it.
// A model request or tap record that has none gets a stand-in.
func (t *trace) adoptRequests() {
	t.takeFetches()
	matched := t.alignTapClock()
	var strays []*node
	for _, n := range t.nodes {
		if n.Role == dialect.Request && n.carrier == nil && !n.HTTP.IsTelemetry() && n.isStray() {
			strays = append(strays, n)
		}
	}
	if len(strays) > 0 {
		t.adopt(strays, matched)
		t.arrange()
	}
	if t.pairTapRecords() {
		t.arrange()
	}
}

func (n *node) isStray() bool {
	owner := n.operation
	return owner == nil || len(owner.inner) > 0 || owner.holdsDetached || owner.Role == dialect.Tool && n.isModelRequest()
}

func (t *trace) adopt(strays []*node, matched map[*node]*node) {
	innermost := indexBy(t.nodes, func(n *node) bool { return n.isOperation() && len(n.inner) == 0 })
	byResponse := map[string][]*node{}
	for _, n := range innermost.nodes {
		if n.Turn.ResponseID != "" {
			byResponse[n.Turn.ResponseID] = append(byResponse[n.Turn.ResponseID], n)
		}
	}
	// From the last to end backwards: an operation's final request is the easiest to place, and
	// the earlier ones must then fit before it.
	slices.SortStableFunc(strays, func(a, b *node) int { return cmp.Compare(b.end, a.end) })
	taken := map[*node][]*node{}
	byBody := map[string]*node{}
	for _, request := range strays {
		owner := matched[request]
		if answered := byResponse[request.Turn.ResponseID]; owner == nil && len(answered) == 1 {
			owner = answered[0]
			owner.aliased = owner.aliased || !sameModel(owner.Target.Name, request.Target.Name)
		}
		sibling := byBody[request.HTTP.Body]
		if owner == nil {
			owner = innermost.best(request.Start, func(operation *node) (int64, bool) {
				if !request.fits(operation) {
					return 0, false
				}
				return request.misfit(operation, taken[operation]) - penaltyIf(operation == sibling), true
			})
		}
		if owner == nil && request.isTap() && sibling != nil && request.mayHaveBeenResent() {
			owner = sibling // The tap's clock can differ from the agent's.
		}
		if owner == nil {
			t.standInFor(request)
			continue
		}
		request.parent, request.adopted = owner, true
		taken[owner] = append(taken[owner], request)
		if request.isTap() && request.HTTP.Body != "" {
			byBody[request.HTTP.Body] = owner
		}
	}
}

func (n *node) mayHaveBeenResent() bool {
	return n.Error.Failed || !succeeded(n.HTTP.Status) || n.record.Attrs.Get(evidence.TapHungUp) == "true"
}

// fits reports whether an operation that was open when a request began can have made it.
func (n *node) fits(operation *node) bool {
	if operation == n.operation || operation.isBelow(n) || n.operation != nil && !operation.isBelow(n.operation) {
		return false
	}
	if operation.Role == dialect.Model {
		return n.isModelRequest() && (!n.isTap() || sameModel(operation.Target.Name, n.Target.Name) || n.operation != nil ||
			operation.aliased || operation.guessed)
	}
	// A tool whose own requests are its children does not lose others to the root.
	hasOwn := slices.ContainsFunc(operation.requests, func(own *node) bool { return !own.isTap() })
	// The tap notices a hang-up only after the caller has moved on.
	outlasts := n.end > operation.end+slack && !operation.Error.Failed && n.record.Attrs.Get(evidence.TapHungUp) != "true"
	sameProcess := n.isTap() || n.record.Origin.Service == operation.record.Origin.Service
	return (n.isTap() || !hasOwn) && !outlasts && sameProcess && n.Target.Kind != run.ModelTarget &&
		(!n.isModelRequest() || operation.Detached && len(n.requests) == 0)
}

// misfit ranks the operations that ran in parallel, given the later requests that each has taken.
func (n *node) misfit(operation *node, taken []*node) int64 {
	cost := 4 * penaltyIf(overlapsAny(n, taken))
	answered := !n.mayHaveBeenResent()
	if operation.Role == dialect.Model {
		// A model's requests all fail but the last, which ends as the model span does.
		isLast := len(taken) == 0
		cost += 2 * penaltyIf(answered != (isLast && !operation.Error.Failed))
	} else {
		repeats := slices.ContainsFunc(taken[max(0, len(taken)-4):], func(later *node) bool { return later.HTTP.URL == n.HTTP.URL })
		cost += 8*penaltyIf(n.isModelRequest()) - 2*penaltyIf(repeats && !answered) - penalty*affinity(operation, n.HTTP.URL)
	}
	if len(taken) == 0 {
		return cost + distance(operation.end, n.end)
	}
	return cost + distance(operation.Start, n.Start)
}

// affinity scores how much of a tool's arguments and name a URL repeats.
func affinity(tool *node, address string) int64 {
	if decoded, err := url.QueryUnescape(address); err == nil {
		address = decoded
	}
	var score int64
	if slices.ContainsFunc(run.Identifiers(tool.Tool.Arguments), func(value string) bool { return run.HasWord(address, value) }) {
		score += 6
	}
	if slices.ContainsFunc(run.Nouns(tool.Target.Name), func(noun string) bool { return strings.Contains(strings.ToLower(address), noun) }) {
		score++
	}
	return score
}

// standInFor makes up the operation of a request that has none.
func (t *trace) standInFor(request *node) {
	tapped := request
	if len(request.requests) > 0 {
		tapped = request.requests[len(request.requests)-1]
	}
	standIn := &node{record: request.record, end: request.end, parent: request.parent, standIn: true}
	standIn.Start, standIn.Error = request.Start, request.Error
	isModel := request.isModelRequest()
	switch {
	case request.operation != nil && (request.operation.Role == dialect.Model || !isModel || !tapped.isTap()):
		return
	case !tapped.isTap() && (!isModel || request.record.Parent.IsZero()):
		// A request that is a trace of its own is the other half of a model span in another trace.
		return
	case isModel:
		standIn.Role = dialect.Model
		standIn.Target = run.Target{Kind: run.ModelTarget, Provider: tapped.Target.Provider, Name: tapped.Target.Name}
		standIn.Turn.Embedding = strings.Contains(strings.ToLower(tapped.HTTP.Path()), "embed")
		standIn.Turn.PromptHash = tapped.record.Attrs.Get(evidence.TapFingerprint)
	case request.HTTP.IsMCPTransport():
		return
	default:
		standIn.Role = dialect.Tool
		standIn.Target = run.Target{Kind: run.ToolTarget, Name: tapped.record.Attrs.Get(evidence.TapUpstream)}
		standIn.Tool.Arguments, standIn.Tool.ArgumentsHash = tapped.HTTP.Method+" "+tapped.HTTP.URL, tapped.HTTP.Body
	}
	request.parent = standIn
	t.nodes = append(t.nodes, standIn)
}

// pairTapRecords puts a tap record under the HTTP span of the same request, where no
// traceparent did. It reports whether any moved.
func (t *trace) pairTapRecords() (moved bool) {
	for _, operation := range t.nodes {
		if !operation.isOperation() || !slices.ContainsFunc(operation.requests, (*node).isTap) {
			continue
		}
		spans := indexBy(operation.requests, func(n *node) bool { return !n.isTap() })
		var unpaired []*node
		paired := map[*node]bool{}
		for _, tap := range operation.requests {
			if !tap.isTap() {
				continue
			}
			span := spans.best(tap.Start, func(span *node) (int64, bool) {
				return distance(span.Start, tap.Start) + distance(span.end, tap.end), span.HTTP.Method == tap.HTTP.Method
			})
			if span == nil {
				unpaired = append(unpaired, tap)
				continue
			}
			tap.parent, paired[span], moved = span, true, true
		}
		// With clocks apart, the order is all that is left.
		for _, span := range slices.Backward(spans.nodes) {
			if last := len(unpaired) - 1; last >= 0 && !paired[span] && len(span.requests) == 0 && span.HTTP.Method == unpaired[last].HTTP.Method {
				unpaired[last].parent, unpaired, moved = span, unpaired[:last], true
			}
		}
	}
	return moved
}
