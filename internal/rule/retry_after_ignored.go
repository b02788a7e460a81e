package rule

import (
	"fmt"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

var retryAfterIgnored = &Rule{
	ID:       "retry-after-ignored",
	Title:    "A retry came before Retry-After",
	Severity: run.Warning,
	Explanation: "The target said how long to wait, and the next try came sooner. Such a try usually fails and can " +
		"extend the limit. The rule needs the Retry-After header, from header capture or the tap.",
	Fix:   "Wait at least as long as Retry-After says, or give up if that is longer than the run can wait.",
	check: eachCall(checkRetryAfter),
}

// An HTTP span can end a little after the client read the header and began to wait.
const retryAfterTolerance = 100 * time.Millisecond

func checkRetryAfter(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	var found *run.Finding
	var first int
	for i := 1; i < len(call.Attempts); i++ {
		asked, waited := call.Attempts[i-1].RetryAfter, call.Attempts[i].Wait
		if waited == nil || *waited >= asked-max(retryAfterTolerance, asked/20) || isFallback(call, i) {
			continue
		}
		if found == nil {
			found, first = &run.Finding{}, i
		}
		wasteRetry(found, call, i)
	}
	if found != nil {
		found.Message = fmt.Sprintf("%s asked for a wait of %s, and %s retried after %s. That happened %s.",
			call.Target.Name, duration(call.Attempts[first-1].RetryAfter), who(call.Layers[call.LayerOf(first)]),
			duration(*call.Attempts[first].Wait), times(found.WastedAttempts))
	}
	return found
}
