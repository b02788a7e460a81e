package demo

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// The budgets on these two values of the label "plan" have one limit. The first blocks, and the second observes.
const blockedPlan, observedPlan = "trial", "paid"

// runawayScenes are one loop, twice.
var runawayScenes = []scene{
	{name: "a runaway that a budget blocks", weight: 1, rules: []string{"no-progress-loop"}, play: func(ctx context.Context, s *stage) {
		id := runAway(ctx, s, blockedPlan)
		s.highlight(func(h *Highlights) { h.Blocked = cmp.Or(h.Blocked, id) })
	}},
	{name: "a runaway that a budget observes", rules: []string{"no-progress-loop"}, play: func(ctx context.Context, s *stage) {
		id := runAway(ctx, s, observedPlan)
		s.highlight(func(h *Highlights) { h.Unblocked = cmp.Or(h.Unblocked, id) })
	}},
}

func runAway(ctx context.Context, s *stage, plan string) trace.TraceID {
	u := s.searcher()
	u.ProviderURL, u.Wire, u.contextTokens = s.tapURL+"/v1", withHeader{u.Wire, "Retrylens-Label-Plan", plan}, research.contextTokens
	same := slices.Repeat([]scripted.Reply{call(searchArchive, `{"id":"lamp recall"}`)}, searches)
	return u.run(ctx, append(same, say("I found nothing about a recall."))...)
}
