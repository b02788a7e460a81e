package bill

import "github.com/shopspring/decimal"

// Seen is the usage of some attempts.
type Seen struct {
	Requests     int64           `json:"requests"`
	InputTokens  int64           `json:"input_tokens"`
	OutputTokens int64           `json:"output_tokens"`
	CostUSD      decimal.Decimal `json:"cost_usd"`
}

func (s *Seen) add(other Seen) {
	s.Requests += other.Requests
	s.InputTokens += other.InputTokens
	s.OutputTokens += other.OutputTokens
	s.CostUSD = s.CostUSD.Add(other.CostUSD)
}

// Tally sorts model attempts by who knows their usage. An attempt is in one of Logged, Tapped,
// Cut and WithoutUsage, or was refused and is in none.
type Tally struct {
	// Logged is what the application's telemetry reports, and Tapped what only the tap saw.
	Logged Seen `json:"logged"`
	Tapped Seen `json:"tapped"`
	// Cut counts timeouts and cut streams. LowUSD and HighUSD bound those that could be estimated.
	Cut     int64           `json:"cut_attempts"`
	LowUSD  decimal.Decimal `json:"-"`
	HighUSD decimal.Decimal `json:"-"`
	// WithoutUsage counts attempts that were answered and report no usage.
	WithoutUsage int64 `json:"answered_without_usage"`
	// Unpriced counts those of Logged and Tapped whose cost is unknown.
	Unpriced int64 `json:"unpriced_attempts"`
}

// Add adds the figures of other.
func (t *Tally) Add(other *Tally) {
	t.Logged.add(other.Logged)
	t.Tapped.add(other.Tapped)
	t.Cut += other.Cut
	t.LowUSD, t.HighUSD = t.LowUSD.Add(other.LowUSD), t.HighUSD.Add(other.HighUSD)
	t.WithoutUsage += other.WithoutUsage
	t.Unpriced += other.Unpriced
}

func (t *Tally) seen() Seen {
	seen := t.Logged
	seen.add(t.Tapped)
	return seen
}

// Gap is billed less logged, and its parts. The four observed parts add up to USD.
type Gap struct {
	USD decimal.Decimal `json:"usd"`
	// TapProven is the cost of requests that the tap saw served and telemetry does not report.
	TapProven decimal.Decimal `json:"tap_proven_usd"`
	// BillProven is the cost of listed calls that a run holds without their usage.
	BillProven decimal.Decimal `json:"bill_proven_usd"`
	// PriceDifference comes from other rates than the catalogue's, and charges that are not for tokens.
	PriceDifference decimal.Decimal `json:"price_difference_usd"`
	// PriceUnchecked is set where a bill lacks the tokens or the cost. The remainder may then hold price differences.
	PriceUnchecked bool            `json:"price_unchecked"`
	Remainder      decimal.Decimal `json:"remainder_usd"`
	Inferred       Inferred        `json:"inferred"`
}

// Inferred splits a gap's remainder. LikelyLow and UnexplainedHigh add up to it, as do the other two.
type Inferred struct {
	LikelyLow       decimal.Decimal `json:"likely_cut_low_usd"`
	LikelyHigh      decimal.Decimal `json:"likely_cut_high_usd"`
	UnexplainedLow  decimal.Decimal `json:"unexplained_low_usd"`
	UnexplainedHigh decimal.Decimal `json:"unexplained_high_usd"`
}

// settle works out the remainder. Estimates can explain no more of it than there is.
func (g *Gap) settle(low, high decimal.Decimal) {
	g.Remainder = g.USD.Sub(g.TapProven).Sub(g.BillProven).Sub(g.PriceDifference)
	room := decimal.Max(g.Remainder, decimal.Zero)
	low, high = decimal.Min(low, room), decimal.Min(high, room)
	g.Inferred = Inferred{low, high, g.Remainder.Sub(high), g.Remainder.Sub(low)}
}

func (g *Gap) add(other *Gap) {
	g.USD = g.USD.Add(other.USD)
	g.TapProven = g.TapProven.Add(other.TapProven)
	g.BillProven = g.BillProven.Add(other.BillProven)
	g.PriceDifference = g.PriceDifference.Add(other.PriceDifference)
	g.PriceUnchecked = g.PriceUnchecked || other.PriceUnchecked
	g.Remainder = g.Remainder.Add(other.Remainder)
	g.Inferred.LikelyLow = g.Inferred.LikelyLow.Add(other.Inferred.LikelyLow)
	g.Inferred.LikelyHigh = g.Inferred.LikelyHigh.Add(other.Inferred.LikelyHigh)
	g.Inferred.UnexplainedLow = g.Inferred.UnexplainedLow.Add(other.Inferred.UnexplainedLow)
	g.Inferred.UnexplainedHigh = g.Inferred.UnexplainedHigh.Add(other.Inferred.UnexplainedHigh)
}
