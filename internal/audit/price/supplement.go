package price

import (
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// This file holds what providers charge and genai-prices does not model. The factors are those
// in LiteLLM 1.115.1's price map. A rate that the list does have always comes first.

// tierFactors multiply the standard rates of tokens.
var tierFactors = map[[3]string]decimal.Decimal{
	{"openai", "gpt-6-astra", "ultrafast"}: decimal.New(6, 0),
	{"openai", "gpt-6.1-sol", "ultrafast"}: decimal.New(6, 0),
}

// geoFactors multiply the rates of tokens, in any tier.
var geoFactors = map[[2]string]decimal.Decimal{
	{"anthropic", "us"}: decimal.New(11, -1),
}

// twelveHourFactor is what OpenAI's models charge for a cache write kept 12 hours, over the usual write.
var twelveHourFactor = decimal.New(2, 0)

// billedSearches counts one for a grounded prompt of Gemini before 3, whatever its number of queries.
func (l *listing) billedSearches(u *run.Usage) int64 {
	if strings.HasPrefix(l.model.ID, "gemini-1") || strings.HasPrefix(l.model.ID, "gemini-2") {
		return min(u.WebSearches, 1)
	}
	return u.WebSearches
}
