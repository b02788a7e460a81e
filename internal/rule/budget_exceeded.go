package rule

import (
	"fmt"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

// BudgetExceeded has no check of its own, as it needs the budgets: see ApplyBudget.
var BudgetExceeded = &Rule{
	ID:       "budget-exceeded",
	Title:    "The run passed a budget",
	Severity: run.Warning,
	Explanation: "The run, or its task with it, went over a limit that you set on retries, retry cost, multiplication, waste or cost. " +
		"The model's repeated and corrected tool calls count as retries.",
	Fix: "Give the whole run one budget in the agent, shared by every layer and by the model's repeats, and stop " +
		"or hand off when it is spent.",
	flags: bothFlags,
}

// ApplyBudget adds a finding to each run that passed the budget. See budget.Breaches for the arguments.
func ApplyBudget(b *budget.Budget, runs []*run.Run, others []budget.Share) {
	for _, breach := range b.Breaches(runs, others) {
		who := "The run"
		if breach.Task != "" {
			who = "With this run, its task"
		}
		cause := b.MainCause(breach.Run)
		// The waste is left to the rules that name its cause.
		breach.Run.Findings = append(breach.Run.Findings, BudgetExceeded.withFlags(breach.Run, BudgetExceeded.Complete(run.Finding{
			Target: cause.Target, Call: cause.Call, SpanIDs: cause.SpanIDs,
			Message: fmt.Sprintf("%s passed the budget “%s”: %s. %s", who, b.Name, b.Excess(breach.Spent), cause.Text),
		})))
	}
}
