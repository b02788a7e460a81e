package demo

import (
	"context"
	"strings"
	"time"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/log"

	"github.com/retrylens/retrylens/internal/demo/agent"
)

// breakerScenes are outages that outlast a run.
var breakerScenes = []scene{
	{name: "a breaker trips, reopens and closes", rules: []string{"answered-without-tool"}, play: func(ctx context.Context, s *stage) {
		const openFor = 2 * time.Second
		tool := quoteShipping
		tool.Breaker = gobreaker.NewCircuitBreaker[string](gobreaker.Settings{
			Name: tool.Name, Timeout: openFor,
			ReadyToTrip:   func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 3 },
			OnStateChange: logChanges(ctx, s.telemetry.events[fulfilment.name].Logger(fulfilment.name)),
		})
		u := s.setUp(fulfilment)
		u.Tools, u.provider.Latency = []agent.Tool{tool}, 120*time.Millisecond
		u.fail(tool, unavailable.Times(4)...)
		// Three failures trip it and two runs are rejected. The first trial fails, the second succeeds.
		for _, wait := range []time.Duration{0, 0, 0, 0, 0, openFor, 0, openFor} {
			pause(ctx, wait)
			u.run(ctx, call(tool, byID), say("Shipping costs 6.90 euros."))
		}
	}},
	{name: "an outage and no breaker", rules: []string{"missing-breaker"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.Tools, u.provider.Latency = []agent.Tool{checkWarranty}, 120*time.Millisecond
		u.OnToolError, u.ToolRetries.HTTP = agent.Abort, agent.Retry{Tries: 3, Wait: 100 * time.Millisecond}
		u.fail(checkWarranty, unavailable.Forever())
		for range 10 {
			u.job.User = pick(customers...)
			u.run(ctx, call(checkWarranty, byID))
		}
	}},
}

// logChanges reports a breaker's changes as log records, since gobreaker gives its hook no context.
func logChanges(ctx context.Context, logger log.Logger) func(string, gobreaker.State, gobreaker.State) {
	events := map[gobreaker.State]string{gobreaker.StateOpen: "opened", gobreaker.StateHalfOpen: "half_opened", gobreaker.StateClosed: "closed"}
	return func(name string, from, to gobreaker.State) {
		var record log.Record
		record.SetEventName("retrylens.breaker." + events[to])
		record.SetTimestamp(time.Now())
		record.AddAttributes(
			attribute.String("retrylens.breaker.name", name),
			attribute.String("retrylens.breaker.from", strings.ReplaceAll(from.String(), "-", "_")))
		logger.Emit(ctx, record)
	}
}
