package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

var breakerEvents = map[string]run.BreakerChange{
	"retrylens.breaker.opened":      run.BreakerOpened,
	"retrylens.breaker.half_opened": run.BreakerHalfOpened,
	"retrylens.breaker.closed":      run.BreakerClosed,
	"retrylens.breaker.rejected":    run.BreakerRejected,
}

// IsBreakerEvent reports whether name is one of the retrylens.breaker.* events.
func IsBreakerEvent(name string) bool { return breakerEvents[name] != "" }

// ReadBreakerEvent reads a retrylens.breaker.* span event or log record.
func ReadBreakerEvent(name string, attrs evidence.Attrs) (run.BreakerEvent, bool) {
	if !IsBreakerEvent(name) {
		return run.BreakerEvent{}, false
	}
	event := run.BreakerEvent{Name: attrs.Get("retrylens.breaker.name"), Change: breakerEvents[name]}
	from := run.BreakerChange(strings.ToLower(strings.ReplaceAll(attrs.Get("retrylens.breaker.from"), "-", "_")))
	if from == run.BreakerOpened || from == run.BreakerHalfOpened || from == run.BreakerClosed {
		event.From = from
	}
	return event, true
}

// breakerErrors holds the libraries' own words. More specific texts come first.
var breakerErrors = []struct {
	text    string
	library string
	change  run.BreakerChange
	from    run.BreakerChange
}{
	// pybreaker raises these two from a call that did run.
	{"Failures threshold reached, circuit breaker opened", "pybreaker", run.BreakerOpened, run.BreakerClosed},
	{"Trial call failed, circuit breaker opened", "pybreaker", run.BreakerOpened, run.BreakerHalfOpened},
	{"circuit breaker still open", "pybreaker", run.BreakerRejected, ""},
	{"Execution prevented because the circuit breaker is open", "cockatiel", run.BreakerRejected, ""},
	{"circuit breaker is open", "gobreaker", run.BreakerRejected, ""},
	{"Breaker is open", "opossum", run.BreakerRejected, ""},
	{"EOPENBREAKER", "opossum", run.BreakerRejected, ""},
	{"does not permit further calls", "resilience4j", run.BreakerRejected, ""},
	{"CallNotPermittedException", "resilience4j", run.BreakerRejected, ""},
	{"open and is not allowing calls", "polly", run.BreakerRejected, ""},
	{"BrokenCircuitException", "polly", run.BreakerRejected, ""},
	{"BrokenCircuitError", "cockatiel", run.BreakerRejected, ""},
	{"No deployments available for selected model", "litellm", run.BreakerRejected, ""},
}

// ReadBreakerError recognises the error of a breaker library.
func ReadBreakerError(failure Error) (run.BreakerEvent, bool) {
	if !failure.Failed {
		return run.BreakerEvent{}, false
	}
	text := failure.Type + " " + failure.Message
	for _, known := range breakerErrors {
		if strings.Contains(text, known.text) {
			event := run.BreakerEvent{Change: known.change, From: known.from, Library: known.library}
			if _, rest, ok := strings.Cut(text, "CircuitBreaker '"); ok {
				event.Name, _, _ = strings.Cut(rest, "'")
			}
			return event, true
		}
	}
	// These two are parts of other messages as well, so they count only as an error's last words.
	switch {
	case strings.HasSuffix(text, " circuit breaker open"):
		return run.BreakerEvent{Change: run.BreakerRejected, Library: "failsafe-go"}, true
	case failure.Message == "too many requests" && strings.Contains(failure.Type, "errors.errorString"):
		return run.BreakerEvent{Change: run.BreakerRejected, From: run.BreakerHalfOpened, Library: "gobreaker"}, true
	}
	return run.BreakerEvent{}, false
}
