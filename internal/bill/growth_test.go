package bill

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/run"
)

// A million tokens of input cost $1 at the small model, $3 at the usual one and $15 at the large one.
const small, large = "claude-haiku-4-5", "claude-opus-4-1"

// traffic is runs whose calls are all alike. Its cache hits, retries, loops and markup are in percent.
type traffic struct {
	service, model                 string
	runs, calls, tokens            int64
	cached, retries, loops, markup int64
}

var prices = price.New(nil)

func spend(all ...traffic) *Spend {
	s := &Spend{Period: day1, RunsOf: map[string]int64{}}
	for _, t := range all {
		calls := t.runs * t.calls
		each := prices.Price(Anthropic, t.model, day1.From, run.Usage{Input: t.tokens, CacheRead: t.tokens * t.cached / 100}).USD
		cost := each.Mul(decimal.New(calls*(100+t.markup), -2))
		use := Use{
			Service: t.service, Runs: t.runs, AllUSD: cost.Mul(decimal.New(100+t.retries+t.loops, -2)), LoopUSD: cost.Mul(decimal.New(t.loops, -2)),
			ModelSpend: ModelSpend{Provider: Anthropic, Model: t.model, Calls: calls, Input: calls * t.tokens, CacheRead: calls * t.tokens * t.cached / 100, CostUSD: cost},
		}
		s.RunsOf[t.service] += t.runs
		s.CostUSD = s.CostUSD.Add(use.AllUSD)
		if i := slices.IndexFunc(s.Uses, func(u Use) bool { return u.Service == t.service && u.Model == t.model }); i >= 0 {
			s.Uses[i].Add(&use)
		} else {
			s.Uses = append(s.Uses, use)
		}
	}
	return s
}

