package bill

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/run"
)

// Spend is what the runs of a period cost.
type Spend struct {
	Period
	Runs         int64           `json:"runs"`
	CostUSD      decimal.Decimal `json:"cost_usd"`
	RetryCostUSD decimal.Decimal `json:"retry_cost_usd"`
	Unpriced     int64           `json:"unpriced_attempts"`
	Models       []ModelSpend    `json:"models"`
}

// ModelSpend is a model's priced attempts that are not retry cost: one for each call.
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

// Cause is a reason for a change in cost.
type Cause string

// The causes, in the order in which they are changed from the earlier period's to the later one's.
const (
	Runs          Cause = "runs"
	CallsPerRun   Cause = "calls_per_run"
	ModelMix      Cause = "model_mix"
	TokensPerCall Cause = "tokens_per_call"
	CacheMisses   Cause = "cache_misses"
	Prices        Cause = "prices"
	Retries       Cause = "retries"
)

// Part is one cause's share of a change.
type Part struct {
	Cause Cause           `json:"cause"`
	USD   decimal.Decimal `json:"usd"`
	// Before and After measure the cause: runs, calls a run, the share of calls that went to
	// Model, tokens a call, the share of input that missed the cache, or the share of retry cost.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Model is the one whose share of the calls grew most.
	Model string `json:"model,omitempty"`
}

// habits describe the calls of one model, or of all.
type habits struct {
	share, input, output, read, written float64
}

func habitsOf(m ModelSpend, allCalls int64) habits {
	return habits{
		share: ratio(m.Calls, allCalls), input: ratio(m.Input, m.Calls), output: ratio(m.Output, m.Calls),
		read: ratio(m.CacheRead, m.Input), written: ratio(m.CacheWrite, m.Input),
	}
}

func ratio(a, b int64) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// rates are dollars for a token of each class.
type rates struct{ input, read, written, output float64 }

func (r rates) call(h habits) float64 {
	return h.input*((1-h.read-h.written)*r.input+h.read*r.read+h.written*r.written) + h.output*r.output
}

// ratesOf scales list prices to what the model's calls really cost, which tiers may have changed.
func ratesOf(m ModelSpend, at time.Time, prices audit.Pricer) rates {
	list := func(one run.Usage) float64 {
		if price := prices.Price(m.Provider, m.Model, at, one); price != nil {
			return price.USD.InexactFloat64()
		}
		return 0
	}
	r := rates{list(run.Usage{Input: 1}), list(run.Usage{Input: 1, CacheRead: 1}), list(run.Usage{Input: 1, CacheWrite: 1}), list(run.Usage{Output: 1})}
	h := habitsOf(m, m.Calls)
	if r.call(h) == 0 {
		r = rates{1, 1, 1, 1}
	}
	if r.call(h) == 0 {
		return rates{}
	}
	scale := m.CostUSD.InexactFloat64() / float64(m.Calls) / r.call(h)
	return rates{r.input * scale, r.read * scale, r.written * scale, r.output * scale}
}

// modelChange is a model in both periods, with the rates of the first one that used it.
type modelChange struct {
	name          string
	before, after habits
	rates         rates
}

func (s *Spend) all() (sum ModelSpend) {
	for _, m := range s.Models {
		sum.Calls += m.Calls
		sum.Input += m.Input
		sum.Output += m.Output
		sum.CacheRead += m.CacheRead
		sum.CacheWrite += m.CacheWrite
		sum.CostUSD = sum.CostUSD.Add(m.CostUSD)
	}
	return sum
}

func modelChanges(before, after *Spend, prices audit.Pricer) []*modelChange {
	var changes []*modelChange
	a, b, byName := before.all(), after.all(), map[[2]string]*modelChange{}
	for _, m := range before.Models {
		change := &modelChange{name: m.Model, before: habitsOf(m, a.Calls), rates: ratesOf(m, before.From, prices)}
		changes, byName[[2]string{m.Provider, m.Model}] = append(changes, change), change
	}
	for _, m := range after.Models {
		change := byName[[2]string{m.Provider, m.Model}]
		if change == nil {
			// A new model is taken to have been given the earlier period's average call.
			change = &modelChange{name: m.Model, before: habitsOf(a, 0), rates: ratesOf(m, after.From, prices)}
			changes = append(changes, change)
		}
		change.after = habitsOf(m, b.Calls)
	}
	return changes
}

