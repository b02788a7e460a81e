package enforce

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/run"
)

const (
	bytesPerToken = 4
	// mostInput bounds an estimate, since an image has many bytes for each of its tokens.
	mostInput = 200_000
	// assumedOutput stands for the answer of a model that has given none yet.
	assumedOutput = 4096
	// recentAnswers is how many of a model's costs an estimate is the highest of.
	recentAnswers = 8
	// mostModels bounds the names that are remembered, as clients choose them.
	mostModels = 1024
)

type modelKey struct{ provider, model string }

// A tariff is what a model's requests are likely to cost.
type tariff struct {
	perInputToken decimal.Decimal
	// answer is the highest of recent, and until there is one the price of assumedOutput.
	answer  decimal.Decimal
	recent  [recentAnswers]decimal.Decimal
	answers int
}

func (t *tariff) input(r *Request) decimal.Decimal {
	return t.perInputToken.Mul(decimal.NewFromInt(int64(min(r.Bytes/bytesPerToken, mostInput))))
}

type tariffs struct {
	prices audit.Pricer
	known  map[modelKey]*tariff
}

func newTariffs(prices audit.Pricer) tariffs { return tariffs{prices, map[modelKey]*tariff{}} }

func (t tariffs) of(r *Request, at time.Time) *tariff {
	key := modelKey{r.Provider, r.Model}
	if t.known[key] == nil {
		if len(t.known) == mostModels {
			clear(t.known)
		}
		t.known[key] = &tariff{
			perInputToken: t.price(r, "", at, run.Usage{Input: 1}), answer: t.price(r, "", at, run.Usage{Output: assumedOutput}),
		}
	}
	return t.known[key]
}

// price is zero for an unpriced model.
func (t tariffs) price(r *Request, answering string, at time.Time, usage run.Usage) decimal.Decimal {
	attempt := run.Attempt{Target: run.Target{Provider: r.Provider, Name: r.Model}, ResponseModel: answering, Start: at}
	attempt.Price = audit.PriceOf(t.prices, &attempt, usage)
	return attempt.Cost()
}

// estimate also reports whether it rests on an answer of the model.
func (t tariffs) estimate(r *Request, at time.Time) (_ decimal.Decimal, measured bool) {
	known := t.of(r, at)
	input := known.input(r)
	if known.answers == 0 {
		return input.Add(known.answer), false
	}
	return decimal.Max(input, known.answer), true
}

// charge prices an answer that has usage, and remembers that for later estimates.
func (t tariffs) charge(r *Request, answer *wire.Answer, at time.Time) decimal.Decimal {
	cost, known := t.price(r, answer.Model, at, *answer.Usage), t.of(r, at)
	known.recent[known.answers%recentAnswers] = cost
	known.answers++
	known.answer = decimal.Max(cost, known.recent[:min(known.answers, recentAnswers)]...)
	return cost
}
