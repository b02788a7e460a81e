package rule

import (
	"fmt"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

var noProgressLoop = &Rule{
	ID:       "no-progress-loop",
	Title:    "The model went round a loop",
	Severity: run.Warning,
	Explanation: "The model asked five times or more for a tool call, or a cycle of up to four turns of them, with the same " +
		"arguments and the same result, and with no write and nothing new between. Each repeat costs a turn with the whole " +
		"conversation as its input. It needs recorded arguments and results, and fires while the run is still going.",
	Fix: "When a call repeats with the same result, answer it with a message that says so and what to try instead, and end " +
		"the run if it comes again. Cap the agent's turns, and set a budget on waste.",
	flags: maxCostFlag,
	check: checkLoops,
}

func checkLoops(audited *run.Run) []run.Finding {
	findings := make([]run.Finding, len(audited.Loops))
	for i, loop := range audited.Loops {
		found, tools := &findings[i], strings.Join(loop.Tools, ", then ")
		found.Target, found.WastedTime = run.Target{Kind: run.ToolTarget, Name: loop.Tools[0]}, loop.End.Sub(loop.Start)
		found.Message = fmt.Sprintf("The model called %s %s with the same arguments and got the same result.", tools, times(loop.Rounds))
		if loop.Poll {
			found.Message = fmt.Sprintf("The model polled %s %s, a whole turn each time, and got the same result.", tools, times(loop.Rounds))
			found.Fix = "Wait inside the tool, with a deadline, and return when the work is done: a poll in code costs no tokens. " +
				"For a long wait, park the run and resume it."
		}
	}
	for i := range audited.Calls {
		call := &audited.Calls[i]
		if call.Loop == 0 {
			continue
		}
		found := &findings[call.Loop-1]
		found.SpanIDs, found.WastedAttempts = append(found.SpanIDs, call.Last().SpanIDs...), found.WastedAttempts+len(call.Attempts)
		if call.Target.Kind == run.ModelTarget {
			found.WastedUSD = found.WastedUSD.Add(call.Last().Cost())
		}
		if found.Call == 0 || call.Target == found.Target && audited.Calls[found.Call-1].Target != found.Target {
			found.Call = i + 1
		}
	}
	return findings
}
