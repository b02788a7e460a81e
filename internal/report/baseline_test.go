package report

import (
	"bytes"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/run"
)

// suite has a run for each count of wasted attempts. One with none has no finding.
func suite(wasted ...int) (runs []*run.Run) {
	for _, attempts := range wasted {
		r := &run.Run{Service: "shop"}
		if attempts > 0 {
			r.Findings = []run.Finding{{Rule: "nested-retries", WastedAttempts: attempts}}
		}
		runs = append(runs, r)
	}
	return runs
}

func TestAFindingIsWorseByItsRate(t *testing.T) {
	var earlier bytes.Buffer
	if err := (&Report{Runs: suite(8, 0)}).WriteJSON(&earlier); err != nil {
		t.Fatal(err)
	}
	baseline, err := ReadBaseline(&earlier)
	if err != nil {
		t.Fatal(err)
	}
	gate, _ := NewGate(nil, nil, nil, baseline)
	for name, test := range map[string]struct {
		runs  []*run.Run
		worse bool
	}{
		"the same": {suite(8, 0), false}, "a longer suite": {suite(8, 0, 8, 0), false}, "better": {suite(2, 0), false},
		"in more runs": {suite(1, 1), true}, "more attempts": {suite(26, 0), true},
	} {
		breaches, err := gate.Check(test.runs)
		if err != nil || (len(breaches) > 0) != test.worse || test.worse && !strings.HasPrefix(breaches[0].Message, "Worse") {
			t.Errorf("%s: %v, %v", name, breaches, err)
		}
	}
}
