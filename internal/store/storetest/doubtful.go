package storetest

import (
	"fmt"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Doubtful makes a run that sent the undeclared write "pay" blindly so many times, and got no answer.
// Its case has the id "case<number>" and the reference "INV-<number>".
func Doubtful(number int, start time.Time, times int) *run.Run {
	call := Call(run.Target{Kind: run.ToolTarget, Name: "pay"}, start, times)
	call.Effect, call.Writes, call.Failure = run.Undeclared, true, run.UnknownWrite
	for i := range call.Attempts {
		call.Attempts[i].Failure, call.Attempts[i].Cause = run.UnknownWrite, "timeout"
	}
	r := Run(number, call)
	r.UnknownWrites = 1
	r.Cases = []run.Case{{
		ID: fmt.Sprint("case", number), Kind: run.UnknownWriteCase, Tool: "pay", Call: 1, At: start, Undeclared: true,
		Cause: "timeout", Step: run.BlindRetry, AtMost: times, Reference: fmt.Sprint("INV-", number),
	}}
	return r
}
