package templates

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

// comparedFigures are the rows of the comparison's first table.
var comparedFigures = []struct {
	label, term string
	of          func(*run.Run) string
}{
	{"Calls", "call", func(r *run.Run) string { return format.Count(r.CallCount()) }},
	{"Attempts", "attempt", func(r *run.Run) string { return runFigures(r).attempts() }},
	{"Multiplication", "multiplication", func(r *run.Run) string { return runFigures(r).multiplication() }},
	{"Cost", "cost", func(r *run.Run) string { return runFigures(r).cost() }},
	{"Retry cost", "retry cost", func(r *run.Run) string { return runFigures(r).retryCost() }},
	{"Loop cost", "loop cost", func(r *run.Run) string { return runFigures(r).loopCost() }},
	{"Waste", "waste", func(r *run.Run) string { return runFigures(r).waste() }},
	{"Time lost", "time lost", func(r *run.Run) string { return format.Duration(r.TimeLost) }},
	{"Duration", "", func(r *run.Run) string { return format.Duration(r.End.Sub(r.Start)) }},
	{"Unknown writes", "unknown write", func(r *run.Run) string { return format.Count(r.UnknownWrites) }},
	{"Findings", "", func(r *run.Run) string { return findingCount(r.Findings) }},
}

// callPair is the nth call of one target in each of two runs.
type callPair struct {
	// calls holds nil for a run that has no such call, and positions count from 1.
	calls     [2]*run.Call
	positions [2]int
}

func (p callPair) target() run.Target { return cmp.Or(p.calls[0], p.calls[1]).Target }

func (p callPair) differs() bool {
	a, b := p.calls[0], p.calls[1]
	return a == nil || b == nil || len(a.Attempts) != len(b.Attempts) || a.Failure != b.Failure || callTone(a) != callTone(b)
}

// pairsShown bounds the page for runs of thousands of calls.
const pairsShown = 100

// pairCalls lines two runs' calls up, in the order of the first run. Calls are matched by target and
// order, since two runs rarely share their arguments. Past pairsShown, only pairs that differ are kept.
func pairCalls(a, b *run.Run) (pairs []callPair, leftOut int) {
	waiting := map[run.Target][]int{}
	for i := range a.Calls {
		waiting[a.Calls[i].Target] = append(waiting[a.Calls[i].Target], i)
		pairs = append(pairs, callPair{[2]*run.Call{&a.Calls[i]}, [2]int{i + 1}})
	}
	for i := range b.Calls {
		call, at := &b.Calls[i], len(pairs)
		if queue := waiting[call.Target]; len(queue) > 0 {
			at, waiting[call.Target] = queue[0], queue[1:]
		} else {
			pairs = append(pairs, callPair{})
		}
		pairs[at].calls[1], pairs[at].positions[1] = call, i+1
	}
	all := len(pairs)
	if all > pairsShown {
		pairs = slices.DeleteFunc(pairs, func(p callPair) bool { return !p.differs() })
		pairs = pairs[:min(len(pairs), pairsShown)]
	}
	return pairs, all - len(pairs)
}
