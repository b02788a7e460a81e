package demo

import (
	"context"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// waitingScenes show one layer that retries at the wrong time, or what no retry can fix.
var waitingScenes = []scene{
	{name: "a 404 tried three times", weight: 2, rules: []string{"permanent-retried"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.ToolRetries.Framework = agent.Retry{Tries: 3, Wait: 150 * time.Millisecond}
		u.run(ctx, call(getOrder, `{"id":"A-0"}`), call(getOrder, byID), say("I found it under another number. It has shipped."))
	}},
	{name: "an exhausted quota", weight: 1, rules: []string{"permanent-retried"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.provider.Faults = scripted.Script{scripted.Fault{Status: 429, Code: "insufficient_quota", Message: "You exceeded your current quota."}.Forever()}
		u.run(ctx, say("It sells well."))
	}},
	{name: "Retry-After ignored", weight: 2, rules: []string{"retry-after-ignored"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.ModelRetries = agent.ModelRetries{App: agent.Retry{Tries: 3, Wait: 200 * time.Millisecond}}
		u.provider.Faults = scripted.RateLimited(20 * time.Second).Times(2)
		u.run(ctx, call(issueRefund, payment), say("Refunded."))
	}},
	{name: "no backoff", weight: 1, rules: []string{"no-backoff"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.ToolRetries.HTTP = agent.Retry{Tries: 5, Fixed: true}
		u.fail(searchReviews, unavailable.Times(4)...)
		u.run(ctx, call(searchReviews, `{"sku":"LAMP-7"}`), say("Customers like it."))
	}},
	{name: "retries in lockstep", rules: []string{"no-jitter"}, play: func(ctx context.Context, s *stage) {
		const batch = 12
		var running sync.WaitGroup
		for range batch {
			u := s.setUp(billing)
			u.provider.Latency = 300 * time.Millisecond
			u.ToolRetries.HTTP = agent.Retry{Tries: 3, Wait: time.Second, NoJitter: true}
			u.fail(getRate, unavailable.Times(2)...)
			running.Go(func() { u.run(ctx, call(getRate, `{"id":"EUR-USD"}`), say("That is 97.01 dollars.")) })
		}
		running.Wait()
	}},
}
