package whatif

import (
	"cmp"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

const (
	// KeptPercent of the calls that a retry rescued are kept by a recommendation.
	KeptPercent = 95
	// enoughRescues is the least number of which KeptPercent is not simply all.
	enoughRescues = 20
)

// Recorded describes the runs as they were. The JSON names are those of the API.
type Recorded struct {
	Runs     int64           `json:"runs"`
	Calls    int64           `json:"calls"`
	Attempts int64           `json:"attempts"`
	CostUSD  decimal.Decimal `json:"cost_usd"`
	// CostBound is how CostUSD may be off.
	CostBound run.Bound `json:"-"`
	// Rescued calls succeeded on a retry or a correction.
	Rescued int64 `json:"rescued_calls"`
	// BlindRuns may hide retries.
	BlindRuns int64 `json:"blind_runs"`
	// Targets holds those that were retried, by their number of retries.
	Targets []*Curve `json:"targets"`
	// Budget is nil when nothing was retried.
	Budget *Advice `json:"recommended_budget"`
}

// Advice is the fewest retries that keep KeptPercent of the rescued calls.
type Advice struct {
	Retries int `json:"retries"`
	// Thin marks advice that rests on too few rescued calls to trust.
	Thin bool `json:"thin"`
}

// Curve is a target's chance of success by attempt number. A fallback ends a call's part in it.
type Curve struct {
	Target run.Target `json:"target"`
	// Attempts has an entry for each attempt number, from 1.
	Attempts []Odds `json:"attempts"`
	// PerCall is the advice for one call of the target.
	PerCall Advice `json:"recommended_per_call"`

	retries int
	rescues []int
}

// Odds counts the calls that got as far as an attempt, and those that it then succeeded for.
type Odds struct {
	Reached   int64 `json:"reached"`
	Succeeded int64 `json:"succeeded"`
}

// Describe counts what was recorded of the recording's target, and recommends budgets.
func (rec *Recording) Describe() Recorded {
	d := Recorded{Runs: int64(len(rec.runs)), Targets: []*Curve{}}
	curves := map[run.Target]*Curve{}
	var needed []int
	var retried bool
	for _, r := range rec.runs {
		if len(r.Visibility.Blind) > 0 {
			d.BlindRuns++
		}
		for _, call := range r.calls {
			if !call.aimed {
				continue
			}
			d.Calls, d.Attempts, d.CostUSD = d.Calls+1, d.Attempts+int64(len(call.Attempts)), d.CostUSD.Add(call.CostUSD)
			d.CostBound = d.CostBound.Or(call.CostBound())
			if curves[call.Target] == nil {
				curves[call.Target] = &Curve{Target: call.Target}
				d.Targets = append(d.Targets, curves[call.Target])
			}
			curves[call.Target].add(call.Call)
		}
		for before, repeat := range r.repeats {
			retried = true
			if repeat.Call >= 0 && r.Calls[repeat.Call].Failure == "" && repeat.Attempt == r.Calls[repeat.Call].Retries() {
				needed = append(needed, before+1)
			}
		}
	}
	if d.Rescued = int64(len(needed)); retried {
		d.Budget = new(advise(needed))
	}
	d.Targets = slices.DeleteFunc(d.Targets, func(c *Curve) bool { return c.retries == 0 })
	slices.SortStableFunc(d.Targets, func(a, b *Curve) int { return cmp.Compare(b.retries, a.retries) })
	for _, curve := range d.Targets {
		curve.PerCall = advise(curve.rescues)
	}
	return d
}

func (c *Curve) add(call *run.Call) {
	for i := 0; i < len(call.Attempts) && call.Attempts[i].Target == call.Target; i++ {
		if i == len(c.Attempts) {
			c.Attempts = append(c.Attempts, Odds{})
		}
		c.Attempts[i].Reached++
		c.retries += min(i, 1)
		if a := &call.Attempts[i]; a.Failure == "" && a.Refused == nil {
			c.Attempts[i].Succeeded++
			if i > 0 {
				c.rescues = append(c.rescues, i)
			}
		}
	}
}

// advise takes the number of retries that each rescued call needed.
func advise(needed []int) Advice {
	advice := Advice{Thin: len(needed) < enoughRescues}
	if len(needed) > 0 {
		slices.Sort(needed)
		advice.Retries = needed[(len(needed)*KeptPercent+99)/100-1]
	}
	return advice
}
