package demo

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// nestingScenes show retry layers multiplying.
var nestingScenes = []scene{
	{name: "27 attempts", weight: 1, rules: []string{"nested-retries"}, play: func(ctx context.Context, s *stage) {
		// The SDK's and the HTTP client's tries are flat siblings, which the SDK's retry count tells apart.
		id := s.threeLayers(unavailable.Times(26)).run(ctx, say("Orders ship within two working days."))
		s.highlight(func(h *Highlights) { h.Nested = id })
	}},
	// This one is frequent, so that a budget that the user sets soon has something to fire on.
	{name: "27 attempts in vain", weight: 10, rules: []string{"nested-retries"}, play: func(ctx context.Context, s *stage) {
		s.threeLayers(unavailable.Times(27)).run(ctx, say("This answer never arrives."))
	}},
	{name: "243 attempts", rules: []string{"model-retry-loop", "nested-retries"}, play: func(ctx context.Context, s *stage) {
		thrice := func(millis int) agent.Retry {
			return agent.Retry{Tries: 3, Wait: time.Duration(millis) * time.Millisecond}
		}
		u := s.setUp(fulfilment)
		u.ToolRetries = agent.ToolRetries{Framework: thrice(90), App: thrice(40), SDK: thrice(20), HTTP: thrice(10), NamesHTTP: true}
		u.fail(askSupplier, unavailable.Times(242)...)
		ask := call(askSupplier, lamp)
		id := u.run(ctx, ask, ask, ask, say("The supplier delivers in nine days."))
		s.highlight(func(h *Highlights) { h.FiveLayers = id })
	}},
	{name: "a framework over an HTTP client", weight: 2, rules: []string{"nested-retries"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.ToolRetries = agent.ToolRetries{
			Framework: agent.Retry{Tries: 3, Wait: 400 * time.Millisecond}, HTTP: agent.Retry{Tries: 2, Wait: 150 * time.Millisecond},
		}
		u.fail(trackParcel, unavailable.Times(3)...)
		u.run(ctx, call(getOrder, byID), call(trackParcel, byID), say("It arrives in two days."))
	}},
	{name: "a blind service", weight: 2, play: func(ctx context.Context, s *stage) {
		// The provider gets three requests, and the telemetry shows one slow call.
		u := s.setUp(triage)
		u.provider.Faults = unavailable.Times(2)
		u.run(ctx, say("Billing."))
	}},
}

// threeLayers sets an agent up whose loop, SDK and HTTP client each try a model call three times.
func (s *stage) threeLayers(faults scripted.Script) *setup {
	u := s.setUp(support)
	u.ModelRetries.App = agent.Retry{Tries: 3, Wait: 300 * time.Millisecond}
	u.ModelRetries.HTTP = agent.Retry{Tries: 3, Wait: 40 * time.Millisecond}
	u.provider.Faults = faults
	return u
}
