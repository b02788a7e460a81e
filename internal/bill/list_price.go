package bill

import (
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/run"
)

// longPrompt is the shortest prompt that is billed at the rate for long context.
const longPrompt = 200_001

// ListPrice prices a line's tokens, or returns nil. The catalogue picks its rate by the size of
// one call, and a line is the sum of many, so each class of token is priced by a single one.
func ListPrice(prices audit.Pricer, line *Line) *decimal.Decimal {
	u, prompt := line.Usage, int64(0)
	if line.LongContext {
		prompt = longPrompt
	}
	cost := func(extra run.Usage) *run.Price {
		extra.Input, extra.Tier = extra.Input+prompt, u.Tier
		return prices.Price(line.Provider, line.Model, line.From, extra)
	}
	base := cost(run.Usage{})
	if base == nil {
		return nil
	}
	var sum decimal.Decimal
	for _, class := range []struct {
		one    run.Usage
		tokens int64
	}{
		{run.Usage{Input: 1}, u.Input - u.CacheRead - u.CacheWrite},
		{run.Usage{Input: 1, CacheRead: 1}, u.CacheRead},
		{run.Usage{Input: 1, CacheWrite: 1}, u.CacheWrite - u.CacheWrite1h - u.CacheWrite12h},
		{run.Usage{Input: 1, CacheWrite: 1, CacheWrite1h: 1}, u.CacheWrite1h},
		{run.Usage{Input: 1, CacheWrite: 1, CacheWrite12h: 1}, u.CacheWrite12h},
		{run.Usage{Output: 1}, u.Output},
	} {
		if class.tokens == 0 {
			continue
		}
		price := cost(class.one)
		if price == nil {
			return nil
		}
		sum = sum.Add(price.USD.Sub(base.USD).Mul(decimal.NewFromInt(class.tokens)))
	}
	return &sum
}
