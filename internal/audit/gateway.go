package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

// A gateway's tries show in one of three ways: as its own model spans, as requests beneath its
// caller's request (the tap behind it), or as counts in the headers of its answer.

var gatewayRetrier = dialect.Retrier{Layer: run.GatewayLayer, Library: run.LiteLLM}

// behindGateway is the depth of a gateway's repeat within a unit: below every layer of its caller.
const behindGateway = withinUnit + withinUnit/2

// entry returns the span in which a gateway served the request that n belongs to, or nil.
func (n *node) entry() *node {
	for level := 0; n != nil && level < maxWrappers; n, level = n.parent, level+1 {
		if dialect.ServesModels(n.record) && n.Role == dialect.Other {
			return n
		}
	}
	return nil
}

// addPickedTries makes a node for each try of a gateway that has no model span. LiteLLM writes one
// only for a call's first failure and its success, but marks every try where it picks a deployment.
func (t *trace) addPickedTries() (added bool) {
	var entries []*node
	within := map[*node][]*node{}
	for _, n := range t.nodes {
		if !n.PicksDeployment && !n.SendsUpstream && n.Role != dialect.Model && !n.accounted {
			continue
		}
		if entry := n.entry(); entry != nil && entry != n {
			if within[entry] == nil {
				entries = append(entries, entry)
			}
			within[entry] = append(within[entry], n)
		}
	}
	for _, entry := range entries {
		added = t.addTriesOf(entry, within[entry]) || added
	}
	return added
}

func (t *trace) addTriesOf(entry *node, nodes []*node) (added bool) {
	var failed *node
	for i, pick := range nodes {
		if !pick.PicksDeployment {
			continue
		}
		try := &node{record: pick.record, end: entry.end, parent: pick.parent, guessed: true}
		reported := false
		for _, n := range nodes[i+1:] {
			if n.PicksDeployment {
				try.end = min(try.end, n.Start)
				break
			}
			n.ShowsTries, reported = true, reported || !n.SendsUpstream
			if n.SendsUpstream {
				try.end, try.ShowsTries = n.end, true
			} else if n.Role == dialect.Model && n.Error.Failed {
				failed = n
			}
		}
		if reported || failed == nil || pick.Error.Failed {
			continue
		}
		// Only the span of the request itself says when it ended.
		try.untimed = !try.ShowsTries
		try.Facts = dialect.Facts{
			Role: dialect.Model, Target: failed.Target, Start: pick.end, Error: dialect.Error{Failed: true}, ShowsTries: true, Detached: true,
			HTTP: dialect.HTTP{SDKRetry: -1}, Turn: dialect.Turn{PromptHash: failed.Turn.PromptHash, Embedding: failed.Turn.Embedding},
		}
		try.end = max(try.end, try.Start)
		t.nodes, added = append(t.nodes, try), true
	}
	return added
}

// withGatewayTries puts before each try those that the headers of its answer count.
func withGatewayTries(tries []*try) []*try {
	counts := func(t *try) int {
		if t.exchange == nil || t.exchange.node.isBehindRequest() {
			return 0
		}
		return t.exchange.Gateway.Retries + t.exchange.Gateway.Fallbacks
	}
	if !slices.ContainsFunc(tries, func(t *try) bool { return counts(t) > 0 }) {
		return tries
	}
	var all []*try
	for _, answered := range tries {
		for range counts(answered) {
			answered.untimed = true
			all = append(all, &try{
				unit: answered.unit, start: answered.start, end: answered.end, untimed: true, spanIDs: answered.exchange.spanIDs,
				failure: &failure.Failure{Class: run.Unclassified}, then: repeat{by: gatewayRetrier, depth: behindGateway},
			})
		}
		all = append(all, answered)
	}
	return all
}

// isBehindRequest reports whether a request is one of several that were made to serve another.
func (n *node) isBehindRequest() bool { return n.carrier != nil && len(n.carrier.requests) > 1 }

// nameGatewayLayers corrects who repeated the tries of a call that went through a gateway, or LiteLLM as a library.
func nameGatewayLayers(tries []*try) {
	for i, next := range tries[1:] {
		last := tries[i]
		before, after := last.unit.leaf, next.unit.leaf
		if before == after {
			if last.exchange != nil && next.exchange != nil && sameGatewayRequest(last.exchange.node, next.exchange.node) {
				last.then.by, last.then.depth = gatewayRetrier, behindGateway
			}
			continue
		}
		switch entry := after.entry(); {
		case entry != nil && entry == before.entry():
			last.then.by, last.then.depth = gatewayRetrier, behindGateway
		case entry != nil:
			if at, first, second := fork(before, after); first.Role == dialect.Request && second.Role == dialect.Request && at != nil && at.isOperation() {
				last.then.by = cmp.Or(at.Inside, dialect.Retrier{Layer: run.UnknownLayer})
				last.then.wait = waitBetween(first.end, second.Start)
			}
		case next.unit.Turn.CallID != "" && next.unit.Turn.CallID == last.unit.Turn.CallID:
			last.then.by = dialect.Retrier{Layer: run.FrameworkLayer, Library: run.LiteLLM}
		}
		if before.untimed && last.then.by == gatewayRetrier {
			last.untimed, last.then.wait = true, nil
		}
	}
}

func sameGatewayRequest(a, b *node) bool {
	return a.carrier != nil && a.carrier == b.carrier && a.carrier.isModelRequest() && (b.downstream || a.carrier.HTTP.LooksLikeGateway())
}

// nameServedModel gives an attempt the model that a gateway's header names, which its caller knows only by an alias.
func (t *try) nameServedModel() {
	if t.exchange == nil || t.exchange.Gateway.Model == "" || t.failure != nil {
		return
	}
	provider, model, found := strings.Cut(t.exchange.Gateway.Model, "/")
	if !found {
		provider, model = t.attempt.Target.Provider, provider
	}
	t.attempt.Target.Provider, t.attempt.ResponseModel = provider, model
}

// hiddenByGateway reports whether a gateway may have made tries for a model unit that no evidence shows.
func (u *unit) hiddenByGateway() bool {
	if u.Role != dialect.Model || u.leaf.entry() != nil {
		return false
	}
	passedOn := dialect.IsGatewayError(u.Error.Message)
	for _, x := range u.exchanges {
		switch {
		case x.node.isBehindRequest(), x.tap != nil && !x.LooksLikeGateway() && x.tap.Target.Name != u.Target.Name:
			// The tap stands behind the gateway.
		case x.Gateway.Counted:
			// It counts the retries of the model that answered, and not those of the ones before it.
			if x.Gateway.Fallbacks > 0 {
				return true
			}
		case passedOn, x.LooksLikeGateway(), x.AsksForAlias(u.Target.Name):
			return true
		}
	}
	return passedOn && len(u.exchanges) == 0
}

var gatewaySpot = run.BlindSpot{
	Layer:   run.GatewayLayer,
	Message: "Model requests seem to go through a gateway, whose retries and fallbacks cannot all be seen.",
	Remedy: "Give a LiteLLM proxy `callbacks: [otel]`, export to retrylens, and trace the agent's HTTP client so that both share a trace. " +
		"Or put the tap between the gateway and its providers.",
}
