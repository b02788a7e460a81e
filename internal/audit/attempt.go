package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// openAttempts turns a call's units into its attempts and layers.
func (t *trace) openAttempts(c *call) {
	sdkCounts := slices.ContainsFunc(c.units, func(u *unit) bool {
		return slices.ContainsFunc(u.exchanges, func(x *exchange) bool { return x.SDKRetry > 0 })
	})
	var last *try
	for _, u := range c.units {
		var previous *exchange
		if last != nil {
			previous = last.exchange
		}
		tries := withGatewayTries(u.withoutBlocked(findTries(u, previous, sdkCounts)))
		if last != nil {
			last.then = t.whoRepeated(last, tries[0], sdkCounts)
		}
		c.tries, last = append(c.tries, tries...), tries[len(tries)-1]
	}
	if slices.ContainsFunc(c.tries, func(t *try) bool { return t.exchange != nil && t.exchange.node.isAmbiguous() }) {
		forgetOrder(c.tries)
	}
	if t.isHooked {
		nameLayers(c.tries)
		c.Code = c.tries[0].code()
	}
	nameGatewayLayers(c.tries)
	t.writeWithFallbacks(c)
}

// forgetOrder drops the waits and layers that were read off requests which may be different clients'.
func forgetOrder(tries []*try) {
	for i, next := range tries[1:] {
		if tries[i].then.wait = nil; next.unit == tries[i].unit || next.unit.leaf.standIn {
			tries[i].then = repeat{by: next.unit.inside(), depth: withinUnit}
		}
	}
}

// addLeftoverCalls makes a call of each model request that the tap saw served and that is no
// attempt, such as the loser of a hedge: it is no retry, but it is billed.
func (t *trace) addLeftoverCalls() {
	for _, u := range t.units {
		for _, x := range u.exchanges {
			if u.Role != dialect.Model || x.used || !x.served() {
				continue
			}
			leftover := &try{unit: u, exchange: x, start: x.start, end: x.end, spanIDs: x.spanIDs}
			if x.failed() {
				verdict := u.classify(x, dialect.Error{})
				leftover.failure = &verdict
			}
			c := t.newCall()
			c.units, c.tries = []*unit{u}, []*try{leftover}
			t.writeAttempts(c)
		}
	}
	slices.SortStableFunc(t.calls, func(a, b *call) int { return a.Start.Compare(b.Start) })
	for i, c := range t.calls {
		c.number = i + 1
	}
}

func (t *trace) writeAttempts(c *call) {
	var layerOf []int
	if len(c.tries) > 1 {
		repeats := make([]repeat, len(c.tries)-1)
		for i := range repeats {
			repeats[i] = c.tries[i].then
		}
		c.Layers, layerOf = stack(repeats)
	}
	path := slices.Repeat([]int{1}, len(c.Layers))
	c.Attempts = make([]run.Attempt, len(c.tries))
	for i, try := range c.tries {
		attempt := &c.Attempts[i]
		*attempt, try.attempt = try.describe(), attempt
		if i > 0 {
			layer := layerOf[i-1]
			path[layer]++
			for inner := layer + 1; inner < len(path); inner++ {
				path[inner] = 1
			}
			attempt.Layer, attempt.Wait = c.Layers[layer].Name, c.tries[i-1].then.wait
		}
		if len(path) > 0 {
			attempt.Path = slices.Clone(path)
		}
		if try.unit.Role == dialect.Model {
			t.account(try)
			try.nameServedModel()
		}
	}
	first := c.units[0]
	c.Target, c.Effect, c.Optional = first.Target, first.tool.Effect, first.tool.Optional
	c.Arguments, c.ArgumentsHash = first.Tool.Arguments, first.Tool.ArgumentsHash
	c.Compensates, c.ReadsBack, c.Deduplicates = first.Tool.Declared.Compensates, first.Tool.Declared.ReadsBack, first.tool.Deduplicates
	c.Start, c.End = c.Attempts[0].Start, c.Last().End
	for i := range c.Attempts {
		if end := c.Attempts[i].End; end.After(c.End) {
			c.End = end
		}
	}
	c.TimeLost = max(c.Last().Start.Sub(c.Start), 0)
}

// hiddenByClient reports whether the SDK or the HTTP client retried a request that a hook saw, unknown to their caller.
func (t *try) hiddenByClient() bool {
	return t.unit.Hook == evidence.HookRequest && (t.then.by.Layer == run.SDKLayer || t.then.by.Layer == run.HTTPLayer)
}

func (t *try) describe() run.Attempt {
	u := t.unit
	attempt := run.Attempt{
		Target: u.Target, Start: evidence.Time(t.start), End: evidence.Time(t.end), Untimed: t.untimed,
		Silent: !t.isFinal || u.leaf.standIn || t.hiddenByClient(), KeyHash: u.HTTP.KeyHash, SpanIDs: t.spanIDs,
		Tapped: u.tapped, Fetched: u.Turn.Fetch,
	}
	if t.isFinal {
		attempt.Method, attempt.URL, attempt.Status, attempt.RetryAfter = u.HTTP.Method, u.HTTP.URL, u.HTTP.Status, u.HTTP.RetryAfter
		attempt.Reply, attempt.Refused = u.reply, u.refusal
	}
	if x := t.exchange; x != nil {
		attempt.Method, attempt.URL, attempt.Status = x.Method, x.URL, x.Status
		attempt.RetryAfter, attempt.KeyHash = cmp.Or(x.RetryAfter, attempt.RetryAfter), cmp.Or(x.KeyHash, attempt.KeyHash)
	}
	if t.failure != nil {
		attempt.Failure, attempt.Cause, attempt.Error = t.failure.Class, t.failure.Cause, failure.WithoutStack(t.err)
		attempt.Status = cmp.Or(attempt.Status, t.failure.Status)
	}
	return attempt
}
