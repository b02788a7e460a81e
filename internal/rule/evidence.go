package rule

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// horizon bounds how many later calls a rule looks at, so that a huge run is not quadratic.
const horizon = 500

// after returns the calls that began after the one at index did.
func after(audited *run.Run, index int) []run.Call {
	return audited.Calls[index+1 : min(len(audited.Calls), index+1+horizon)]
}

// answeredAfter reports whether a model of the same agent answered after the call at index had ended.
func answeredAfter(audited *run.Run, index int) bool {
	call := &audited.Calls[index]
	later := after(audited, index)
	for i := range later {
		if next := &later[i]; next.Target.Kind == run.ModelTarget && next.Within == call.Within && next.Failure == "" &&
			next.Start.After(call.Last().Start) {
			return true
		}
	}
	return false
}

// wasteRetry adds to a finding the retry at position i of a call, which should not have been made.
func wasteRetry(found *run.Finding, call *run.Call, i int) {
	before, retry := &call.Attempts[i-1], &call.Attempts[i]
	found.SpanIDs = append(append(found.SpanIDs, before.SpanIDs...), retry.SpanIDs...)
	found.WastedAttempts++
	found.WastedTime += max(retry.End.Sub(before.End), 0)
	if retry.Failure != "" {
		found.WastedUSD = found.WastedUSD.Add(retry.Cost())
	}
}

// isFallback reports whether the retry at position i went to another target.
func isFallback(call *run.Call, i int) bool {
	return call.Attempts[i].Target != call.Attempts[i-1].Target
}

// isReask reports whether the retry at position i asked again for a refused answer.
func isReask(call *run.Call, i int) bool { return call.Attempts[i-1].Refused != nil }

// awaited reports whether a tool was polled for something that was not there yet, and then was.
func awaited(call *run.Call) bool {
	last := len(call.Attempts) - 1
	return call.Target.Kind == run.ToolTarget && call.Failure == "" && last > 0 && !call.Writes &&
		!slices.ContainsFunc(call.Attempts[:last], func(a run.Attempt) bool { return a.Status != http.StatusNotFound })
}

// writeGrade is observed only for a tool that its owner declared a write.
func writeGrade(call *run.Call) run.Grade {
	if call.Effect == run.Write {
		return run.GradeObserved
	}
	return run.GradeInferred
}

func times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// briefly shortens an error for a sentence.
func briefly(text string) string {
	const longest = 120
	line := strings.Join(strings.Fields(text), " ")
	if runes := []rune(line); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return line
}

func duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%g s", d.Round(time.Second/10).Seconds())
}

// failureOf describes an attempt's failure, as in "404, permanent".
func failureOf(attempt *run.Attempt) string {
	if attempt.Cause == "" {
		return string(attempt.Failure)
	}
	return attempt.Cause + ", " + string(attempt.Failure)
}
