package bill

import (
	"github.com/shopspring/decimal"
)

// Spend is what the runs of a period cost.
type Spend struct {
	Period
	Runs         int64           `json:"runs"`
	CostUSD      decimal.Decimal `json:"cost_usd"`
	RetryCostUSD decimal.Decimal `json:"retry_cost_usd"`
	LoopCostUSD  decimal.Decimal `json:"loop_cost_usd"`
	Unpriced     int64           `json:"unpriced_attempts"`
	Models       []ModelSpend    `json:"models"`

	// RunsOf counts each service's runs.
	RunsOf map[string]int64 `json:"-"`
	// Uses hold all of CostUSD, each service and model once.
	Uses []Use `json:"-"`
}

// ModelSpend is a model's priced attempts that are not waste: one for each call.
type ModelSpend struct {
	Provider   string          `json:"provider"`
	Model      string          `json:"model"`
	Calls      int64           `json:"calls"`
	Input      int64           `json:"input_tokens"`
	Output     int64           `json:"output_tokens"`
	CacheRead  int64           `json:"cache_read_tokens"`
	CacheWrite int64           `json:"cache_write_tokens"`
	CostUSD    decimal.Decimal `json:"cost_usd"`
}

// Add adds the figures of other.
func (m *ModelSpend) Add(other *ModelSpend) {
	m.Calls, m.Input, m.Output = m.Calls+other.Calls, m.Input+other.Input, m.Output+other.Output
	m.CacheRead, m.CacheWrite, m.CostUSD = m.CacheRead+other.CacheRead, m.CacheWrite+other.CacheWrite, m.CostUSD.Add(other.CostUSD)
}

// Use is what one service spent on one model.
type Use struct {
	Service string
	ModelSpend
	// Runs counts those that tried the model.
	Runs int64
	// AllUSD is the cost of the calls and of the waste. LoopUSD is the part of it that loops cost.
	AllUSD, LoopUSD decimal.Decimal
}

// Add adds the figures of other.
func (u *Use) Add(other *Use) {
	u.ModelSpend.Add(&other.ModelSpend)
	u.Runs, u.AllUSD, u.LoopUSD = u.Runs+other.Runs, u.AllUSD.Add(other.AllUSD), u.LoopUSD.Add(other.LoopUSD)
}
