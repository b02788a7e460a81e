package demo

import (
	"context"
	"slices"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// incidentScenes are how two services ran all of yesterday. Together they double its bill.
var incidentScenes = []scene{
	{name: "the order service limps", rules: []string{"model-retry-loop"}, play: func(ctx context.Context, s *stage) {
		const failures = 8
		u := s.setUp(support)
		u.fail(getOrder, unavailable.Times(failures)...)
		asks := slices.Repeat([]scripted.Reply{call(getOrder, byID)}, failures+1)
		u.run(ctx, append(asks, call(trackParcel, byID), say("It arrives in two days."))...)
	}},
	{name: "a timeout that was billed", weight: 2, rules: []string{"unlogged-call"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.ModelTimeout = patience
		u.provider.Faults = scripted.LoseAnswer.Times(2)
		u.run(ctx, productReport...)
	}},
}
