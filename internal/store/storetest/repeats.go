package storetest

import (
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// turns makes a model turn and a tool call for each round, and a turn that answers.
func turns(start time.Time, tool run.Target, rounds int) (calls []run.Call) {
	const apart = 200 * time.Millisecond
	for i := range 2*rounds + 1 {
		calls = append(calls, Call([]run.Target{Model, tool}[i%2], start.Add(time.Duration(i)*apart)))
	}
	return calls
}

// Looping makes a run whose model calls Tool so many times for the same result. Each turn costs a cent.
func Looping(number int, start time.Time, rounds int) *run.Run {
	calls := turns(start, Tool, rounds)
	repeats := calls[2 : 2*rounds]
	for i := range repeats {
		repeats[i].Loop, repeats[i].LoopCostUSD = 1, repeats[i].CostUSD
	}
	r := Run(number, calls...)
	r.Loops = []run.Loop{{Tools: []string{Tool.Name}, Rounds: rounds, Start: repeats[0].Start, End: repeats[len(repeats)-1].End, CostUSD: r.LoopCostUSD}}
	return r
}

// Redelivered makes the two runs of a task whose job refunded, failed and was delivered again.
// Each costs two cents, and the second has the next number.
func Redelivered(number int, start time.Time, task string) (first, second *run.Run) {
	pass := func(number int, start time.Time, redone bool) *run.Run {
		calls := turns(start, run.Target{Kind: run.ToolTarget, Name: "refund"}, 1)
		calls[1].Writes, calls[1].Arguments, calls[1].ArgumentsHash = true, `{"order":"A-1"}`, "a1"
		for i := range calls {
			if calls[i].Pass, calls[i].Redone = 1, redone; redone {
				calls[i].RetryCostUSD = calls[i].CostUSD
			}
		}
		r := Run(number, calls...)
		r.Task = task
		r.Passes = []run.Pass{{Job: "job", Start: r.Start, End: r.End, Ended: run.PassFinished, Redone: redone, CostUSD: r.CostUSD, WastedUSD: r.RetryCostUSD}}
		return r
	}
	first, second = pass(number, start, true), pass(number+1, start.Add(time.Minute), false)
	first.Outcome, first.Passes[0].Ended, first.Passes[0].Error, first.Passes[0].NextRun = run.Failed, run.PassFailed, "The ticket is locked.", second.ID
	second.Passes[0].Layer, second.Passes[0].Library, second.Passes[0].PreviousRun = run.QueueLayer, "Celery", first.ID
	return first, second
}
