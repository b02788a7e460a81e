package rule

import (
	"fmt"
	"net/http"

	"github.com/retrylens/retrylens/internal/run"
)

var duplicateWrite = &Rule{
	ID:       "duplicate-write",
	Title:    "The same write succeeded twice",
	Severity: run.Critical,
	Explanation: "A write succeeded again with the same arguments, with no failure, compensation or shared idempotency " +
		"key between. For an undeclared tool it is inferred, and needs a POST that answered 201 or a name that says it writes.",
	Fix: "Give the write an idempotency key made from its business reference. Keep writes out of steps that are " +
		"retried as a whole, and tell the model plainly when a write is done.",
	check: checkDuplicateWrites,
}

func checkDuplicateWrites(audited *run.Run) (findings []run.Finding) {
	// done holds each tool's successful writes by their arguments; reported their findings' positions.
	done := map[string]map[string]*run.Call{}
	reported := map[*run.Call]int{}
	for i := range audited.Calls {
		call := &audited.Calls[i]
		delete(done, call.Compensates)
		if !call.Writes || !surelyWrites(call) || call.ArgumentsHash == "" || call.Failure != "" {
			continue
		}
		if done[call.Target.Name] == nil {
			done[call.Target.Name] = map[string]*run.Call{}
		}
		first, last := done[call.Target.Name][call.ArgumentsHash], call.Last()
		idempotent := last.Method == http.MethodPut || last.Method == http.MethodDelete
		if first == nil || len(call.Attempts) > 1 || idempotent || last.KeyHash != "" && last.KeyHash == first.Last().KeyHash {
			done[call.Target.Name][call.ArgumentsHash] = call
			continue
		}
		at, ok := reported[first]
		if !ok {
			at, reported[first] = len(findings), len(findings)
			findings = append(findings, run.Finding{Target: call.Target, Call: i + 1, Grade: writeGrade(call)})
			findings[at].SpanIDs = append(findings[at].SpanIDs, first.Last().SpanIDs...)
		}
		found := &findings[at]
		found.SpanIDs = append(found.SpanIDs, last.SpanIDs...)
		found.WastedAttempts++
		found.WastedTime += call.End.Sub(call.Start)
		found.Message = fmt.Sprintf("%s succeeded %s with the same arguments.", call.Target.Name, times(found.WastedAttempts+1))
	}
	return findings
}
