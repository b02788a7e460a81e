package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
)

// mergeAnswers makes one request of the model nodes that share a response id, or a library's id for
// one try. Those that ran together are twins. A later one is a fetch, or an answer from a cache.
func (t *trace) mergeAnswers() {
	t.mergeBy(func(turn *dialect.Turn) string { return turn.ResponseID })
	t.mergeBy(func(turn *dialect.Turn) string { return turn.CallID })
}

func (t *trace) mergeBy(idOf func(*dialect.Turn) string) {
	type key struct {
		id            string
		behindGateway bool
	}
	var firsts []key
	groups := map[key][]*node{}
	for _, n := range t.nodes {
		if id := idOf(&n.Turn); n.Role == dialect.Model && id != "" {
			k := key{id, n.isBehindGateway()}
			if groups[k] = append(groups[k], n); len(groups[k]) == 2 {
				firsts = append(firsts, k)
			}
		}
	}
	changed := false
	for _, k := range firsts {
		changed = mergeGroup(groups[k]) || changed
	}
	if changed {
		t.arrange()
	}
}

// mergeGroup takes nodes ordered by start.
func mergeGroup(group []*node) (changed bool) {
	first, twins := group[0], group[:1:1]
	for _, n := range group[1:] {
		together := !follows(n.Start, first.end) || n.wrapper != nil && slices.Contains(twins, n.wrapper)
		sameAnswer := n.Turn.ResponseID != "" && n.Turn.ResponseID == first.Turn.ResponseID
		switch {
		case n.Role != dialect.Model:
		case !maySharePrompt(first, n) || !together && !sameAnswer || len(twins) == maxWrappers:
			changed = nest(twins) || changed
			first, twins = n, []*node{n}
		case together:
			twins = append(twins, n)
		default:
			// A response that is worked out in the background has its usage only when it is fetched.
			if first.Turn.Usage == nil {
				first.Turn.Usage, first.Turn.CacheCounted = n.Turn.Usage, n.Turn.CacheCounted
			}
			n.outermost().demote()
			changed = true
		}
	}
	return nest(twins) || changed
}

// maySharePrompt is false where a server gave one id to requests that were plainly different, as local ones and mocks do.
func maySharePrompt(a, b *node) bool {
	if a.Turn.Fetch || b.Turn.Fetch {
		return true
	}
	x, y := a.Turn.Usage, b.Turn.Usage
	bothCount := x != nil && y != nil
	if a.source() != b.source() {
		return !bothCount || x.Input == y.Input || x.Output == y.Output || !follows(b.Start, a.end)
	}
	samePrompt := !differ(a.Turn.PromptHash, b.Turn.PromptHash) || b.isBelow(a)
	return samePrompt && (!bothCount || x.Input == y.Input && x.Output == y.Output || b.isBelow(a)) && a.Error.Failed == b.Error.Failed
}

// nest puts each twin, with its wrappers, under the next longer one. A hook's is the request itself, and so the innermost.
func nest(twins []*node) (changed bool) {
	var tops []*node
	for _, n := range twins {
		tops = append(tops, n.outermost())
	}
	var apart []*node
	for _, top := range tops {
		if !slices.Contains(apart, top) && !slices.ContainsFunc(tops, top.isWrappedBy) {
			apart = append(apart, top)
		}
	}
	slices.SortStableFunc(apart, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.innermost().Hook, b.innermost().Hook), cmp.Compare(b.end-b.Start, a.end-a.Start))
	})
	for i := 1; i < len(apart); i++ {
		if outer := apart[i-1].innermost(); !outer.isBelow(apart[i]) {
			apart[i].parent, changed = outer, true
		}
	}
	return changed
}

func (n *node) isWrappedBy(outer *node) bool {
	for level := 0; n.wrapper != nil && level < maxWrappers; level++ {
		if n = n.wrapper; n == outer {
			return true
		}
	}
	return false
}

