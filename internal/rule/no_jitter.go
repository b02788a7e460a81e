package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

var noJitter = &Rule{
	ID:       "no-jitter",
	Title:    "Retries land in lockstep",
	Severity: run.Warning,
	Explanation: "Within ten minutes, five or more runs of a service waited the same time (within 2%) before their first " +
		"retry of a target. Callers that fail together then retry together, and hit the target in waves. It is inferred " +
		"from timing, and shows from the fifth run on.",
	Fix:         "Add jitter: wait a random time between zero and the backoff.",
	checkTarget: checkJitter,
}

const (
	jitterWindow = 10 * time.Minute
	// Five waits under the SDKs' 25% jitter are this close less than once in 200 times, and
	// those SDKs are left out; judging by up to twelve makes chance negligible at higher traffic.
	lockstepRuns, judgedRuns = 5, 12
	// Below this, scheduling noise is as large as any jitter would be.
	shortestJudgedWait = 50 * time.Millisecond
)

func checkJitter(calls []CallOf, _ []time.Time, report func(CallOf, run.Finding)) {
	var recent []CallOf
	for _, call := range calls {
		if !choseFirstWait(call.Call) || slices.ContainsFunc(recent, func(c CallOf) bool { return c.Run == call.Run }) {
			continue
		}
		recent = slices.DeleteFunc(recent, func(c CallOf) bool { return call.Start.Sub(c.Start) > jitterWindow })
		recent = append(recent[max(0, len(recent)+1-judgedRuns):], call)
		wait := *call.Attempts[1].Wait
		var alike []string
		for _, other := range recent[:len(recent)-1] {
			if (*other.Attempts[1].Wait - wait).Abs() <= max(wait/50, 3*time.Millisecond) {
				alike = append(alike, other.Run.ID)
			}
		}
		if runs := len(alike) + 1; runs >= lockstepRuns && 3*runs >= 2*len(recent) {
			layer := call.Layers[call.LayerOf(1)]
			found := run.Finding{Grade: run.GradeInferred, OtherRuns: alike, SpanIDs: slices.Concat(call.Attempts[0].SpanIDs, call.Attempts[1].SpanIDs)}
			found.Message = fmt.Sprintf("In %d runs, %s waited the same %s before retrying %s.", runs, who(layer), duration(wait), call.Target.Name)
			if setting := librarySettings[layer.Library].backoff; setting != "" {
				found.Fix = "Add jitter with " + setting + "."
			}
			report(call, found)
		}
	}
}

// choseFirstWait reports whether a call's first retry came after a wait of the caller's own choosing.
func choseFirstWait(call *run.Call) bool {
	if len(call.Attempts) < 2 || isReask(call, 1) || awaited(call) {
		return false
	}
	first, retry := &call.Attempts[0], &call.Attempts[1]
	library := call.Layers[call.LayerOf(1)].Library
	return retry.Wait != nil && *retry.Wait >= shortestJudgedWait && retry.Layer != run.ModelLayer && !isFallback(call, 1) &&
		first.RetryAfter == 0 && first.Failure != run.RateLimited && library != run.OpenAISDK && library != run.AnthropicSDK
}
