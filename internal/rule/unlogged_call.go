package rule

import (
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

var unloggedCall = &Rule{
	ID:       "unlogged-call",
	Title:    "A model request is missing from the usage",
	Severity: run.Warning,
	Explanation: "A model request was sent, and no telemetry reports its usage, or only that of a stream's first part. " +
		"It is observed when the tap saw the " +
		"provider serve it. It is inferred when the request was cut or abandoned; the waste is then the top of the " +
		"estimated range.",
	Fix: "Set the client's timeout above the model's slowest answers, or stream so that a slow answer is not taken for " +
		"a dead one. Ask for usage on streams (stream_options.include_usage). The tap shows what was really billed.",
	check: func(audited *run.Run) []run.Finding {
		return slices.Concat(eachCall(checkServed)(audited), eachCall(checkCutOff)(audited))
	},
}

// lostAttempts gathers a call's attempts that are in one of the billing states.
func lostAttempts(call *run.Call, states ...run.Billing) *run.Finding {
	var found *run.Finding
	for i := range call.Attempts {
		attempt := &call.Attempts[i]
		if !slices.Contains(states, attempt.Billing) {
			continue
		}
		if found == nil {
			found = &run.Finding{}
		}
		found.SpanIDs = append(found.SpanIDs, attempt.SpanIDs...)
		if attempt.Failure == "" {
			continue // The answer was used: its cost is unlogged but not wasted.
		}
		found.WastedAttempts++
		found.WastedTime += attempt.End.Sub(attempt.Start)
		found.WastedUSD = found.WastedUSD.Add(attempt.Cost())
		if attempt.Estimate != nil {
			found.WastedUSD = found.WastedUSD.Add(attempt.Estimate.HighUSD)
		}
	}
	return found
}

func checkServed(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	found := lostAttempts(call, run.Unlogged)
	if found != nil {
		served := found.WastedAttempts
		if last := call.Last(); last.Billing == run.Unlogged && last.Failure == "" {
			served++
		}
		found.Message = fmt.Sprintf("The tap saw %s serve this call %s with no usage in the telemetry.", call.Target.Name, times(served))
		found.Fix = timeoutFix(call, audited.Visibility.Language)
	}
	return found
}

func checkCutOff(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	found := lostAttempts(call, run.Abandoned, run.StreamCut)
	if found != nil {
		found.Grade = run.GradeInferred
		reported := "no usage was reported"
		if slices.ContainsFunc(call.Attempts, func(a run.Attempt) bool { return a.Billing == run.StreamCut && a.Usage != nil }) {
			reported = "the usage that was reported is only a lower bound"
		}
		found.Message = fmt.Sprintf("A request to %s was cut or abandoned after it was sent, %s. The provider may have billed "+
			"that, and %s.", call.Target.Name, times(found.WastedAttempts), reported)
		found.Fix = timeoutFix(call, audited.Visibility.Language)
	}
	return found
}

// timeoutFix names the setting of the innermost known library, if the call lost a request to a timeout.
func timeoutFix(call *run.Call, language string) string {
	if !slices.ContainsFunc(call.Attempts, func(a run.Attempt) bool {
		return (a.Billing == run.Unlogged || a.Billing == run.Abandoned) && (a.Cause == failure.Timeout || a.Cause == failure.Cancelled)
	}) {
		return ""
	}
	for _, layer := range slices.Backward(call.Layers) {
		if setting := inLanguage(librarySettings[layer.Library].timeout, language); setting != "" {
			return fmt.Sprintf("Let %s wait longer than the model's slowest answers (%s), or stream so that a slow answer "+
				"is not taken for a dead one.", who(layer), setting)
		}
	}
	return ""
}
