package run

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/format"
)

// Block is the model requests of a run that one budget or stop refused. They were never sent, and
// are no attempts. An Observed one is of requests that were sent, and that a budget would have refused.
type Block struct {
	// By is the id of the budget or stop. It is empty where only the agent's error tells of the refusal.
	By       string `json:"by,omitempty"`
	Observed bool   `json:"observed,omitempty"`
	// Why, Target and SpanIDs are those of the first request.
	Why      string    `json:"why"`
	Target   Target    `json:"target"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Requests int64     `json:"requests"`
	// CostUSD is what the observed requests cost.
	CostUSD decimal.Decimal `json:"cost_usd"`
	SpanIDs []string        `json:"span_ids"`
}

// Words sums the block up, as in "Blocked 3 requests".
func (b *Block) Words() string {
	if b.Observed {
		return "Would have blocked " + format.Plural(b.Requests, "request")
	}
	return "Blocked " + format.Plural(b.Requests, "request")
}

// Passage says whether a run's model requests passed a place that can block them. It is empty if they did not.
type Passage string

// The passages.
const (
	// Traced requests passed the relay of `retrylens run`, or the tap with a traceparent.
	Traced Passage = "traced"
	// Untraced ones passed the tap, which could not tell their run.
	Untraced Passage = "untraced"
)

// WasBlocked reports whether any of the run's requests was refused.
func (r *Run) WasBlocked() bool {
	return slices.ContainsFunc(r.Blocks, func(b Block) bool { return !b.Observed })
}
