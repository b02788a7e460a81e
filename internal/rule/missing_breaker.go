package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// MissingBreakerID is the id of the rule that a breaker's later trip can prove wrong.
const MissingBreakerID = "missing-breaker"

var missingBreaker = &Rule{
	ID:       MissingBreakerID,
	Title:    "A failing target kept being called",
	Severity: run.Warning,
	Explanation: "Five calls of a target in a row had failed as transient, in one run or several, with no success between " +
		"and no pause of five minutes, and it was called again and failed again. No breaker showed within the hour.",
	Fix: "Put one circuit breaker in front of the target, shared by all runs of the process, and stop offering the " +
		"tool to the model while it is open.",
	checkTarget: checkMissingBreaker,
}

const (
	// Breaker libraries trip by default at about five failures in a row.
	failuresBeforeTrip = 5
	// After a pause this long a breaker would have let a probe through anyway.
	streakPause = 5 * time.Minute
)

func checkMissingBreaker(calls []CallOf, breakerSeen []time.Time, report func(CallOf, run.Finding)) {
	var streak []CallOf
	var order []CallOf
	needless := map[*run.Run]*run.Finding{}
	for _, call := range calls {
		if !IsOutageFailure(call.Failure) || len(streak) > 0 && call.Start.Sub(streak[len(streak)-1].End) > streakPause {
			streak = nil
		}
		if !IsOutageFailure(call.Failure) {
			continue
		}
		// A parallel burst left before any breaker could have known.
		known := slices.DeleteFunc(slices.Clone(streak), func(c CallOf) bool { return c.End.After(call.Start) })
		streak = append(streak[max(0, len(streak)-4*failuresBeforeTrip):], call)
		if len(known) < failuresBeforeTrip || IsGuarded(breakerSeen, call.Start) {
			continue
		}
		found := needless[call.Run]
		if found == nil {
			found = &run.Finding{}
			needless[call.Run], order = found, append(order, call)
			for _, earlier := range known[len(known)-failuresBeforeTrip:] {
				if earlier.Run != call.Run && !slices.Contains(found.OtherRuns, earlier.Run.ID) {
					found.OtherRuns = append(found.OtherRuns, earlier.Run.ID)
				}
			}
		}
		found.SpanIDs = append(found.SpanIDs, call.Last().SpanIDs...)
		found.WastedAttempts += len(call.Attempts)
		found.WastedTime += call.End.Sub(call.Start)
		found.WastedUSD = found.WastedUSD.Add(call.CostUSD)
	}
	for _, first := range order {
		found := needless[first.Run]
		found.Message = fmt.Sprintf("%s had failed %d or more calls in a row, and this run tried it %s more with no breaker in the way.",
			first.Target.Name, failuresBeforeTrip, times(found.WastedAttempts))
		report(first, *found)
	}
}

// IsOutageFailure reports whether a failure says that the target itself is in trouble.
func IsOutageFailure(class run.Class) bool {
	return class == run.Transient || class == run.UnknownWrite
}

// IsGuarded reports whether a breaker showed within an hour of a time. Its sightings are in order.
func IsGuarded(breakerSeen []time.Time, at time.Time) bool {
	next, _ := slices.BinarySearchFunc(breakerSeen, at.Add(-time.Hour), time.Time.Compare)
	return next < len(breakerSeen) && breakerSeen[next].Sub(at) <= time.Hour
}
