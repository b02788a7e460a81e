package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

// Baseline is what an earlier build's runs did. A gate lets pass what is no worse.
type Baseline struct {
	loads map[run.Topic]load
	// mostRetries is that of any run, by its service and name.
	mostRetries map[[2]string]int64
}

// A load is how much there is of a finding for each run of its service, so that a longer test suite is no worse.
type load struct{ findings, wastedAttempts, runs int64 }

func (l load) exceeds(other load) bool {
	return l.findings*other.runs > other.findings*l.runs || l.wastedAttempts*other.runs > other.wastedAttempts*l.runs
}

// ReadBaseline reads what audit --json or run --report wrote.
func ReadBaseline(from io.Reader) (*Baseline, error) {
	var earlier Report
	if err := json.NewDecoder(from).Decode(&earlier); err != nil {
		return nil, fmt.Errorf("it is not the JSON of audit --json: %w", err)
	}
	for _, r := range earlier.Runs {
		if r == nil || slices.ContainsFunc(r.Calls, func(c run.Call) bool { return len(c.Attempts) == 0 }) {
			return nil, errors.New("a run in it is not as audit --json writes one")
		}
	}
	if len(earlier.Runs) == 0 {
		return nil, errors.New("it holds no runs; make it with audit --json")
	}
	b := &Baseline{loads: loadsOf(earlier.Runs), mostRetries: map[[2]string]int64{}}
	for _, r := range earlier.Runs {
		spent, _ := (&budget.Budget{Metric: budget.Retries}).Spent(r)
		name := [2]string{r.Service, r.Name}
		b.mostRetries[name] = max(b.mostRetries[name], spent.Retries)
	}
	return b, nil
}

func loadsOf(runs []*run.Run) map[run.Topic]load {
	perService, loads := map[string]int64{}, map[run.Topic]load{}
	for _, r := range runs {
		perService[r.Service]++
	}
	for _, r := range runs {
		for _, found := range r.Findings {
			l := loads[found.Topic(r.Service)]
			loads[found.Topic(r.Service)] = load{l.findings + 1, l.wastedAttempts + int64(found.WastedAttempts), perService[r.Service]}
		}
	}
	return loads
}

// judge returns what to say before a finding that does not pass.
func (b *Baseline) judge(topic run.Topic, now load) (prefix string, passes bool) {
	if b == nil {
		return "", false
	}
	before, known := b.loads[topic]
	if !known {
		return "New since the baseline. ", false
	}
	return "Worse than in the baseline. ", !now.exceeds(before)
}

func (b *Baseline) allowsRetries(r *run.Run, retries int64) bool {
	return b != nil && retries <= b.mostRetries[[2]string{r.Service, r.Name}]
}