func TestTheCauseIsNamedWhereServicesShareABill(t *testing.T) {
	nightly := traffic{service: "nightly-report", model: large, runs: 10, calls: 1, tokens: 100_000, retries: 800}
	support := traffic{service: "support", model: model, runs: 150, calls: 1, tokens: 10_000}
	research := traffic{service: "research", model: model, runs: 50, calls: 1, tokens: 70_000}
	classifier := traffic{service: "classifier", model: small, runs: 110, calls: 1, tokens: 500}
	drafts := traffic{service: "drafts", model: small, runs: 125, calls: 1, tokens: 30_000}
	but := func(t traffic, change func(*traffic)) traffic { change(&t); return t }
	inResearch := func(t traffic) traffic { t.service = "research"; return t }
	longer := but(research, func(t *traffic) { t.tokens = 150_000 })
	tripled := but(classifier, func(t *traffic) { t.runs *= 3 })
	swapped := but(drafts, func(t *traffic) { t.model = model })
	for name, test := range map[string]struct {
		before, after []traffic
		want          []string
	}{
		"one service starts to retry beside one that always did": {
			[]traffic{nightly, support}, []traffic{nightly, but(support, func(t *traffic) { t.retries = 300 })},
			[]string{"retries 13.5 in support, 0 to 0.75"},
		},
		"prompts grow while a cheap service triples its runs": {
			[]traffic{research, classifier}, []traffic{longer, tripled},
			[]string{"runs 0.11 in classifier, 110 to 330", "tokens_per_call 12 in research, 70000 to 150000"},
		},
		"the same within one service": {
			[]traffic{research, inResearch(classifier)}, []traffic{longer, inResearch(tripled)},
			[]string{"runs 0.11 in research, 160 to 380", "tokens_per_call 12 in research, 70000 to 150000"},
		},
		"a model swap": {
			[]traffic{drafts, research, nightly}, []traffic{swapped, research, nightly},
			[]string{"model_mix 7.5 in drafts, 0 to 1"},
		},
		"a swap to a model that the service uses for longer prompts": {
			[]traffic{inResearch(drafts), research}, []traffic{inResearch(swapped), research},
			[]string{"model_mix 7.5 in research, 0.285714 to 1"},
		},
		"more calls of the cheap model are no change of mix": {
			[]traffic{research, inResearch(classifier)}, []traffic{research, inResearch(but(classifier, func(t *traffic) { t.calls = 3 }))},
			[]string{"calls_per_run 0.11 in research, 1 to 2.375"},
		},
		"a service comes and another goes": {
			[]traffic{support}, []traffic{nightly}, []string{"runs 130.5 in nightly-report, 0 to 10"},
		},
	} {
		var got []string
		parts, _ := Growth(spend(test.before...), spend(test.after...), prices)
		for _, p := range parts {
			if !p.USD.IsZero() {
				got = append(got, fmt.Sprintf("%s %s in %s, %.6g to %.6g", p.Cause, p.USD, p.Service, p.Before, p.After))
			}
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

var rises = map[Cause]func(*traffic){
	Runs:          func(t *traffic) { t.runs *= 2 },
	CallsPerRun:   func(t *traffic) { t.calls += 2 },
	ModelMix:      func(t *traffic) { t.model = large },
	TokensPerCall: func(t *traffic) { t.tokens *= 2 },
	CacheMisses:   func(t *traffic) { t.cached = 0 },
	Prices:        func(t *traffic) { t.markup = 50 },
	Retries:       func(t *traffic) { t.retries += 200 },
	Loops:         func(t *traffic) { t.loops += 200 },
}

func drawTraffic(t *rapid.T, service string, least int64) traffic {
	number := func(least, most int64) int64 { return rapid.Int64Range(least, most).Draw(t, "n") }
	return traffic{
		service: service, model: rapid.SampledFrom([]string{small, model}).Draw(t, "model"), runs: number(least, 1000), calls: number(least, 9),
		tokens: 100 * number(1, 500), cached: number(10*least, 100), retries: number(0, 400), loops: number(0, 100),
	}
}

func TestAPlantedCauseIsFoundAmongNoise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := rapid.SampledFrom(slices.Sorted(maps.Keys(rises)))
		cause, before := pick.Draw(t, "cause"), []traffic{drawTraffic(t, "planted", 1)}
		after := slices.Clone(before)
		rises[cause](&after[0])
		planted := spend(after...).CostUSD.Sub(spend(before...).CostUSD)
		want := map[Cause]decimal.Decimal{cause: planted}
		// Other services of any size stay as they are, or change by at most a tenth of that.
		for i := range rapid.IntRange(1, 6).Draw(t, "others") {
			other, wobble := drawTraffic(t, fmt.Sprint("other ", i), 1), pick.Draw(t, "noise")
			changed := other
			rises[wobble](&changed)
			if rapid.Bool().Draw(t, "falls") {
				other, changed = changed, other
			}
			by := spend(changed).CostUSD.Sub(spend(other).CostUSD)
			if by.Abs().Shift(1).GreaterThan(planted) {
				changed, by = other, decimal.Zero
			}
			before, after, want[wobble] = append(before, other), append(after, changed), want[wobble].Add(by)
		}
		parts, _ := Growth(spend(before...), spend(after...), prices)
		for _, part := range parts {
			if part.USD.Sub(want[part.Cause]).Abs().GreaterThan(usd("0.0001")) {
				t.Errorf("%s gets %s, want %s", part.Cause, part.USD, want[part.Cause])
			}
			if part.Cause == cause && part.Service != "planted" {
				t.Errorf("%s is put down to %q", cause, part.Service)
			}
		}
	})
}

func TestPartsAddUpAndNoPriceChangeIsInvented(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() *Spend {
			var all []traffic
			for range rapid.IntRange(0, 5).Draw(t, "kinds of run") {
				all = append(all, drawTraffic(t, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "service"), 0))
			}
			return spend(all...)
		}
		before, after := draw(), draw()
		sum := before.CostUSD
		parts, _ := Growth(before, after, prices)
		for _, part := range parts {
			if sum = sum.Add(part.USD); part.Cause == Prices && part.USD.Abs().GreaterThan(usd("0.00001")) {
				t.Errorf("prices changed by %s", part.USD)
			}
		}
		if !sum.Equal(after.CostUSD) {
			t.Errorf("the parts lead to %s, want %s", sum, after.CostUSD)
		}
	})
}
