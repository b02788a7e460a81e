package audit

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// An exchange is one request on the wire, as the caller saw it, however many records describe it.
type exchange struct {
	dialect.HTTP
	err        dialect.Error
	start, end int64
	node       *node
	// tap is the tap's record of it, which knows what the upstream answered after the caller left.
	tap     *node
	spanIDs []string
	adopted bool
	// unanswered marks a request that ended with neither a status nor an error.
	unanswered bool
	// lostRace marks the cancelled half of a hedge.
	lostRace bool
	// neverArrived marks a failed request to a library below, which a later one reached.
	neverArrived bool
	// used is set once the exchange stands for an attempt.
	used bool
}

func succeeded(status int) bool {
	return status >= http.StatusOK && status < http.StatusMultipleChoices
}

func (x *exchange) redirected() bool {
	return x.Status >= http.StatusMultipleChoices && x.Status < http.StatusBadRequest
}

func (x *exchange) failed() bool {
	return x.Status >= http.StatusBadRequest || x.unanswered || x.err.Failed && !x.redirected()
}

// served reports whether the tap saw the upstream answer with a success.
func (x *exchange) served() bool { return x != nil && x.tap != nil && succeeded(x.tap.HTTP.Status) }

func (x *exchange) address() string { return x.Method + " " + x.URL }

// scopesWithStatus lists the instrumentations in whose spans a missing status means no answer.
func (t *trace) scopesWithStatus() map[string]bool {
	scopes := map[string]bool{"@opentelemetry/instrumentation-undici": true}
	for _, n := range t.nodes {
		if n.Role == dialect.Request && n.HTTP.Status != 0 {
			scopes[n.record.Origin.Scope] = true
		}
	}
	return scopes
}

func (u *unit) collectExchanges(reportsStatus map[string]bool) {
	requests := u.leaf.requests
	// Under a model span with no request to a known API, a POST to any other path is a gateway's.
	if u.Role == dialect.Model && slices.ContainsFunc(requests, (*node).isModelRequest) || u.leaf.HoldsOtherWork {
		requests = slices.DeleteFunc(slices.Clone(requests), func(n *node) bool { return !n.isModelRequest() })
	}
	for _, request := range u.leaf.requestsThatNeverArrived() {
		for _, x := range flatten(request, reportsStatus, nil) {
			x.neverArrived = true
			u.exchanges = append(u.exchanges, x)
		}
	}
	for _, request := range requests {
		if !request.HTTP.IsTelemetry() {
			u.exchanges = flatten(request, reportsStatus, u.exchanges)
		}
	}
	slices.SortStableFunc(u.exchanges, func(a, b *exchange) int { return cmp.Compare(a.start, b.start) })
	markLostRaces(u.exchanges)
}

// requestsThatNeverArrived returns the wrapper's failed requests since the operation before n:
// tries that ended on the way to an MCP server or a gateway, which therefore has no span for them.
func (n *node) requestsThatNeverArrived() (failed []*node) {
	wrapper := n.wrapper
	if wrapper == nil || len(wrapper.requests) == 0 {
		return nil
	}
	since := wrapper.Start - slack
	if at := slices.Index(wrapper.inner, n); at > 0 {
		since = wrapper.inner[at-1].end
	}
	for _, request := range wrapper.requests {
		isTransport := request.isModelRequest() || n.Role == dialect.Tool && request.HTTP.IsMCPTransport()
		if isTransport && request.Start >= since && request.end <= n.Start && request.mayHaveBeenResent() && !n.isBelow(request) {
			failed = append(failed, request)
		}
	}
	return failed
}

// flatten appends the innermost requests at or below request: those are what went on the wire.
func flatten(request *node, reportsStatus map[string]bool, exchanges []*exchange) []*exchange {
	outer := newExchange(request, reportsStatus)
	first := len(exchanges)
	for _, below := range request.requests {
		exchanges = flatten(below, reportsStatus, exchanges)
	}
	if len(exchanges) == first {
		return append(exchanges, outer)
	}
	for _, x := range exchanges[first:] {
		x.adopted, x.KeyHash = outer.adopted, cmp.Or(x.KeyHash, outer.KeyHash)
		if x.node.isTap() {
			x.URL = outer.URL // The caller's address, so that tapped and untapped resends compare equal.
		}
	}
	last := exchanges[len(exchanges)-1]
	last.spanIDs = append(last.spanIDs, outer.spanIDs...)
	last.RetryAfter = cmp.Or(last.RetryAfter, outer.RetryAfter)
	if len(exchanges) == first+1 {
		last.node, last.start, last.end = outer.node, outer.start, outer.end
		last.Gateway = cmp.Or(last.Gateway, outer.Gateway)
		last.Resends, last.SDKRetry = max(last.Resends, outer.Resends), max(last.SDKRetry, outer.SDKRetry)
	}
	if outer.failed() && !last.failed() {
		last.err, last.Status, last.unanswered = outer.err, outer.Status, outer.unanswered
	}
	return exchanges
}

func newExchange(n *node, reportsStatus map[string]bool) *exchange {
	x := &exchange{HTTP: n.HTTP, err: n.Error, start: n.Start, end: n.end, node: n, spanIDs: []string{n.id()}, adopted: n.adopted}
	x.unanswered = x.Status == 0 && !x.err.Failed && n.record.Status != evidence.OK && reportsStatus[n.record.Origin.Scope]
	if !n.isTap() {
		return x
	}
	x.tap, x.HeadersCaptured = n, true
	if n.isAmbiguous() {
		x.SDKRetry = -1 // The tries that it counts may stand in another run.
	}
	x.err.Message = cmp.Or(x.err.Message, n.record.Message)
	if attrs := n.record.Attrs; attrs.Get(evidence.TapHungUp) == "true" {
		x.err, x.unanswered = dialect.Error{}, true
		if attrs.Get(evidence.TapPartialUsage) != "true" {
			x.Status = 0
		}
	}
	return x
}

// isAmbiguous reports whether a tap record may be that of another client's equal request.
func (n *node) isAmbiguous() bool {
	return n.isTap() && n.record.Parent.IsZero() && n.record.Attrs.Get(evidence.TapAmbiguous) == "true"
}

// markLostRaces finds requests that were given up when an overlapping twin was answered.
func markLostRaces(exchanges []*exchange) {
	const nearby = 8
	for i, x := range exchanges {
		if x.Status != 0 || !x.failed() {
			continue
		}
		x.lostRace = slices.ContainsFunc(exchanges[max(0, i-nearby):min(len(exchanges), i+nearby)], func(twin *exchange) bool {
			return !twin.failed() && twin.address() == x.address() && !differ(twin.Body, x.Body) &&
				lostRace(x.start, x.end, twin.start, twin.end)
		})
	}
}

// lostRace reports whether something that got no answer overlapped a winner, and ended with it.
func lostRace(start, end, winnerStart, winnerEnd int64) bool {
	const reaction = 50 * slack
	return !follows(winnerStart, end) && !follows(start, winnerEnd) && distance(end, winnerEnd) < reaction
}

// errorText joins what the exchange says of its failure.
func (x *exchange) errorText() string { return errorText(x.err) }

func errorText(err dialect.Error) string { return strings.TrimSpace(err.Type + " " + err.Message) }
