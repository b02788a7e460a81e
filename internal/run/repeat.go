package run

import (
	"time"

	"github.com/shopspring/decimal"
)

// RefusalCause says why an agent refused a billed answer.
type RefusalCause string

// The causes of a refusal.
const (
	// Unparsed answers are not in the format that was asked for, such as JSON.
	Unparsed RefusalCause = "unparsed"
	// Invalid answers failed a schema or a validator.
	Invalid RefusalCause = "invalid"
	// Truncated answers were cut at the limit on output tokens.
	Truncated RefusalCause = "truncated"
	// Discarded answers were followed by the next try of a retrying library, for an error that is not on record.
	Discarded RefusalCause = "discarded"
)

// Refusal is why the agent did not take an answer that the provider gave and billed.
type Refusal struct {
	Cause RefusalCause `json:"cause"`
	// Library is the code that refused, where the evidence names it.
	Library Library `json:"library,omitempty"`
	Error   string  `json:"error,omitempty"`
}

// Loop is a model that goes round the same tool calls and gets the same results.
type Loop struct {
	// Tools are those of one round, in order.
	Tools []string `json:"tools"`
	// Rounds counts the first too.
	Rounds int `json:"rounds"`
	// Poll marks a loop that waits for something to finish.
	Poll bool `json:"poll,omitempty"`
	// Start and End bound the repeats: the calls that have this loop's position as their Loop.
	Start   time.Time       `json:"start"`
	End     time.Time       `json:"end"`
	CostUSD decimal.Decimal `json:"cost_usd"`
}

// PassEnd says how a pass ended.
type PassEnd string

// The ends of a pass.
const (
	PassFinished PassEnd = "finished"
	PassFailed   PassEnd = "failed"
	// PassDied is a pass that reported no end before the job was started over.
	PassDied PassEnd = "died"
	// PassOpen is the last pass, when it has reported no end.
	PassOpen PassEnd = "open"
)

// Pass is one go at a job that had several. Its calls have its position as their Pass.
type Pass struct {
	// Job is the fingerprint of how the job begins, which its passes share.
	Job   string    `json:"job"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Ended PassEnd   `json:"ended"`
	Error string    `json:"error,omitempty"`
	// Layer and Library are who began this pass, and empty for a job's first.
	Layer   LayerName `json:"layer,omitempty"`
	Library Library   `json:"library,omitempty"`
	// Code is where the user's own code began it.
	Code *Code `json:"code,omitempty"`
	// Redone marks a pass that was started over, or of which a resume repeated a part.
	Redone bool `json:"redone,omitempty"`
	// PreviousRun and NextRun are the runs with the pass before and after, where that is another run.
	PreviousRun string `json:"previous_run,omitempty"`
	NextRun     string `json:"next_run,omitempty"`

	CostUSD decimal.Decimal `json:"cost_usd"`
	// WastedUSD is the cost of the pass's calls that are Redone.
	WastedUSD decimal.Decimal `json:"wasted_usd"`
}

// ByLength begins the Opening of a job whose prompts are not on record, which then goes by its input tokens.
const ByLength = "tokens:"

// Job is what tells whether another run is a pass at the same work. A run has one, or one for each message that it took.
type Job struct {
	// Opening is the fingerprint of how the run's first conversation begins.
	Opening string `json:"opening,omitempty"`
	// Resumed marks a run whose first prompt carries on a conversation from its tool results.
	Resumed bool `json:"resumed,omitempty"`
	// Error is why the run's last pass failed, if it did.
	Error string `json:"error,omitempty"`
	// Queue delivered the job, and Message is its id for it.
	Queue   Library `json:"queue,omitempty"`
	Message string  `json:"message,omitempty"`
	// Delivery is the queue's own count, from 1, and 0 where it states none.
	Delivery int `json:"delivery,omitempty"`
	// Link is the other trace that the job's span links to.
	Link string `json:"link,omitempty"`
}

// CountWaste works out the run's waste from the marks on its calls. Each dollar counts once: as retry cost,
// else as loop cost, else as inferred. It can be called again after more calls were marked.
func (r *Run) CountWaste() {
	r.CountUncosted()
	r.TimeLost = r.timeLost()
	var zero decimal.Decimal
	r.RetryCostUSD, r.LoopCostUSD, r.Inferred.RepeatedCostUSD = zero, zero, zero
	for i := range r.Passes {
		r.Passes[i].CostUSD, r.Passes[i].WastedUSD = zero, zero
	}
	for i := range r.Loops {
		r.Loops[i].CostUSD = zero
	}
	for i := range r.Calls {
		c := &r.Calls[i]
		switch c.LoopCostUSD = zero; {
		case c.Redone || c.AskedAgain:
			c.RetryCostUSD = c.CostUSD
		case c.Loop > 0 && c.Target.Kind == ModelTarget:
			c.LoopCostUSD = c.CostUSD.Sub(c.RetryCostUSD)
			r.Loops[c.Loop-1].CostUSD = AddUSD(r.Loops[c.Loop-1].CostUSD, c.LoopCostUSD)
		case c.Repeated:
			r.Inferred.RepeatedCostUSD = AddUSD(r.Inferred.RepeatedCostUSD, c.CostUSD.Sub(c.RetryCostUSD))
		}
		r.RetryCostUSD, r.LoopCostUSD = AddUSD(r.RetryCostUSD, c.RetryCostUSD), AddUSD(r.LoopCostUSD, c.LoopCostUSD)
		if c.Pass > 0 {
			pass := &r.Passes[c.Pass-1]
			if pass.CostUSD = AddUSD(pass.CostUSD, c.CostUSD); c.Redone {
				pass.WastedUSD = AddUSD(pass.WastedUSD, c.CostUSD)
			}
		}
	}
}
