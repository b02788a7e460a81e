package run

import (
	"time"

	"github.com/shopspring/decimal"
)

// Class is a kind of failure. Each has its own right reaction.
type Class string

// The failure classes.
const (
	Transient    Class = "transient"
	RateLimited  Class = "rate_limited"
	Permanent    Class = "permanent"
	InvalidInput Class = "invalid_input"
	ModelError   Class = "model_error"
	Rejected     Class = "rejected"
	Incomplete   Class = "incomplete"
	Denied       Class = "denied"
	UnknownWrite Class = "unknown_write"
	Outage       Class = "outage"
	// Unclassified is a failure whose cause the evidence does not show.
	Unclassified Class = "unclassified"
)

// Classes lists every failure class.
var Classes = []Class{
	Transient, RateLimited, Permanent, InvalidInput, ModelError,
	Rejected, Incomplete, Denied, UnknownWrite, Outage, Unclassified,
}

// Final reports whether sending the same request again cannot help.
func (c Class) Final() bool {
	return c == Permanent || c == Denied || c == Rejected || c == InvalidInput
}

// Billing says how a model attempt's usage relates to what the application reported.
type Billing string

// The billing states. The first four come from the tap.
const (
	Pending   Billing = "pending"
	Logged    Billing = "logged"
	Unlogged  Billing = "unlogged"
	Unmatched Billing = "unmatched"
	// Abandoned attempts were sent and timed out; the provider may have finished and billed them.
	Abandoned Billing = "abandoned"
	// StreamCut attempts broke after the answer began, and reported no usage or only a lower bound.
	StreamCut Billing = "stream_cut"
)

// Attempt is one physical try at a target.
type Attempt struct {
	Target Target    `json:"target"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	// Untimed marks an attempt known from a count or a log line. Start and End then bound it,
	// and the waits before and after it are unknown.
	Untimed bool `json:"untimed,omitempty"`

	// Path has one number for each of Call.Layers: which try of that layer this is, from 1.
	Path []int `json:"path,omitempty"`
	// Layer is who made this retry, and empty for a call's first attempt.
	Layer LayerName `json:"layer,omitempty"`
	// Wait is the pause since the attempt before, and nil when there is none or it is unknown.
	Wait *time.Duration `json:"wait_ns,omitempty"`
	// Silent attempts have no model or tool span of their own.
	Silent bool `json:"silent,omitempty"`
	// Tapped is set when the tap saw the requests of the attempt's model or tool span.
	Tapped bool `json:"tapped,omitempty"`

	// Failure is empty for a success.
	Failure Class `json:"failure,omitempty"`
	// Cause is the failure in a word or two, such as "503" or "timeout".
	Cause      string        `json:"cause,omitempty"`
	Error      string        `json:"error,omitempty"`
	Method     string        `json:"method,omitempty"`
	URL        string        `json:"url,omitempty"`
	Status     int           `json:"status,omitempty"`
	RetryAfter time.Duration `json:"retry_after_ns,omitempty"`
	// KeyHash is a hash of the idempotency key.
	KeyHash string `json:"key_hash,omitempty"`
	// Reply is what the tool returned, on the attempt that ended a tool span.
	Reply *Reply `json:"reply,omitempty"`

	// Refused is set on an answer that the agent asked for again. The attempt itself has no Failure.
	Refused *Refusal `json:"refused,omitempty"`

	ResponseID    string `json:"response_id,omitempty"`
	ResponseModel string `json:"response_model,omitempty"`
	// Fetched marks an attempt that is known only from a later fetch of its stored response.
	Fetched bool `json:"fetched,omitempty"`
	// Usage is nil when no evidence reports any.
	Usage *Usage `json:"usage,omitempty"`
	// UsageMissing marks a model attempt with no Usage that may have been billed.
	UsageMissing bool `json:"usage_missing,omitempty"`
	// Price is nil when there is no usage or the model is unpriced.
	Price   *Price  `json:"price,omitempty"`
	Billing Billing `json:"billing,omitempty"`
	// Estimate is what an Abandoned or StreamCut attempt may have cost. It is inferred.
	Estimate *Estimate `json:"estimate,omitempty"`

	// SpanIDs name the evidence: spans, log records and tap records.
	SpanIDs []string `json:"span_ids"`
}

// Cost is the attempt's observed cost: zero when it has no price.
func (a *Attempt) Cost() decimal.Decimal {
	if a.Price == nil {
		return decimal.Zero
	}
	return a.Price.USD
}

// CostAtMost reports whether the attempt's price may be too high.
func (a *Attempt) CostAtMost() bool { return a.Price != nil && !a.Price.Stated && a.Usage.CacheUnseen }

// CostAtLeast reports whether the attempt's price may be too low.
func (a *Attempt) CostAtLeast() bool {
	return a.Price != nil && !a.Price.Stated && (a.Usage.LowerBound || a.Usage.Omits != "" || len(a.Price.Unlisted) > 0)
}

// Reply is a tool's result or error.
type Reply struct {
	Text string `json:"text,omitempty"`
	// ToModel is set when the evidence shows that the model was given this text.
	ToModel bool `json:"to_model,omitempty"`
	// IsError is set when the tool reported the text as a failure.
	IsError bool `json:"is_error,omitempty"`
	// Flaw says how a result that counted as a success shows itself incomplete.
	Flaw string `json:"flaw,omitempty"`
}

// Estimate is a range for the cost of an attempt that reported no usage.
type Estimate struct {
	LowUSD      decimal.Decimal `json:"low_usd"`
	HighUSD     decimal.Decimal `json:"high_usd"`
	InputTokens int64           `json:"input_tokens"`
	// OutputTokens is the upper end; the lower is zero.
	OutputTokens int64 `json:"output_tokens"`
	// Basis says where the figures come from and what the provider says it bills.
	Basis string `json:"basis"`
}
