package price

import (
	"testing"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/run"
)

func TestTheSumOfTermsIsExactAtAnySize(t *testing.T) {
	term := rapid.Custom(func(t *rapid.T) run.PriceTerm {
		rate := rapid.StringMatching(`1000|[0-9]{1,4}(\.[0-9]{1,8})?|[0-9]{20}|[1-9]e[0-9]`).Draw(t, "rate")
		tokens := rapid.OneOf(rapid.Int64Range(1, 1e6), rapid.Just[int64](1e9), rapid.Int64Min(1)).Draw(t, "tokens")
		return run.PriceTerm{PerMillion: decimal.RequireFromString(rate), Tokens: tokens}
	})
	for seed := range 2000 {
		terms := rapid.SliceOfN(term, 0, 6).Example(seed)
		var want decimal.Decimal
		for _, term := range terms {
			want = want.Add(term.PerMillion.Mul(decimal.New(term.Tokens, -6)))
		}
		if got := sum(terms); !got.Equal(want) {
			t.Fatalf("%v: got %s, want %s", terms, got, want)
		}
	}
}
