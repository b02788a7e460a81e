package dialect_test

import (
	"slices"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func record(kind evidence.Kind, scope string, pairs ...string) *evidence.Record {
	built := &evidence.Record{Kind: kind, Origin: evidence.Origin{Scope: scope}, Start: 5e9, End: 5e9}
	for pair := range slices.Chunk(pairs, 2) {
		built.Attrs.Set(pair[0], pair[1])
	}
	return built
}

func TestInputAlwaysIncludesTheCache(t *testing.T) {
	for _, c := range []struct {
		name, scope, input string
		want               int64
	}{
		{"included", "gen_ai", "1500", 1500},
		{"smaller than the cache", "gen_ai", "200", 1200},
		{"a library that leaves it out", "@traceloop/instrumentation-anthropic", "1500", 2500},
		{"sent as a float", "gen_ai", "1500.0", 1500},
	} {
		usage := dialect.Read(record(evidence.Span, c.scope, "gen_ai.request.model", "m", "gen_ai.usage.prompt_tokens", c.input,
			"gen_ai.usage.cache_read_input_tokens", "1000")).Turn.Usage
		if usage == nil || usage.Input != c.want || usage.CacheRead != 1000 {
			t.Errorf("%s: got %+v, want input %d", c.name, usage, c.want)
		}
	}
}

func TestClaudeCodeEvents(t *testing.T) {
	event := func(name string, pairs ...string) dialect.Facts {
		return dialect.Read(record(evidence.Log, "com.anthropic.claude_code.events", append(pairs, "event.name", name, "model", "claude-opus-4-5")...))
	}
	answered := event("api_request", "input_tokens", "10", "cache_read_tokens", "5", "output_tokens", "3", "duration_ms", "2000")
	if answered.Role != dialect.Model || answered.Turn.Usage.Input != 15 || answered.Start != 3e9 {
		t.Errorf("api_request: %+v", answered)
	}
	if failed := event("api_error", "attempt", "11", "status_code", "529"); !failed.Error.Failed || failed.HTTP.Resends != 10 || failed.HTTP.Status != 529 {
		t.Errorf("api_error: %+v", failed)
	}
	if repeat := event("api_retries_exhausted", "total_attempts", "11"); repeat.Role != dialect.Other {
		t.Errorf("api_retries_exhausted counts the error again: %+v", repeat)
	}
}

func TestBreakerErrors(t *testing.T) {
	for message, want := range map[string]run.BreakerChange{
		"get stock: circuit breaker is open":                                   run.BreakerRejected,
		"circuit breaker open":                                                 run.BreakerRejected,
		"Breaker is open":                                                      run.BreakerRejected,
		"Execution prevented because the circuit breaker is open":              run.BreakerRejected,
		"Timeout not elapsed yet, circuit breaker still open":                  run.BreakerRejected,
		"CircuitBreaker 'stock' is OPEN and does not permit further calls":     run.BreakerRejected,
		"The circuit is now open and is not allowing calls.":                   run.BreakerRejected,
		"No deployments available for selected model, Try again in 5 seconds.": run.BreakerRejected,
		"Failures threshold reached, circuit breaker opened":                   run.BreakerOpened,
		"Trial call failed, circuit breaker opened":                            run.BreakerOpened,
		"429 Too Many Requests":                                                "",
		"too many requests":                                                    "",
	} {
		if event, _ := dialect.ReadBreakerError(dialect.Error{Failed: true, Message: message}); event.Change != want {
			t.Errorf("%q is %q, want %q", message, event.Change, want)
		}
	}
}
