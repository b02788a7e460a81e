package evidence

import "time"

// TapSkew is how far, in nanoseconds, the agent's clock may be from the tap's where no id ties
// a span to a request.
const TapSkew = int64(250 * time.Millisecond)

// A tap record describes one HTTP request in the names of the HTTP and gen_ai conventions
// (http.request.method, url.full, http.response.status_code, error.type, http.*.header.*,
// gen_ai.provider.name, gen_ai.request.model, gen_ai.response.{id,model}, and gen_ai.usage.*
// with input that includes the cache), plus the attributes below. It is a model request when
// it has gen_ai.operation.name. Its End is when the client got the answer or hung up, and its
// Message is the upstream's error text.
const (
	// TapUpstream is the upstream's configured name.
	TapUpstream = "retrylens.tap.upstream"
	// TapFingerprint is a hash of the request's method, URL and body.
	TapFingerprint = "retrylens.tap.fingerprint"
	// TapChain is an id that a request shares with its resends: equal requests that each followed a failure.
	TapChain = "retrylens.tap.chain"
	// TapAmbiguous is "true" when several clients were sending this very request, so that their chains may have crossed.
	TapAmbiguous = "retrylens.tap.ambiguous"
	// TapFault is the step of a drill that was applied to the request.
	TapFault = "retrylens.tap.fault"
	// TapHungUp is "true" when the client left before the whole answer was passed on.
	TapHungUp = "retrylens.tap.hung_up"
	// TapPartialUsage is "true" when the usage is a lower bound, because a stream was cut.
	TapPartialUsage = "retrylens.tap.partial_usage"
	// TapUnsampled is "true" when the traceparent says that its trace is not recorded.
	TapUnsampled = "retrylens.tap.unsampled"
	// TapState is one of the states below.
	TapState = "retrylens.tap.state"
	// TapRun is the run that a moved record went to.
	TapRun = "retrylens.tap.run"
	// TapAttemptEnd is the end, in Unix nanoseconds of the agent's clock, of the attempt that a record was joined to.
	TapAttemptEnd = "retrylens.tap.attempt_end"

	// Drill names the fault script that was active. Any record can carry it.
	Drill = "retrylens.drill"
)

// Answer holds the fields of a model's answer that bear on its price, as they came: one JSON object
// from path to value. The tap and the hooks of `retrylens run` write it, and package wire reads it.
const Answer = "retrylens.answer"

// The states of a tap record. A change of state is a new revision.
const (
	// TapPending means that telemetry about the request may still arrive.
	TapPending = "pending"
	// TapSettled means that the wait is over.
	TapSettled = "settled"
	// TapMoved means that the record was joined to another run, which holds a copy.
	TapMoved = "moved"
)
