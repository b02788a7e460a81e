package run

// Signal is something that telemetry can show or hide.
type Signal string

// The signals.
const (
	SDKRetries      Signal = "sdk_retries"
	ToolRequests    Signal = "tool_requests"
	TokenUsage      Signal = "usage"
	CacheCounts     Signal = "cache_counts"
	ToolArguments   Signal = "arguments"
	RetryAfter      Signal = "retry_after"
	IdempotencyKeys Signal = "idempotency_keys"
	RootSpan        Signal = "root_span"
	EveryTrace      Signal = "every_trace"
)

// Signals lists them, the weightiest first.
var Signals = []Signal{
	SDKRetries, ToolRequests, RootSpan, TokenUsage, CacheCounts, ToolArguments, RetryAfter, IdempotencyKeys, EveryTrace,
}

// Visibility says what a run's evidence can and cannot show. A signal that the run gave no
// occasion for, such as Retry-After without a 429, is in neither list.
type Visibility struct {
	Language string `json:"language,omitempty"`
	// Instrumentation lists the scopes that made the evidence, as "name version".
	Instrumentation []string `json:"instrumentation,omitempty"`
	Seen            []Signal `json:"seen,omitempty"`
	Missing         []Signal `json:"missing,omitempty"`
	// Blind is empty when no layer's retries are known to be hidden.
	Blind []BlindSpot `json:"blind,omitempty"`
	// Unread lists the scopes whose spans hold model work in a form that the audit cannot read. The run's figures leave it out.
	Unread []string `json:"unread,omitempty"`
	// UsageDropped says that a model span has no usage, and lost attributes to the limit of its SDK.
	UsageDropped bool `json:"usage_dropped,omitempty"`
	// CountedIn names runs that describe some of the same model requests, and count them in place of this one.
	CountedIn []string `json:"counted_in,omitempty"`
	// Sampled marks a trace kept by probability sampling: totals over runs are lower bounds.
	Sampled bool `json:"sampled,omitempty"`
}

// BlindSpot is a layer whose retries the evidence cannot show.
type BlindSpot struct {
	Layer   LayerName `json:"layer"`
	Message string    `json:"message"`
	Remedy  string    `json:"remedy"`
}
