package enforce

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/budget"
)

// Requests overlap and end in every way, some twice, while budgets change and time passes.
func TestNothingStaysReserved(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	rapid.Check(t, func(p *rapid.T) {
		all := []Budget{
			blocking(budget.Cost, "90", "run"), blocking(budget.Cost, "150", "task"), blocking(budget.Cost, "200", "1m"), blocking(budget.Retries, "3", "1h"),
		}
		lasting := blocking(budget.Cost, "1", "90d")
		lasting.Action = budget.Observe
		r := newRig(t, append(all, lasting)...)
		var open []*Ticket
		accounts, cents := map[*account]bool{}, 0
		end := func(p *rapid.T, ticket *Ticket) {
			cost := rapid.SampledFrom([]int{0, 0, 7, 4000}).Draw(p, "cents")
			outcome := costing(cost)
			if cost == 0 {
				outcome.Answer = "" // An error, a timeout or a cancellation before any usage.
			}
			if outcome.Failed = rapid.Bool().Draw(p, "failed"); outcome.Failed && rapid.Bool().Draw(p, "early") {
				ticket.Fail()
			}
			if !ticket.settled {
				cents += cost
			}
			ticket.Settle(outcome)
		}
		pick := func(p *rapid.T, label string, from ...string) string { return rapid.SampledFrom(from).Draw(p, label) }
		p.Repeat(map[string]func(*rapid.T){
			"admit": func(p *rapid.T) {
				ticket := r.Admit(cancelled, Request{
					Run: pick(p, "run", "a", "b", "c"), Task: pick(p, "task", "", "t"), Model: pick(p, "model", "m", "n"),
					Prompt: pick(p, "prompt", "p", "q"), Untraced: rapid.Bool().Draw(p, "untraced"),
				})
				open = append(open, ticket)
				for _, a := range ticket.accounts {
					accounts[a] = true
				}
			},
			"end": func(p *rapid.T) {
				if len(open) > 0 {
					end(p, open[rapid.IntRange(0, len(open)-1).Draw(p, "ticket")])
				}
			},
			"wait": func(*rapid.T) { r.clock = r.clock.Add(40 * time.Second) },
			"edit": func(p *rapid.T) {
				r.source.Budgets = append(slices.Clone(all[rapid.IntRange(0, len(all)).Draw(p, "from"):]), lasting)
				r.sync()
				r.SetPrices(centPerToken{})
			},
		})
		for _, ticket := range open {
			end(p, ticket)
		}
		for a := range accounts {
			if !a.reserved.IsZero() {
				p.Errorf("%s has %s reserved", a.rule.ID, a.reserved)
			}
		}
		if spent := r.rules[len(r.rules)-1].shared.spent(r.clock).USD; !spent.Equal(decimal.New(int64(cents), -2)) {
			p.Errorf("counted $%s of %d cents", spent, cents)
		}
	})
}