// Growth splits the change in cost between two periods into parts that add up to it exactly.
// It changes one cause at a time, and gives each the difference that it makes.
func Growth(before, after *Spend, prices audit.Pricer) []Part {
	a, b := before.all(), after.all()
	ha, hb := habitsOf(a, a.Calls), habitsOf(b, b.Calls)
	changes := modelChanges(before, after, prices)
	retryShare := func(s *Spend) float64 {
		if s.CostUSD.IsZero() {
			return 0
		}
		return s.RetryCostUSD.Div(s.CostUSD).InexactFloat64()
	}
	parts := []Part{
		{Cause: Runs, Before: float64(before.Runs), After: float64(after.Runs)},
		{Cause: CallsPerRun, Before: ratio(a.Calls, before.Runs), After: ratio(b.Calls, after.Runs)},
		mixPart(changes),
		{Cause: TokensPerCall, Before: ha.input + ha.output, After: hb.input + hb.output},
		{Cause: CacheMisses, Before: ratio(a.Input-a.CacheRead, a.Input), After: ratio(b.Input-b.CacheRead, b.Input)},
		{Cause: Prices},
		{Cause: Retries, Before: retryShare(before), After: retryShare(after)},
	}
	previous := before.CostUSD
	for i, level := range levels(before, after, changes) {
		parts[i].USD, previous = level.Sub(previous), level
	}
	return parts
}

// levels returns what the later period costs once each cause in turn has its later value.
func levels(before, after *Spend, changes []*modelChange) []decimal.Decimal {
	a, b, end := before.all(), after.all(), after.CostUSD
	if before.Runs == 0 {
		return []decimal.Decimal{end, end, end, end, end, end, end}
	}
	moreRuns := before.CostUSD.InexactFloat64() * ratio(after.Runs, before.Runs)
	// Until the last step, retries add the same share to every call as before.
	withRetries := 1.0
	if a.CostUSD.IsPositive() {
		withRetries = before.CostUSD.InexactFloat64() / a.CostUSD.InexactFloat64()
	}
	cost := func(pick func(before, after habits) habits) (sum float64) {
		for _, c := range changes {
			h := pick(c.before, c.after)
			sum += h.share * c.rates.call(h)
		}
		return sum * float64(b.Calls) * withRetries
	}
	actual := b.CostUSD.InexactFloat64() * withRetries
	steps := []float64{
		moreRuns,
		cost(func(x, _ habits) habits { return x }),
		cost(func(x, y habits) habits { x.share = y.share; return x }),
		cost(func(x, y habits) habits { y.read, y.written = x.read, x.written; return y }),
		cost(func(_, y habits) habits { return y }),
		actual,
	}
	if !a.CostUSD.IsPositive() { // there is no earlier call to compare with
		actual += moreRuns
		steps = []float64{moreRuns, actual, actual, actual, actual, actual}
	}
	return append(withoutNoise(before.CostUSD, steps, end), end)
}

// withoutNoise rounds levels, so that a cause that did not change gets exactly zero.
func withoutNoise(start decimal.Decimal, steps []float64, end decimal.Decimal) []decimal.Decimal {
	const places = 9
	noise := decimal.Max(start, end, decimal.New(1, 0)).Shift(-places)
	var levels []decimal.Decimal
	for _, step := range steps {
		switch level := decimal.NewFromFloat(step).Round(places); {
		case level.Sub(end).Abs().LessThanOrEqual(noise):
			start = end
		case level.Sub(start).Abs().GreaterThan(noise):
			start = level
		}
		levels = append(levels, start)
	}
	return levels
}

func mixPart(changes []*modelChange) Part {
	part := Part{Cause: ModelMix}
	for _, c := range changes {
		if c.after.share-c.before.share > part.After-part.Before {
			part.Model, part.Before, part.After = c.name, c.before.share, c.after.share
		}
	}
	return part
}
