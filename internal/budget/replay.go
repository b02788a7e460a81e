package budget

import (
	"time"

	"github.com/shopspring/decimal"
)

// Event is something that a stored run did.
type Event struct {
	At        time.Time
	Run, Task string
	// EndedWell is said of the run.
	EndedWell bool
	// Model is set for a model request, which is what can be refused. Cost and Repeat are of that request.
	Model  string
	Cost   decimal.Decimal
	Repeat bool
	// Spend is what the event counts against the budget.
	Spend
}

// Blocked is what a budget would have done, had it blocked. The JSON names are those of the API.
type Blocked struct {
	Requests int64           `json:"requests"`
	SavedUSD decimal.Decimal `json:"saved_usd"`
	// Runs had a request refused, and EndedWell of them had succeeded.
	Runs      int64 `json:"runs"`
	EndedWell int64 `json:"runs_that_ended_well"`
}

// Replay decides about stored requests as a gate would have that knew all spend at once.
type Replay struct {
	Blocked
	budget *Budget
	window time.Duration
	// accounts are by run or task. A window has one, and recent holds what it has counted.
	accounts map[[2]string]*replayed
	recent   []Event
	// refused holds the time of each run's last refused request.
	refused map[string]time.Time
}

type replayed struct {
	Spend
	ended bool
}

// Replay starts one with nothing spent.
func (b *Budget) Replay() *Replay {
	return &Replay{budget: b, window: b.Window(), accounts: map[[2]string]*replayed{}, refused: map[string]time.Time{}}
}

// Add takes the events in order of time, and a request before what else its run did at that time.
func (r *Replay) Add(e Event) {
	a := r.account(&e)
	last, cutBefore := r.refused[e.Run]
	switch b := r.budget; {
	case e.Model != "" && b.Holds(e.Model) && (a.ended || b.Refuses(a.Spend, e.Repeat && b.AimsAt(e.Model))):
		a.ended, r.refused[e.Run] = r.window == 0, e.At
		r.Requests, r.SavedUSD = r.Requests+1, r.SavedUSD.Add(e.Cost)
		if !cutBefore {
			if r.Runs++; e.EndedWell {
				r.EndedWell++
			}
		}
	case e.Model == "" && last.Equal(e.At):
		// It is the charge for a request that was refused.
	default:
		if a.Spend = a.Plus(e.Spend); r.window > 0 {
			r.recent = append(r.recent, Event{At: e.At, Spend: e.Spend})
		}
	}
}

func (r *Replay) account(e *Event) *replayed {
	var key [2]string
	switch {
	case r.window > 0:
	case r.budget.Per == PerTask && e.Task != "":
		key[0] = e.Task
	default:
		key[1] = e.Run
	}
	a := r.accounts[key]
	if a == nil {
		a = &replayed{}
		r.accounts[key] = a
	}
	for ; len(r.recent) > 0 && e.At.Sub(r.recent[0].At) >= r.window; r.recent = r.recent[1:] {
		a.Spend = a.Minus(r.recent[0].Spend)
	}
	return a
}
