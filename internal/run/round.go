package run

import "slices"

// Round is a call's place in a loop.
type Round struct {
	// Number counts from 1, so a repeat's is at least 2. It is 0 for a call that is in no loop.
	Number int
	// Tool is the call's own, or the one that a model turn asked for.
	Tool string
}

// Rounds holds an entry for each call, and is nil for a run with no loop.
func (r *Run) Rounds() []Round {
	if len(r.Loops) == 0 {
		return nil
	}
	rounds, repeats, next := make([]Round, len(r.Calls)), make([]int, len(r.Loops)), make([]Round, len(r.Loops))
	for i := range r.Calls {
		if call := &r.Calls[i]; call.Loop > 0 && call.Target.Kind == ToolTarget {
			at := call.Loop - 1
			rounds[i] = Round{2 + repeats[at]/len(r.Loops[at].Tools), call.Target.Name}
			repeats[at], next[at] = repeats[at]+1, rounds[i]
		}
	}
	for i := range slices.Backward(r.Calls) {
		switch call := &r.Calls[i]; {
		case call.Loop == 0:
		case call.Target.Kind == ToolTarget:
			next[call.Loop-1] = rounds[i]
		default:
			rounds[i] = next[call.Loop-1]
		}
	}
	return rounds
}
