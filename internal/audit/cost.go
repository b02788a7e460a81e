package audit

import (
	"cmp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

// price prices every attempt and works out what each call spent on retries.
func (t *trace) price(prices Pricer) {
	lastOfModel := map[run.Target]*run.Attempt{}
	for _, c := range t.calls {
		for i := range c.Attempts {
			attempt := &c.Attempts[i]
			if attempt.Usage == nil {
				continue
			}
			attempt.Price = PriceOf(prices, attempt, *attempt.Usage)
			if !attempt.Usage.LowerBound {
				lastOfModel[attempt.Target] = attempt
			}
			if attempt.Price == nil {
				continue
			}
			c.CostUSD = run.AddUSD(c.CostUSD, attempt.Price.USD)
			if i < len(c.Attempts)-1 {
				c.RetryCostUSD = run.AddUSD(c.RetryCostUSD, attempt.Price.USD)
			}
		}
		answer := c.last()
		c.AskedAgain = answer.call == c && answer.asked > 0 && answer.askedAgain == answer.asked
		if c.AskedAgain || c.servedAFailedTry() {
			c.RetryCostUSD = c.CostUSD
		}
	}
	for _, c := range t.calls {
		c.estimate(prices, lastOfModel)
	}
}

// servedAFailedTry reports whether the call was made by a try of a tool that was then tried again.
func (c *call) servedAFailedTry() bool {
	tool := c.last().within
	for depth := 0; tool != nil && depth < maxWrappers; tool, depth = tool.within, depth+1 {
		if tool.call != nil && tool.call.last() != tool {
			return true
		}
	}
	return false
}

// PriceOf prices usage as an attempt's. It prefers the answering model, since an alias can point at snapshots with different prices.
func PriceOf(prices Pricer, attempt *run.Attempt, usage run.Usage) *run.Price {
	if prices == nil {
		return nil
	}
	if attempt.ResponseModel != "" {
		if price := prices.Price(attempt.Target.Provider, attempt.ResponseModel, attempt.Start, usage); price != nil {
			return price
		}
	}
	return prices.Price(attempt.Target.Provider, attempt.Target.Name, attempt.Start, usage)
}

// estimate gives a range to the attempts that were cut or abandoned, from one that reported usage.
func (c *call) estimate(prices Pricer, lastOfModel map[run.Target]*run.Attempt) {
	var sibling *run.Attempt
	for i := range c.Attempts {
		if usage := c.Attempts[i].Usage; usage != nil && !usage.LowerBound {
			sibling = &c.Attempts[i]
		}
	}
	for i := range c.Attempts {
		attempt := &c.Attempts[i]
		if attempt.Billing != run.Abandoned && attempt.Billing != run.StreamCut {
			continue
		}
		like, basis := sibling, "Tokens as in this call's answered attempt."
		if like == nil {
			like, basis = lastOfModel[attempt.Target], "Tokens as in another call of this model in the run."
		}
		if like != nil {
			attempt.Estimate = estimateFrom(prices, attempt, like.Usage.Typical(), basis)
		}
		// What the part of a stream that arrived cost is observed already.
		if e := attempt.Estimate; e != nil && attempt.Price != nil {
			e.LowUSD, e.HighUSD = decimal.Max(e.LowUSD.Sub(attempt.Cost()), decimal.Zero), decimal.Max(e.HighUSD.Sub(attempt.Cost()), decimal.Zero)
			e.Basis += " The usage that was reported is taken off."
		}
	}
}

func estimateFrom(prices Pricer, attempt *run.Attempt, like run.Usage, basis string) *run.Estimate {
	// At most, the lost attempt found the cache cold, and was what warmed it for the answered one.
	most := like
	most.CacheRead = 0
	if strings.Contains(attempt.Target.Provider, "anthropic") {
		most.CacheWrite += like.CacheRead
	}
	least := like
	least.Output, least.Reasoning = 0, 0
	high, low := PriceOf(prices, attempt, most), PriceOf(prices, attempt, least)
	if high == nil || low == nil {
		return nil
	}
	estimate := &run.Estimate{HighUSD: decimal.Max(high.USD, low.USD), InputTokens: like.Input, OutputTokens: like.Output}
	billed, policy := billingPolicy(attempt)
	if billed {
		estimate.LowUSD = low.USD
	}
	estimate.Basis = basis + " " + cmp.Or(policy, "This provider does not say whether it bills such a request, so the range starts at zero.")
	return estimate
}

// billingPolicy says whether the provider states that it bills an attempt that ended this way.
func billingPolicy(attempt *run.Attempt) (billed bool, policy string) {
	provider := attempt.Target.Provider
	clientLeft := attempt.Cause == failure.Timeout || attempt.Cause == failure.Cancelled
	switch {
	case strings.HasPrefix(provider, "az"):
		return true, "Azure bills every request that it began to process."
	case provider == "anthropic" && clientLeft:
		return true, "Anthropic bills a request that was heading for success when the client left."
	case provider == "anthropic":
		return false, "Anthropic does not bill its own failures, and the evidence does not show which side broke off."
	case provider == "openrouter" && attempt.Billing == run.Abandoned:
		return true, "OpenRouter bills an abandoned request in full unless it was streamed."
	}
	return false, ""
}
