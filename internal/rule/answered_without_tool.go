package rule

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

var answeredWithoutTool = &Rule{
	ID:       "answered-without-tool",
	Title:    "The agent answered without a tool that it needed",
	Severity: run.Warning,
	Explanation: "A tool that is not declared optional failed or was cut off by a breaker, never worked again, and the run " +
		"still ended as a success with no handoff. A 404 and a business rejection are answers, and a write that was " +
		"looked up afterwards is settled, so those do not count.",
	Fix: "When a required tool is lost, park or end the run and say that data was missing; set retrylens.run.outcome " +
		"when you hand over. If the answer does not depend on the tool, declare it optional in the tool table.",
	check: checkAnsweredWithoutTool,
}

// A loss is a tool's last sign of life in a run being a failure.
type loss struct {
	run.Finding
	at  time.Time
	how string
}

func checkAnsweredWithoutTool(audited *run.Run) (findings []run.Finding) {
	if audited.Outcome != run.Succeeded || audited.Handoff != "" {
		return nil
	}
	var losses []loss
	for i := range audited.Calls {
		if call := &audited.Calls[i]; isLost(audited, i) {
			found := run.Finding{Target: call.Target, Call: i + 1, SpanIDs: call.Last().SpanIDs}
			losses = append(losses, loss{found, call.Last().Start, "failed (" + failureOf(call.Last()) + ")"})
		}
	}
	for _, skipped := range audited.Skipped {
		if skipped.Reason == run.BreakerOpen && skipped.Target.Kind == run.ToolTarget && !skipped.Optional {
			losses = append(losses, loss{run.Finding{Target: skipped.Target, SpanIDs: skipped.SpanIDs}, skipped.At, "was cut off by its breaker"})
		}
	}
	if len(losses) == 0 {
		return nil
	}
	lastWorked := map[run.Target]time.Time{}
	var lastAnswer time.Time
	for i := range audited.Calls {
		if call := &audited.Calls[i]; call.Failure == "" && call.End.After(lastWorked[call.Target]) {
			lastWorked[call.Target] = call.End
			if call.Target.Kind == run.ModelTarget && call.Start.After(lastAnswer) {
				lastAnswer = call.Start
			}
		}
	}
	reported := map[run.Target]bool{}
	for _, lost := range losses {
		if !reported[lost.Target] && !lastWorked[lost.Target].After(lost.at) && lastAnswer.After(lost.at) {
			reported[lost.Target] = true
			lost.Message = fmt.Sprintf("%s %s and never worked again, yet the run ended as a success with no handoff.", lost.Target.Name, lost.how)
			findings = append(findings, lost.Finding)
		}
	}
	return findings
}

func isLost(audited *run.Run, index int) bool {
	call := &audited.Calls[index]
	if call.Target.Kind != run.ToolTarget || call.Failure == "" || call.Optional {
		return false
	}
	lookedUp := slices.ContainsFunc(audited.Cases, func(c run.Case) bool { return c.Call == index+1 && c.Step == run.ReadBack })
	return call.Failure != run.Rejected && call.Last().Status != http.StatusNotFound && !lookedUp
}
