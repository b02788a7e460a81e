package rule

import (
	"fmt"

	"github.com/retrylens/retrylens/internal/run"
)

var permanentRetried = &Rule{
	ID:       "permanent-retried",
	Title:    "A permanent failure was sent again",
	Severity: run.Warning,
	Explanation: "A request that failed as permanent, denied, rejected or invalid input was sent again unchanged, and " +
		"failed again. A poll that gets 404 until the thing is there does not count. It is inferred when no " +
		"arguments or prompt were recorded to show that nothing changed.",
	Fix:   "Classify an error before deciding to retry, and retry only transient and rate-limited ones.",
	check: eachCall(checkPermanentRetried),
}

func checkPermanentRetried(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	if awaited(call) {
		return nil
	}
	var found *run.Finding
	var first int
	for i := 1; i < len(call.Attempts); i++ {
		before, retry := &call.Attempts[i-1], &call.Attempts[i]
		// A retry that worked shows that something did change, such as a refreshed token.
		if !before.Failure.Final() || retry.Failure == "" || isFallback(call, i) || before.URL != retry.URL {
			continue
		}
		if call.ByOrder && retry.Layer == run.ModelLayer && before.Failure == run.InvalidInput {
			continue // The model may well have corrected the arguments that nobody recorded.
		}
		if found == nil {
			found, first = &run.Finding{}, i
		}
		wasteRetry(found, call, i)
	}
	if found == nil {
		return nil
	}
	layer := call.Layers[call.LayerOf(first)]
	found.Message = fmt.Sprintf("%s failed for good (%s), and %s sent it again unchanged, %s in all.",
		call.Target.Name, failureOf(&call.Attempts[first-1]), who(layer), times(found.WastedAttempts))
	if call.ByOrder {
		found.Grade = run.GradeInferred
	}
	switch filter := librarySettings[layer.Library].filter; {
	case layer.Name == run.ModelLayer:
		found.Fix = "Say in the tool's error that calling again cannot help, and what to do instead."
	case filter != "":
		found.Fix = "Limit the retries of " + who(layer) + " to transient errors with " + filter + "."
	}
	return found
}
