package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// blockOf returns the refusal that ended one request of a unit, or nil. X is nil for the unit's last
// where no record of its own shows that.
func (u *unit) blockOf(x *exchange) *run.Block {
	if u.Role != dialect.Model {
		return nil
	}
	at, spanIDs, told := u.Start, u.spanIDs, ""
	if x == nil || x == u.final {
		told = u.Error.Message
	}
	var attrs evidence.Attrs
	if x != nil {
		if !x.failed() {
			return nil
		}
		at, spanIDs, told, attrs = x.start, x.spanIDs, x.err.Message+told, cmp.Or(x.tap, x.node).record.Attrs
	}
	by, why := attrs.Get(evidence.BlockedBy), attrs.Get(evidence.BlockedWhy)
	if by == "" {
		if !strings.Contains(told, evidence.BlockedCode) {
			return nil
		}
		why = whyIn(told)
	}
	return &run.Block{By: by, Why: why, Target: u.Target, First: evidence.Time(at), SpanIDs: spanIDs}
}

// whyIn takes the reason out of a refusal's message, however a client has wrapped that.
func whyIn(text string) string {
	text, _, whole := strings.Cut(text, " "+evidence.BlockedEnd)
	if at := strings.LastIndex(text, evidence.BlockedCode+": "); whole && at >= 0 {
		return text[at+len(evidence.BlockedCode+": "):]
	}
	return "A budget or a stop refused the request."
}

// takeIfBlocked reports whether nothing of a unit was sent, and then notes its refusals.
func (u *unit) takeIfBlocked() bool {
	if u.failure == nil {
		return false
	}
	requests := u.exchanges
	if len(requests) == 0 {
		if resends, _ := dialect.ResendsInError(u.Error.Message); resends+u.HTTP.Resends+len(u.leaf.lines) > 0 {
			return false
		}
		requests = []*exchange{nil}
	}
	if slices.ContainsFunc(requests, func(x *exchange) bool { return u.blockOf(x) == nil }) {
		return false
	}
	for _, x := range requests {
		u.blocked = append(u.blocked, *u.blockOf(x))
	}
	return true
}

// withoutBlocked takes the refusals out of the tries of a unit of which something was sent.
func (u *unit) withoutBlocked(tries []*try) []*try {
	final := tries[len(tries)-1]
	blockOf := func(one *try) *run.Block {
		if one.failure == nil || one.exchange == nil && one != final {
			return nil
		}
		return u.blockOf(one.exchange)
	}
	if len(tries) == 1 || !slices.ContainsFunc(tries, func(one *try) bool { return blockOf(one) == nil }) {
		return tries
	}
	tries = slices.DeleteFunc(tries, func(one *try) bool {
		block := blockOf(one)
		if block != nil {
			u.blocked = append(u.blocked, *block)
		}
		return block != nil
	})
	if last := tries[len(tries)-1]; last != final {
		last.isFinal, last.spanIDs = true, slices.Concat(u.spanIDs, last.spanIDs)
	}
	return tries
}

// withRequest adds one request to the block of its budget or stop, since a wrapper can knock without end.
func withRequest(blocks []run.Block, one run.Block) []run.Block {
	one.Last, one.Requests = one.First, 1
	at := slices.IndexFunc(blocks, func(b run.Block) bool { return b.By == one.By && b.Observed == one.Observed })
	if at < 0 {
		return append(blocks, one)
	}
	all := blocks[at]
	if one.First.Before(all.First) {
		one, all = all, one
	}
	if one.Last.After(all.Last) {
		all.Last = one.Last
	}
	all.Requests, all.CostUSD = all.Requests+one.Requests, run.AddUSD(all.CostUSD, one.CostUSD)
	blocks[at] = all
	return blocks
}

// describeBlocks comes after pricing, as an observed request has a cost.
func (t *trace) describeBlocks(audited *run.Run) {
	for _, u := range t.units {
		for _, one := range u.blocked {
			audited.Blocks = withRequest(audited.Blocks, one)
		}
	}
	for _, c := range t.calls {
		for _, one := range c.tries {
			if one.exchange == nil || one.unit.Role != dialect.Model {
				continue
			}
			attrs := cmp.Or(one.exchange.tap, one.exchange.node).record.Attrs
			for by := range strings.FieldsSeq(attrs.Get(evidence.ObservedBy)) {
				audited.Blocks = withRequest(audited.Blocks, run.Block{
					By: by, Observed: true, Why: attrs.Get(evidence.BlockedWhy), Target: one.attempt.Target,
					First: one.attempt.Start, CostUSD: one.attempt.Cost(), SpanIDs: one.exchange.spanIDs,
				})
			}
		}
	}
	slices.SortStableFunc(audited.Blocks, func(a, b run.Block) int { return a.First.Compare(b.First) })
	for _, n := range t.nodes {
		switch {
		case n.Target.Kind != run.ModelTarget:
		case n.isTap() && !n.record.Parent.IsZero(), n.Hook != "" && n.record.Attrs.Get(evidence.Relayed) == "true":
			audited.Passage = run.Traced
			return
		case n.isTap():
			audited.Passage = run.Untraced
		}
	}
}
