package demo

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// modelScenes show the retries that cost tokens.
var modelScenes = []scene{
	{name: "a fallback model", weight: 2, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.Models = append(u.Models, support.model)
		u.ModelRetries.SDK = 0
		u.provider.Faults = scripted.Script{{Status: 529, Code: "overloaded_error", Message: "Overloaded"}}
		u.run(ctx, say("Nothing is owed on this order."))
	}},
	{name: "the model asks again and again", weight: 3, rules: []string{"model-retry-loop"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.fail(queryWarehouse, unavailable.Times(3)...)
		ask := call(queryWarehouse, lamp)
		u.run(ctx, ask, ask, ask, ask, say("It sold 1,840 times."))
	}},
	{name: "broken arguments", weight: 2, rules: []string{"bad-arguments-repeated"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.OnToolError = agent.Shrug
		broken := call(issueRefund, `{"order":"ORDER","amount":89,00}`)
		u.run(ctx, broken, broken, broken, call(issueRefund, payment), say("Refunded."))
	}},
	{name: "a cut stream", weight: 1, rules: []string{"unlogged-call"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.ModelRetries.App = agent.Retry{Tries: 2, Wait: 300 * time.Millisecond}
		u.provider.Faults = scripted.Script{scripted.Cut}
		u.run(ctx, say("Orders ship within two working days, and returns are free for a month."))
	}},
}
