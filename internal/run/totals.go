package run

import "github.com/shopspring/decimal"

// Totals are the observed figures of one run or many.
type Totals struct {
	ModelCalls           int64           `json:"model_calls"`
	ModelAttempts        int64           `json:"model_attempts"`
	ToolCalls            int64           `json:"tool_calls"`
	ToolAttempts         int64           `json:"tool_attempts"`
	Retries              int64           `json:"retries"`
	InputTokens          int64           `json:"input_tokens"`
	OutputTokens         int64           `json:"output_tokens"`
	CostUSD              decimal.Decimal `json:"cost_usd"`
	RetryCostUSD         decimal.Decimal `json:"retry_cost_usd"`
	LoopCostUSD          decimal.Decimal `json:"loop_cost_usd"`
	UnpricedAttempts     int64           `json:"unpriced_attempts"`
	UsageMissingAttempts int64           `json:"usage_missing_attempts"`
	// CostAtMostAttempts and CostAtLeastAttempts count the attempts whose cost may be too high, or too low.
	CostAtMostAttempts  int64 `json:"cost_at_most_attempts,omitempty"`
	CostAtLeastAttempts int64 `json:"cost_at_least_attempts,omitempty"`
	// UncostedRetryAttempts and UncostedLoopAttempts count the attempts that retry cost and loop cost leave out, wholly or in part.
	UncostedRetryAttempts int64    `json:"uncosted_retry_attempts,omitempty"`
	UncostedLoopAttempts  int64    `json:"uncosted_loop_attempts,omitempty"`
	UnknownWrites         int64    `json:"unknown_writes"`
	BreakerTrips          int64    `json:"breaker_trips"`
	UnloggedCalls         int64    `json:"unlogged_calls"`
	Inferred              Inferred `json:"inferred"`
}

// Inferred holds estimates. They are never added to an observed figure.
type Inferred struct {
	// UnloggedCalls counts cut and abandoned model attempts that no tap record settles.
	UnloggedCalls       int64           `json:"unlogged_calls"`
	UnloggedCostLowUSD  decimal.Decimal `json:"unlogged_cost_low_usd"`
	UnloggedCostHighUSD decimal.Decimal `json:"unlogged_cost_high_usd"`
	SuspectedRetries    int64           `json:"suspected_retries"`
	// RepeatedCostUSD is the cost of answers whose prompt was sent again with no refusal in sight.
	RepeatedCostUSD decimal.Decimal `json:"repeated_cost_usd"`
}

// WasteUSD is retry cost plus loop cost.
func (t *Totals) WasteUSD() decimal.Decimal { return AddUSD(t.RetryCostUSD, t.LoopCostUSD) }

// CallCount is model calls plus tool calls.
func (t *Totals) CallCount() int64 { return t.ModelCalls + t.ToolCalls }

// AttemptCount is model attempts plus tool attempts.
func (t *Totals) AttemptCount() int64 { return t.ModelAttempts + t.ToolAttempts }

// AttemptsPerCall is the multiplication, and 0 when there is no call.
func (t *Totals) AttemptsPerCall() float64 {
	if t.CallCount() == 0 {
		return 0
	}
	return float64(t.AttemptCount()) / float64(t.CallCount())
}

// Add adds other to t.
func (t *Totals) Add(other *Totals) {
	t.ModelCalls += other.ModelCalls
	t.ModelAttempts += other.ModelAttempts
	t.ToolCalls += other.ToolCalls
	t.ToolAttempts += other.ToolAttempts
	t.Retries += other.Retries
	t.InputTokens += other.InputTokens
	t.OutputTokens += other.OutputTokens
	t.CostUSD = AddUSD(t.CostUSD, other.CostUSD)
	t.RetryCostUSD = AddUSD(t.RetryCostUSD, other.RetryCostUSD)
	t.LoopCostUSD = AddUSD(t.LoopCostUSD, other.LoopCostUSD)
	t.UnpricedAttempts += other.UnpricedAttempts
	t.UsageMissingAttempts += other.UsageMissingAttempts
	t.CostAtMostAttempts += other.CostAtMostAttempts
	t.CostAtLeastAttempts += other.CostAtLeastAttempts
	t.UncostedRetryAttempts += other.UncostedRetryAttempts
	t.UncostedLoopAttempts += other.UncostedLoopAttempts
	t.UnknownWrites += other.UnknownWrites
	t.BreakerTrips += other.BreakerTrips
	t.UnloggedCalls += other.UnloggedCalls
	t.Inferred.UnloggedCalls += other.Inferred.UnloggedCalls
	t.Inferred.UnloggedCostLowUSD = AddUSD(t.Inferred.UnloggedCostLowUSD, other.Inferred.UnloggedCostLowUSD)
	t.Inferred.UnloggedCostHighUSD = AddUSD(t.Inferred.UnloggedCostHighUSD, other.Inferred.UnloggedCostHighUSD)
	t.Inferred.SuspectedRetries += other.Inferred.SuspectedRetries
	t.Inferred.RepeatedCostUSD = AddUSD(t.Inferred.RepeatedCostUSD, other.Inferred.RepeatedCostUSD)
}

// Summary is the totals of many runs.
type Summary struct {
	Runs int64 `json:"runs"`
	Totals
}

// AddUSD returns a plus b. Most amounts are zero, and decimal's own Add allocates for those too.
func AddUSD(a, b decimal.Decimal) decimal.Decimal {
	switch {
	case b.IsZero():
		return a
	case a.IsZero():
		return b
	}
	return a.Add(b)
}
