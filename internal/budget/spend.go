package budget

import (
	"cmp"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// Spend holds what the metrics are made of.
type Spend struct {
	Calls    int64 `json:"calls,omitempty"`
	Attempts int64 `json:"attempts,omitempty"`
	// Retries counts every Repeat.
	Retries int64 `json:"retries,omitempty"`
	// USD is the money that the budget's metric counts, and retry cost for one that counts none.
	USD decimal.Decimal `json:"usd"`
}

// Plus returns the sum of two spends.
func (s Spend) Plus(other Spend) Spend {
	return Spend{s.Calls + other.Calls, s.Attempts + other.Attempts, s.Retries + other.Retries, run.AddUSD(s.USD, other.USD)}
}

// Minus returns the difference of two spends.
func (s Spend) Minus(other Spend) Spend {
	return Spend{s.Calls - other.Calls, s.Attempts - other.Attempts, s.Retries - other.Retries, s.USD.Sub(other.USD)}
}

// Charge is a repeat or a call's waste, at the time it was spent. A healthy run has none.
type Charge struct {
	Target string
	// Tool is the tool that a model's cost was spent on repeating. Budgets of both count it.
	Tool                string
	At                  time.Time
	Retries             int64
	RetryCost, LoopCost decimal.Decimal
}

// Charges lists what a run spent on repeats.
func Charges(r *run.Run) (charges []Charge) {
	repeats := Repeats(r)
	for _, repeat := range repeats {
		charges = append(charges, Charge{Target: repeat.Target.Name, At: repeat.At, Retries: 1})
	}
	rounds := r.Rounds()
	for i := range r.Calls {
		call := &r.Calls[i]
		if call.RetryCostUSD.IsZero() && call.LoopCostUSD.IsZero() {
			continue
		}
		charge := Charge{Target: call.Target.Name, At: call.Last().Start, RetryCost: call.RetryCostUSD, LoopCost: call.LoopCostUSD}
		if call.Within > 0 {
			charge.Tool = r.Calls[call.Within-1].Target.Name
		}
		if call.AskedAgain {
			if asked := AskedFor(repeats, call); asked != nil {
				charge.Tool = asked.Target.Name
			}
		}
		if call.LoopCostUSD.IsPositive() {
			charge.Tool = rounds[i].Tool
		}
		charges = append(charges, charge)
	}
	return charges
}

// AimsAt reports whether the budget applies to a target.
func (b *Budget) AimsAt(target string) bool { return b.Target == "" || b.Target == target }

// An entry is something that counts against one budget.
type entry struct {
	Spend
	// blamed is the target that it was spent on.
	blamed string
	at     time.Time
}

func (b *Budget) entries(r *run.Run) (entries []entry) {
	if b.Metric == Cost {
		for i := range r.Calls {
			for j := range r.Calls[i].Attempts {
				if a := &r.Calls[i].Attempts[j]; b.AimsAt(a.Target.Name) && a.Cost().IsPositive() {
					entries = append(entries, entry{Spend{USD: a.Cost()}, a.Target.Name, a.Start})
				}
			}
		}
		return entries
	}
	for _, charge := range Charges(r) {
		spent := Spend{Retries: charge.Retries, USD: charge.RetryCost}
		if b.Metric == Waste {
			spent.USD = run.AddUSD(spent.USD, charge.LoopCost)
		}
		if (b.AimsAt(charge.Target) || b.AimsAt(charge.Tool)) && (spent.Retries > 0 || spent.USD.IsPositive()) {
			entries = append(entries, entry{spent, cmp.Or(charge.Tool, charge.Target), charge.At})
		}
	}
	return entries
}

// Spent adds up a run's spend on the budget's target. Last is when it last added to it, and zero if it never did.
func (b *Budget) Spent(r *run.Run) (spent Spend, last time.Time) {
	for i := range r.Calls {
		if call := &r.Calls[i]; b.AimsAt(call.Target.Name) {
			spent.Calls++
			spent.Attempts += int64(len(call.Attempts))
		}
	}
	for _, e := range b.entries(r) {
		if spent = spent.Plus(e.Spend); e.at.After(last) {
			last = e.at
		}
	}
	return spent, last
}

// Breach is a run or a task over its budget.
type Breach struct {
	// Run is the run that took the total over the limit.
	Run *run.Run
	// Task is empty where the run stands alone.
	Task string
	// Spent is the total up to and with Run, and Last the time of Run's newest charge.
	Spent Spend
	Last  time.Time
}

// Share is what some runs that are not at hand spent of their task's budget. RunID and Start are the last one's.
type Share struct {
	Spend
	RunID, Task string
	Start       time.Time
}

// Breaches finds the runs that pass a budget per run or task. Of a task, that is every run that
// adds to a total over the limit; a run outside any task is a task of its own. Others holds the
// tasks' other runs. Both lists are ordered by start.
func (b *Budget) Breaches(runs []*run.Run, others []Share) (breaches []Breach) {
	if b.Per != PerRun && b.Per != PerTask {
		return nil
	}
	totals := map[string]Spend{}
	for _, r := range runs {
		for ; len(others) > 0 && !others[0].Start.After(r.Start); others = others[1:] {
			totals[others[0].Task] = totals[others[0].Task].Plus(others[0].Spend)
		}
		if !b.Scope.Covers(r.Scope()) {
			continue
		}
		breach := Breach{Run: r}
		breach.Spent, breach.Last = b.Spent(r)
		adds := breach.Spent.Retries > 0 || breach.Spent.USD.IsPositive()
		if b.Per == PerTask && r.Task != "" {
			totals[r.Task] = totals[r.Task].Plus(breach.Spent)
			breach.Task, breach.Spent = r.Task, totals[r.Task]
		}
		if adds && b.Passed(breach.Spent) {
			breaches = append(breaches, breach)
		}
	}
	return breaches
}