// innermost returns the node of the last try that n wraps, or n.
func (n *node) innermost() *node {
	for level := 0; len(n.inner) > 0 && level < maxWrappers; level++ {
		n = n.inner[len(n.inner)-1]
	}
	return n
}

// outermost returns the last wrapper that holds nothing but n.
func (n *node) outermost() *node {
	for level := 0; n.wrapper != nil && len(n.wrapper.inner) == 1 && level < maxWrappers; level++ {
		n = n.wrapper
	}
	return n
}

// isOtherRequest reports whether a model node below n cannot be the request that n describes, or a try of it.
func (n *node) isOtherRequest(inner *node) bool {
	outer, within := &n.Turn, &inner.Turn
	switch {
	case outer.ResponseID != "" && outer.ResponseID == within.ResponseID, n.OnOuterSpan, n.sharesCallID(inner):
		return false
	case dialect.DifferentAnswers(outer.ResponseID, within.ResponseID):
		return true
	case outer.Usage == nil && outer.ResponseID == "" && !n.Error.Failed && n.record.Name != inner.record.Name:
		return false // A wrapper of a stream can end before the request is sent.
	case n.source() == inner.source() && outer.Usage != nil && within.Usage != nil && outer.Usage.Input < within.Usage.Input:
		return true
	}
	// Another service has another clock.
	return n.record.Origin.Service == inner.record.Origin.Service && n.end > n.Start && inner.Start >= n.end-slack/2 && inner.end > n.end+slack
}

// sharesCallID looks past a span that has no id of its own, to the one around it.
func (n *node) sharesCallID(inner *node) bool {
	id := n.Turn.CallID
	if id == "" && n.operation != nil {
		id = n.operation.Turn.CallID
	}
	return id != "" && id == inner.Turn.CallID
}

// nameModels gives a failed request that names no model that of its address, else of the nearest request that was like it.
func (t *trace) nameModels() {
	isNameless := func(u *unit) bool { return u.Role == dialect.Model && u.Target.Name == "" }
	for i, u := range t.units {
		if u.leaf.guessed && u.final != nil && u.final.tap != nil {
			u.Target = u.final.tap.Target
		}
		if isNameless(u) {
			u.Target.Name = dialect.ModelInAddress(u.address())
		}
		if isNameless(u) && u.failure != nil {
			if like := likeRequest(t.units, i); like != nil {
				u.Target.Provider, u.Target.Name = cmp.Or(u.Target.Provider, like.Target.Provider), like.Target.Name
			}
		}
	}
	for _, u := range t.units {
		u.Target.Name = cmp.Or(u.Target.Name, "unknown")
		if u.Role == dialect.Model {
			u.Target.Provider = cmp.Or(dialect.CloudAt(u.leaf.record, u.address()), u.Target.Provider)
		}
	}
}

// address is where a unit's last request went, without its query.
func (u *unit) address() string {
	if len(u.exchanges) > 0 {
		return u.exchanges[len(u.exchanges)-1].Path()
	}
	return u.HTTP.Path()
}

// likeRequest prefers a unit with the same prompt, and then a later one to an earlier, as that is the retry.
func likeRequest(units []*unit, at int) (like *unit) {
	const nearby = 32
	u, best := units[at], 0
	for i := max(0, at-nearby); i < min(len(units), at+nearby); i++ {
		other := units[i]
		sameWay := u.address() != "" && u.address() == other.address() || u.leaf.source() == other.leaf.source() && u.address() == other.address() ||
			u.leaf.standIn && other.address() == ""
		if other.Role != dialect.Model || other.Target.Name == "" || other.Turn.Embedding != u.Turn.Embedding || !sameWay || differ(u.Agent, other.Agent) {
			continue
		}
		score := nearby + 1 - (at - i)
		if i > at {
			score = 2*nearby + 1 - (i - at)
		}
		if u.Turn.PromptHash != "" && u.Turn.PromptHash == other.Turn.PromptHash {
			score += 2 * nearby
		}
		if score > best {
			like, best = other, score
		}
	}
	return like
}
