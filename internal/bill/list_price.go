package bill

import (
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/run"
)

// longPrompt is the shortest prompt that is billed at the rate for long context.
const longPrompt = 200_001

// listPrice prices a line's tokens, or returns nil. The catalogue picks its rate by the size of
// one call, and a line is the sum of many, so each class of token is priced by a single one.
func listPrice(prices audit.Pricer, line *Line) *decimal.Decimal {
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
	for one, tokens := range map[run.Usage]int64{
		{Input: 1}:                                 u.Input - u.CacheRead - u.CacheWrite,
		{Input: 1, CacheRead: 1}:                   u.CacheRead,
		{Input: 1, CacheWrite: 1}:                  u.CacheWrite - u.CacheWrite1h,
		{Input: 1, CacheWrite: 1, CacheWrite1h: 1}: u.CacheWrite1h,
		{Output: 1}:                                u.Output,
	} {
		if tokens == 0 {
			continue
		}
		price := cost(one)
		if price == nil {
			return nil
		}
		sum = sum.Add(price.USD.Sub(base.USD).Mul(decimal.NewFromInt(tokens)))
	}
	return &sum
}
