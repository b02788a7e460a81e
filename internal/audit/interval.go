package audit

import (
	"sort"
	"time"
)

// slack allows for Node.js, whose spans start on whole milliseconds and can outlast their parent.
const slack = int64(2 * time.Millisecond)

// follows reports whether something that starts at start can be a reaction to what ended at end.
func follows(start, end int64) bool {
	const millisecond = int64(time.Millisecond)
	return start >= end || start%millisecond == 0 && start+millisecond >= end
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

// A timeIndex finds the nodes that were open at a given time.
type timeIndex struct {
	nodes []*node
	// reach holds the latest end among the nodes up to each position.
	reach []int64
}

// indexBy indexes the nodes, which are ordered by start, that include accepts.
func indexBy(nodes []*node, include func(*node) bool) timeIndex {
	var index timeIndex
	var reach int64
	for _, n := range nodes {
		if include(n) {
			reach = max(reach, n.end)
			index.nodes, index.reach = append(index.nodes, n), append(index.reach, reach)
		}
	}
	return index
}

// best returns the node open at the time that has the lowest cost, among those that fit.
func (index timeIndex) best(at int64, cost func(*node) (cost int64, fits bool)) *node {
	return index.near(at, slack, cost)
}

// near is best for the nodes that were open within some time of at.
func (index timeIndex) near(at, within int64, cost func(*node) (cost int64, fits bool)) *node {
	// The bound keeps a run with thousands of parallel calls from taking quadratic time.
	const mostCandidates = 512
	var best *node
	var lowest int64
	after := sort.Search(len(index.nodes), func(i int) bool { return index.nodes[i].Start > at+within })
	for i := after - 1; i >= max(0, after-mostCandidates) && index.reach[i]+within >= at; i-- {
		if n := index.nodes[i]; n.end+within >= at {
			if c, fits := cost(n); fits && (best == nil || c < lowest) {
				best, lowest = n, c
			}
		}
	}
	return best
}

// overlaps reports whether any node was open at some time when n was.
func (index timeIndex) overlaps(n *node) bool {
	after := sort.Search(len(index.nodes), func(i int) bool { return index.nodes[i].Start > n.end+slack })
	return after > 0 && index.reach[after-1]+slack >= n.Start
}

// penalty outweighs any distance in time within a run.
const penalty = int64(1000 * time.Hour)

func penaltyIf(condition bool) int64 {
	if condition {
		return penalty
	}
	return 0
}

// overlapsAny reports whether n was open at the same time as one of the last few of others.
func overlapsAny(n *node, others []*node) bool {
	const recent = 8
	for _, other := range others[max(0, len(others)-recent):] {
		if !follows(n.Start, other.end) && !follows(other.Start, n.end) {
			return true
		}
	}
	return false
}
