package live

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/run"
)

// hookedModes are the takes of a stack under `retrylens run`.
func (s *stack) hookedModes() []mode {
	if s.hookedAs() != s {
		return nil
	}
	return []mode{hooked}
}

// hookedAs returns the stack whose take stands for this one's: with no instrumentation, the stacks
// of one program are the same. It is nil where the hooks do not reach.
func (s *stack) hookedAs() *stack {
	if s.module == "" || s.besideOnly {
		return nil
	}
	first := &stacks[slices.IndexFunc(stacks, func(other stack) bool { return other.env == s.env && other.module == s.module })]
	if first.name == s.name {
		return s
	}
	return first
}

// listPrices are the providers' dollars for a million tokens: fresh input, cached input and output.
var listPrices = map[string][3]string{
	"gpt-4.1":          {"2", "0.5", "8"},
	"claude-sonnet-4":  {"3", "0.3", "15"},
	"gemini-2.5-flash": {"0.3", "0.03", "2.5"},
}

// charges prices each request that the provider billed, without the audit's catalogue.
func charges(ledger scripted.Ledger) (dollars []string) {
	for _, entry := range ledger {
		for model, prices := range listPrices {
			if billed := entry.Billed; billed.Input > 0 && strings.Contains(entry.Route, model) {
				sum := decimal.Zero
				for i, tokens := range []int64{billed.Input - billed.Cached, billed.Cached, billed.Output} {
					sum = sum.Add(decimal.RequireFromString(prices[i]).Mul(decimal.New(tokens, -6)))
				}
				dollars = append(dollars, sum.String())
			}
		}
	}
	return dollars
}

// dollars wants the ledger's charge for each answered request, and the run to own up to any other charge.
func (c checker) dollars() {
	unmatched, unanswered := slices.Clone(c.ledger.Charges), 0
	for _, call := range c.calls {
		for _, attempt := range call.Attempts {
			switch {
			case call.Target.Kind != run.ModelTarget:
			case attempt.Usage == nil || attempt.Usage.LowerBound:
				if attempt.Billing == run.Abandoned || attempt.Billing == run.StreamCut || attempt.Billing == run.Unlogged {
					unanswered++
				}
			case attempt.Price == nil || !slices.Contains(unmatched, attempt.Price.USD.String()):
				c.wrong("an answer's price", attempt.Price, unmatched)
			default:
				at := slices.Index(unmatched, attempt.Price.USD.String())
				unmatched = slices.Delete(unmatched, at, at+1)
			}
		}
	}
	if len(unmatched) > unanswered {
		c.wrong("charges that no run tells of", unmatched[unanswered:], "none")
	}
}
