package bill

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/run"
)

// traffic is runs whose calls are all alike. Every fifth call is paid for twice.
type traffic struct {
	runs, calls, tokens, cached, paidTwiceOf5 int64
	model, factor                             string
}

var prices = price.New(nil)

func spend(all ...traffic) *Spend {
	s := &Spend{Period: day1}
	for _, t := range all {
		calls := t.runs * t.calls
		each := prices.Price(Anthropic, t.model, day1.From, run.Usage{Input: t.tokens, CacheRead: t.tokens * t.cached / 100}).USD
		cost := each.Mul(decimal.NewFromInt(calls)).Mul(usd(t.factor))
		retries := cost.Mul(decimal.New(2*t.paidTwiceOf5, -1))
		s.Runs, s.CostUSD, s.RetryCostUSD = s.Runs+t.runs, s.CostUSD.Add(cost).Add(retries), s.RetryCostUSD.Add(retries)
		if calls > 0 {
			s.Models = append(s.Models, ModelSpend{
				Provider: Anthropic, Model: t.model, Calls: calls, Input: calls * t.tokens, CacheRead: calls * t.tokens * t.cached / 100, CostUSD: cost,
			})
		}
	}
	return s
}

func TestASingleCauseGetsTheWholeChange(t *testing.T) {
	usual := traffic{runs: 100, calls: 3, tokens: 10_000, cached: 50, paidTwiceOf5: 1, model: model, factor: "1"}
	for cause, change := range map[Cause]func(*traffic){
		Runs:          func(t *traffic) { t.runs = 200 },
		CallsPerRun:   func(t *traffic) { t.calls = 7 },
		ModelMix:      func(t *traffic) { t.model = "claude-opus-4-1" },
		TokensPerCall: func(t *traffic) { t.tokens = 3000 },
		CacheMisses:   func(t *traffic) { t.cached = 0 },
		Prices:        func(t *traffic) { t.factor = "1.5" },
		Retries:       func(t *traffic) { t.paidTwiceOf5 = 5 },
	} {
		changed := usual
		change(&changed)
		before, after := spend(usual), spend(changed)
		got := map[Cause]string{}
		for _, part := range Growth(before, after, prices) {
			if !part.USD.IsZero() {
				got[part.Cause] = part.USD.String()
			}
		}
		if diff := cmp.Diff(map[Cause]string{cause: after.CostUSD.Sub(before.CostUSD).String()}, got); diff != "" {
			t.Errorf("%s: %s", cause, diff)
		}
	}
}

func TestPartsAddUpAndNoPriceChangeIsInvented(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() *Spend {
			var all []traffic
			for _, name := range []string{model, "claude-haiku-4-5"} {
				number := func(most int64) int64 { return rapid.Int64Range(0, most).Draw(t, "n") }
				all = append(all, traffic{number(1000), number(9), 100 + 100*number(500), number(100), number(5), name, "1"})
			}
			return spend(all...)
		}
		before, after := draw(), draw()
		sum := before.CostUSD
		for _, part := range Growth(before, after, prices) {
			if sum = sum.Add(part.USD); part.Cause == Prices && part.USD.Abs().GreaterThan(usd("0.00001")) {
				t.Errorf("prices changed by %s", part.USD)
			}
		}
		if !sum.Equal(after.CostUSD) {
			t.Errorf("the parts lead to %s, want %s", sum, after.CostUSD)
		}
	})
}
