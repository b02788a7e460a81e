package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// errNoRuns keeps a build from passing because its tests exported nothing.
var errNoRuns = errors.New("the files hold no model or tool call, so there is nothing to check")

// Gate is a set of conditions that every run must meet for a build to pass.
type Gate struct {
	maxRetries *budget.Budget
	failOn     []string
	baseline   *Baseline
}

// Breach is one condition that one run did not meet. The JSON names are those of audit --json.
type Breach struct {
	RunID string `json:"run_id"`
	// Check is "max-retries" or a rule's id.
	Check   string `json:"check"`
	Message string `json:"message"`
}

// NewGate returns nil when there is no condition. A rule that could never fire is an error.
// A baseline with no other condition checks every rule.
func NewGate(maxRetries *int, failOn []string, budgets []budget.Budget, baseline *Baseline) (*Gate, error) {
	unconditional := maxRetries == nil && len(failOn) == 0
	if unconditional && baseline == nil {
		return nil, nil
	}
	g := &Gate{baseline: baseline}
	if maxRetries != nil {
		if *maxRetries < 0 {
			return nil, errors.New("--max-retries must be 0 or more")
		}
		g.maxRetries = &budget.Budget{Metric: budget.Retries, Limit: decimal.NewFromInt(int64(*maxRetries)), Per: budget.PerRun}
	}
	var ids []string
	for _, known := range rule.All {
		ids = append(ids, known.ID)
	}
	if unconditional {
		failOn = ids
	}
	for _, id := range failOn {
		id = strings.ToLower(strings.TrimSpace(id))
		if !slices.Contains(ids, id) {
			return nil, fmt.Errorf("--fail-on: there is no rule %q; the rules are %s", id, strings.Join(ids, ", "))
		}
		g.failOn = append(g.failOn, id)
	}
	// A list of every rule is fine without budgets; this rule alone would check nothing.
	onlyBudgets := maxRetries == nil && slices.Equal(g.failOn, []string{rule.BudgetExceeded.ID})
	if onlyBudgets && len(budgets) == 0 {
		return nil, errors.New("--fail-on budget-exceeded needs a budget per run or task in --config")
	}
	return g, nil
}

// Check returns the breaches of the runs, never nil.
func (g *Gate) Check(runs []*run.Run) ([]Breach, error) {
	if len(runs) == 0 {
		return nil, errNoRuns
	}
	breaches := []Breach{}
	if b := g.maxRetries; b != nil {
		for _, over := range b.Breaches(runs, nil) {
			if !g.baseline.allowsRetries(over.Run, over.Spent.Retries) {
				breaches = append(breaches, Breach{over.Run.ID, "max-retries", b.Excess(over.Spent) + ". " + b.MainCause(over.Run).Text})
			}
		}
	}
	loads := loadsOf(runs)
	for _, r := range runs {
		for _, found := range r.Findings {
			topic := found.Topic(r.Service)
			if prefix, passes := g.baseline.judge(topic, loads[topic]); !passes && slices.Contains(g.failOn, found.Rule) {
				breaches = append(breaches, Breach{r.ID, found.Rule, prefix + found.Message})
			}
		}
	}
	return breaches, nil
}
