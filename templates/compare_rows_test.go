package templates

import (
	"slices"
	"testing"

	"github.com/retrylens/retrylens/internal/run"
)

func runOfCalls(targets ...string) *run.Run {
	r := &run.Run{}
	for _, name := range targets {
		r.Calls = append(r.Calls, run.Call{Target: run.Target{Name: name}, Attempts: make([]run.Attempt, 1)})
	}
	return r
}

func TestCallsArePairedByTargetAndOrder(t *testing.T) {
	pairs, _ := pairCalls(runOfCalls("model", "read", "model", "write"), runOfCalls("model", "undo", "model", "read"))
	var got [][2]int
	for _, pair := range pairs {
		got = append(got, pair.positions)
	}
	if want := [][2]int{{1, 1}, {2, 4}, {3, 3}, {4, 0}, {0, 2}}; !slices.Equal(got, want) {
		t.Errorf("positions = %v, want %v", got, want)
	}
}

func TestLongRunsShowOnlyTheCallsThatDiffer(t *testing.T) {
	polls := slices.Repeat([]string{"poll"}, 5000)
	a, b := runOfCalls(polls...), runOfCalls(polls...)
	b.Calls[4000].Attempts = make([]run.Attempt, 3)
	if pairs, leftOut := pairCalls(a, b); len(pairs) != 1 || pairs[0].positions[1] != 4001 || leftOut != 4999 {
		t.Errorf("%d pairs shown and %d left out, want the one that differs", len(pairs), leftOut)
	}
}
