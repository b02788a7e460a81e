package demo

import (
	"cmp"
	"context"
	"net/http"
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
	u.ProviderURL, u.Wire, u.contextTokens = s.tapURL+"/v1", onPlan{u.Wire, plan}, research.contextTokens
	same := slices.Repeat([]scripted.Reply{call(searchArchive, `{"id":"lamp recall"}`)}, searches)
	return u.run(ctx, append(same, say("I found nothing about a recall."))...)
}

// onPlan tells the tap the label of a request.
type onPlan struct {
	next http.RoundTripper
	plan string
}

func (p onPlan) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Retrylens-Label-Plan", p.plan)
	return p.next.RoundTrip(request)
}
