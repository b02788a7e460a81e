package whatif

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// Result is what a policy would have saved and lost. The JSON names are those of the API.
type Result struct {
	Policy        Policy          `json:"policy"`
	AttemptsSaved int64           `json:"attempts_saved"`
	SavedUSD      decimal.Decimal `json:"saved_usd"`
	TimeSaved     time.Duration   `json:"time_saved_ns"`
	// Uncosted and Untimed count the cut attempts that SavedUSD and TimeSaved leave out, wholly or in part.
	Uncosted int64 `json:"uncosted_attempts"`
	Untimed  int64 `json:"untimed_attempts"`
	// SavedAtMost marks a SavedUSD that may be too high, as cache counts cannot be seen.
	SavedAtMost bool `json:"saved_at_most,omitempty"`
	// CallsLost succeeded only thanks to a retry that is cut.
	CallsLost int64 `json:"calls_lost"`
	// CallsRefused succeeded at the first try, which an open breaker would have refused.
	CallsRefused int64 `json:"calls_refused"`
	// LoopsStopped counts the loops that are cut short. PollsStopped are those of them that waited for something, and would have given up.
	LoopsStopped int64 `json:"loops_stopped"`
	PollsStopped int64 `json:"polls_stopped"`
	// Losses are the first of the lost and the refused calls.
	Losses []Loss `json:"losses"`
}

// Loss is a call that succeeded, and would not have.
type Loss struct {
	RunID   string `json:"run_id"`
	Service string `json:"service"`
	// Call is the position in the run's calls, and Attempt that of the success, both from 1.
	Call    int        `json:"call"`
	Attempt int        `json:"attempt"`
	Target  run.Target `json:"target"`
	At      time.Time  `json:"at"`
}

const mostLosses = 50

func (rec *Recording) result(policy Policy) Result {
	result := Result{Policy: policy, Losses: []Loss{}}
	for _, r := range rec.runs {
		var freed []run.Span
		for i, call := range r.calls {
			moot := call.moot()
			for j := range call.Attempts {
				if moot || call.cut[j] {
					freed = append(freed, result.save(call.Call, j))
				}
			}
			if last := len(call.Attempts) - 1; !moot && call.cut[last] && call.Failure == "" {
				result.lose(call, Loss{r.ID, r.Service, i + 1, last + 1, call.Target, call.Start})
			}
		}
		result.TimeSaved += run.Covered(freed)
		result.countLoops(r)
	}
	return result
}

func (result *Result) countLoops(r *replayedRun) {
	stopped := make([]bool, len(r.Loops))
	for _, call := range r.calls {
		if result.Policy.stopsLoopBefore(call.round) && !stopped[call.Loop-1] {
			stopped[call.Loop-1] = true
			result.LoopsStopped++
			if r.Loops[call.Loop-1].Poll {
				result.PollsStopped++
			}
		}
	}
}

// save books a cut attempt, and returns the time that it and the wait before it took.
func (result *Result) save(call *run.Call, i int) run.Span {
	attempt := &call.Attempts[i]
	result.AttemptsSaved++
	result.SavedUSD = result.SavedUSD.Add(attempt.Cost())
	result.SavedAtMost = result.SavedAtMost || attempt.CostAtMost()
	if attempt.UsageMissing || attempt.Usage != nil && attempt.Price == nil || attempt.CostAtLeast() {
		result.Uncosted++
	}
	switch {
	case attempt.Untimed:
		result.Untimed++
		return run.Span{}
	// The gap before the model's repeat is a turn, which counts by itself if it served nothing else.
	case i == 0 || call.Attempts[i-1].Untimed || attempt.Layer == run.ModelLayer:
		return run.Span{From: attempt.Start, To: attempt.End}
	}
	return run.Span{From: call.Attempts[i-1].End, To: attempt.End}
}

func (result *Result) lose(call *replayedCall, loss Loss) {
	if len(call.Attempts) > 1 || call.repeated {
		result.CallsLost++
	} else {
		result.CallsRefused++
	}
	if len(result.Losses) < mostLosses {
		result.Losses = append(result.Losses, loss)
	}
}
