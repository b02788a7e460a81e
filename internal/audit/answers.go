package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
)

// mergeAnswers makes one request of the model nodes that share a response id, or a library's id for
// one try. Those that ran together are twins. A later one is a fetch, or an answer from a cache.
func (t *trace) mergeAnswers() {
	var groups [][]*node
	at := map[string]int{}
	for _, n := range t.nodes {
		id := cmp.Or(n.Turn.ResponseID, n.Turn.CallID)
		if n.Role != dialect.Model || id == "" {
			continue
		}
		if n.isBehindGateway() {
			id = "gateway " + id
		}
		if _, seen := at[id]; !seen {
			at[id], groups = len(groups), append(groups, nil)
		}
		groups[at[id]] = append(groups[at[id]], n)
	}
	changed := false
	for _, group := range groups {
		changed = len(group) > 1 && mergeGroup(group) || changed
	}
	if changed {
		t.arrange()
	}
}

// mergeGroup takes nodes ordered by start.
func mergeGroup(group []*node) (changed bool) {
	first, twins := group[0], group[:1:1]
	for _, n := range group[1:] {
		together := !follows(n.Start, first.end) || n.isBelow(first)
		switch {
		case n.Role != dialect.Model:
		case !maySharePrompt(first, n) || !together && n.Turn.ResponseID == "":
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

// nest puts each twin under the next longer one. A hook's is the request itself, and so the innermost.
func nest(twins []*node) (changed bool) {
	slices.SortStableFunc(twins, func(a, b *node) int {
		return cmp.Or(cmp.Compare(a.Hook, b.Hook), cmp.Compare(b.end-b.Start, a.end-a.Start))
	})
	for i, n := range twins[1:] {
		if outer, top := twins[i], n.outermost(); !n.isBelow(outer) && !outer.isBelow(n) {
			if top == outer || outer.isBelow(top) || top.Turn.ResponseID != "" && top != n {
				top = n
			}
			top.parent, changed = outer, true
		}
	}
	return changed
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
	case outer.ResponseID != "" && outer.ResponseID == within.ResponseID, n.OnOuterSpan:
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
