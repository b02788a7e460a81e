package rule

import (
	"fmt"

	"github.com/retrylens/retrylens/internal/run"
)

var modelRetryLoop = &Rule{
	ID:       "model-retry-loop",
	Title:    "The model kept repeating a failed tool call",
	Severity: run.Warning,
	Explanation: "The model asked twice or more again for a tool call that had failed, with the same arguments. Each " +
		"repeat costs a whole model turn, and no retry setting limits it.",
	Fix: "Retry transient errors inside the tool, where it costs no tokens. When that fails, tell the model not to " +
		"call the tool again, and count its repeats against the run's budget.",
	flags: maxRetriesFlag,
	check: eachCall(checkModelRetryLoop),
}

func checkModelRetryLoop(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	const fewPolls = 4
	if len(call.Attempts) < 3 || len(call.Attempts) <= fewPolls && awaited(call) {
		return nil
	}
	found := &run.Finding{}
	for i := 1; i < len(call.Attempts); i++ {
		if call.Attempts[i].Layer == run.ModelLayer {
			wasteRetry(found, call, i)
		}
	}
	if found.WastedAttempts < 2 {
		return nil
	}
	later := after(audited, index)
	for i := range later {
		if turn := &later[i]; turn.AskedAgain && turn.Within == call.Within && turn.Start.Before(call.Last().Start) {
			found.WastedUSD = found.WastedUSD.Add(turn.CostUSD)
		}
	}
	found.Message = fmt.Sprintf("After %s failed (%s), the model asked for the same call again %s.",
		call.Target.Name, failureOf(&call.Attempts[0]), times(found.WastedAttempts))
	if call.ByOrder {
		found.Grade = run.GradeInferred
	}
	return found
}
