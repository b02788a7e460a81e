package price

import (
	"cmp"
	"encoding/json"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// rates holds a rate for each class of token; nil where none is listed.
type rates struct {
	Input        *rate `json:"input_mtok"`
	CacheRead    *rate `json:"cache_read_mtok"`
	CacheWrite   *rate `json:"cache_write_mtok"`
	CacheWrite1h *rate `json:"cache_write_1h_mtok"`
	Output       *rate `json:"output_mtok"`
	Reasoning    *rate `json:"output_reasoning_mtok"`
}

// rate is dollars per million tokens. When a call's input is above a tier's start,
// all of its tokens take that tier's price.
type rate struct {
	Base  decimal.Decimal
	Tiers []struct {
		Start int64
		Price decimal.Decimal
	}
}

// UnmarshalJSON reads a plain number or a base with tiers.
func (r *rate) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return r.Base.UnmarshalJSON(data)
	}
	type tiered rate
	return json.Unmarshal(data, (*tiered)(r))
}

func (r *rate) forInput(tokens int64) decimal.Decimal {
	perMillion := r.Base
	for _, tier := range r.Tiers {
		if tokens > tier.Start {
			perMillion = tier.Price
		}
	}
	return perMillion
}

// over fills the gaps in r from base.
func (r rates) over(base rates) rates {
	return rates{
		Input:        cmp.Or(r.Input, base.Input),
		CacheRead:    cmp.Or(r.CacheRead, base.CacheRead),
		CacheWrite:   cmp.Or(r.CacheWrite, base.CacheWrite),
		CacheWrite1h: cmp.Or(r.CacheWrite1h, base.CacheWrite1h),
		Output:       cmp.Or(r.Output, base.Output),
		Reasoning:    cmp.Or(r.Reasoning, base.Reasoning),
	}
}

// price is nil when tokens were used that have no rate.
func (r rates) price(provider, model string, u run.Usage) *run.Price {
	if r.Input == nil && r.Output == nil {
		return nil
	}
	read, written := max(u.CacheRead, 0), max(u.CacheWrite, u.CacheWrite1h, 0)
	written1h := max(u.CacheWrite1h, 0)
	var reasoning int64
	if r.Reasoning != nil {
		reasoning = max(u.Reasoning, 0)
	}

	const usualTerms = 3
	price := &run.Price{Provider: provider, Model: model, Terms: make([]run.PriceTerm, 0, usualTerms)}
	for _, class := range [...]struct {
		label  string
		tokens int64
		rate   *rate
	}{
		{"input", rest(rest(u.Input, read), written), r.Input},
		{"cache read", read, cmp.Or(r.CacheRead, r.Input)},
		{"cache write", written - written1h, cmp.Or(r.CacheWrite, r.Input)},
		{"cache write 1h", written1h, cmp.Or(r.CacheWrite1h, r.CacheWrite, r.Input)},
		{"output", rest(u.Output, reasoning), r.Output},
		{"reasoning", reasoning, r.Reasoning},
	} {
		if class.tokens == 0 {
			continue
		}
		if class.rate == nil {
			return nil
		}
		perMillion := class.rate.forInput(u.Input)
		price.Terms = append(price.Terms, run.PriceTerm{Label: class.label, Tokens: class.tokens, PerMillion: perMillion})
	}
	price.USD = sum(price.Terms)
	return price
}

// sum is exact. Rates and counts of the usual sizes are added up in integers, which allocate nothing.
func sum(terms []run.PriceTerm) (usd decimal.Decimal) {
	const places, largestRate, mostTokens = 6, 1e9, 1e9
	var total int64
	for _, term := range terms {
		rate, exponent := term.PerMillion.CoefficientInt64(), term.PerMillion.Exponent()
		usual := term.PerMillion.NumDigits() <= 9 && exponent >= -places && exponent <= 0
		for ; usual && exponent > -places; exponent-- {
			rate *= 10
		}
		if usual && rate >= 0 && rate <= largestRate && term.Tokens <= mostTokens {
			total += rate * term.Tokens
		} else {
			usd = usd.Add(term.PerMillion.Mul(decimal.New(term.Tokens, -6)))
		}
	}
	return run.AddUSD(usd, decimal.New(total, -6-places))
}

// rest is what part leaves of whole, and never negative.
func rest(whole, part int64) int64 { return max(whole, part) - part }
