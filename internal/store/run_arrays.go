package store

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

// arrayOf makes an array column from one value of each of a row's elements.
func arrayOf[E, V any](name string, rows [][]E, value func(*E) V) Column {
	var values []V
	return listOf(name, rows, func(elements *[]E) []V {
		values = values[:0]
		for i := range *elements {
			values = append(values, value(&(*elements)[i]))
		}
		return values
	})
}

func targetColumns[E any](nested string, rows [][]E, target func(*E) *run.Target) []Column {
	return []Column{
		arrayOf(nested+".kind", rows, func(e *E) string { return string(target(e).Kind) }),
		arrayOf(nested+".provider", rows, func(e *E) string { return target(e).Provider }),
		arrayOf(nested+".name", rows, func(e *E) string { return target(e).Name }),
	}
}

func callColumns(rows []Row) []Column {
	type call = run.Call
	calls := valuesOf(rows, func(r *Row) []call { return r.Run.Calls })
	counted := func(name string, counts func(*run.Attempt) bool) Column {
		return arrayOf(name, calls, func(c *call) (count uint32) {
			for i := range c.Attempts {
				if counts(&c.Attempts[i]) {
					count++
				}
			}
			return count
		})
	}
	return append(targetColumns("calls", calls, func(c *call) *run.Target { return &c.Target }),
		arrayOf("calls.effect", calls, func(c *call) string { return string(c.Effect) }),
		arrayOf("calls.start", calls, func(c *call) time.Time { return storable(c.Start) }),
		arrayOf("calls.failure", calls, func(c *call) string { return string(c.Failure) }),
		arrayOf("calls.attempts", calls, func(c *call) uint32 { return uint32(len(c.Attempts)) }),
		counted("calls.failed", func(a *run.Attempt) bool { return a.Failure != "" }),
		counted("calls.unpriced", func(a *run.Attempt) bool { return a.Usage != nil && a.Price == nil }),
		counted("calls.usage_missing", func(a *run.Attempt) bool { return a.UsageMissing }),
		arrayOf("calls.writes", calls, func(c *call) bool { return c.Writes }),
		arrayOf("calls.blind", calls, func(c *call) bool { return c.Blind }),
		arrayOf("calls.cost_usd", calls, func(c *call) decimal.Decimal { return c.CostUSD }),
		arrayOf("calls.retry_cost_usd", calls, func(c *call) decimal.Decimal { return c.RetryCostUSD }),
		arrayOf("calls.time_lost_ns", calls, func(c *call) int64 { return int64(c.TimeLost) }),
	)
}

// attempt is an attempt with its place in the run.
type attempt struct {
	*run.Attempt
	call, number uint32
}

func attemptsOf(r *Row) []attempt {
	attempts := make([]attempt, 0, r.Run.AttemptCount())
	for i := range r.Run.Calls {
		for j := range r.Run.Calls[i].Attempts {
			attempts = append(attempts, attempt{&r.Run.Calls[i].Attempts[j], uint32(i + 1), uint32(j + 1)})
		}
	}
	return attempts
}

func attemptColumns(rows []Row) []Column {
	attempts := valuesOf(rows, attemptsOf)
	tokens := func(name string, count func(*run.Usage) int64) Column {
		return arrayOf(name, attempts, func(a *attempt) int64 {
			if a.Usage == nil {
				return 0
			}
			return count(a.Usage)
		})
	}
	return append(targetColumns("attempts", attempts, func(a *attempt) *run.Target { return &a.Target }),
		arrayOf("attempts.call", attempts, func(a *attempt) uint32 { return a.call }),
		arrayOf("attempts.number", attempts, func(a *attempt) uint32 { return a.number }),
		arrayOf("attempts.start", attempts, func(a *attempt) time.Time { return storable(a.Start) }),
		arrayOf("attempts.duration_ns", attempts, func(a *attempt) int64 { return int64(a.End.Sub(a.Start)) }),
		arrayOf("attempts.layer", attempts, func(a *attempt) string { return string(a.Layer) }),
		arrayOf("attempts.failure", attempts, func(a *attempt) string { return string(a.Failure) }),
		arrayOf("attempts.billing", attempts, func(a *attempt) string { return string(a.Billing) }),
		arrayOf("attempts.response_id", attempts, func(a *attempt) string { return a.ResponseID }),
		arrayOf("attempts.untapped", attempts, func(a *attempt) bool { return !a.Silent && !a.Tapped }),
		arrayOf("attempts.has_usage", attempts, func(a *attempt) bool { return a.Usage != nil }),
		arrayOf("attempts.priced", attempts, func(a *attempt) bool { return a.Price != nil }),
		tokens("attempts.input_tokens", func(u *run.Usage) int64 { return u.Input }),
		tokens("attempts.output_tokens", func(u *run.Usage) int64 { return u.Output }),
		tokens("attempts.cache_read_tokens", func(u *run.Usage) int64 { return u.CacheRead }),
		tokens("attempts.cache_write_tokens", func(u *run.Usage) int64 { return u.CacheWrite }),
		arrayOf("attempts.cost_usd", attempts, func(a *attempt) decimal.Decimal { return a.Cost() }),
		arrayOf("attempts.from_tap", attempts, func(a *attempt) bool { return orZero(a.Usage).FromTap }),
		arrayOf("attempts.response_model", attempts, func(a *attempt) string { return a.ResponseModel }),
		arrayOf("attempts.estimate_low_usd", attempts, func(a *attempt) decimal.Decimal { return orZero(a.Estimate).LowUSD }),
		arrayOf("attempts.estimate_high_usd", attempts, func(a *attempt) decimal.Decimal { return orZero(a.Estimate).HighUSD }),
	)
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func findingColumns(rows []Row) []Column {
	type finding = run.Finding
	findings := valuesOf(rows, func(r *Row) []finding { return r.Run.Findings })
	return append(targetColumns("findings", findings, func(f *finding) *run.Target { return &f.Target }),
		arrayOf("findings.rule", findings, func(f *finding) string { return f.Rule }),
		arrayOf("findings.severity", findings, func(f *finding) string { return string(f.Severity) }),
		arrayOf("findings.grade", findings, func(f *finding) string { return string(f.Grade) }),
		arrayOf("findings.wasted_usd", findings, func(f *finding) decimal.Decimal { return f.WastedUSD }),
		arrayOf("findings.wasted_time_ns", findings, func(f *finding) int64 { return int64(f.WastedTime) }),
		arrayOf("findings.wasted_attempts", findings, func(f *finding) int64 { return int64(f.WastedAttempts) }),
	)
}

func chargeColumns(rows []Row) []Column {
	type charge = budget.Charge
	charges := valuesOf(rows, func(r *Row) []charge { return budget.Charges(r.Run) })
	return []Column{
		arrayOf("charges.target", charges, func(c *charge) string { return c.Target }),
		arrayOf("charges.tool", charges, func(c *charge) string { return c.Tool }),
		arrayOf("charges.at", charges, func(c *charge) time.Time { return storable(c.At) }),
		arrayOf("charges.retries", charges, func(c *charge) int64 { return c.Retries }),
		arrayOf("charges.retry_cost_usd", charges, func(c *charge) decimal.Decimal { return c.RetryCost }),
	}
}

func breakerColumns(rows []Row) []Column {
	type event = run.BreakerEvent
	events := valuesOf(rows, func(r *Row) []event { return r.Run.BreakerEvents })
	return []Column{
		arrayOf("breaker_events.service", events, func(e *event) string { return e.Service }),
		arrayOf("breaker_events.instance", events, func(e *event) string { return e.Instance }),
		arrayOf("breaker_events.name", events, func(e *event) string { return e.Name }),
		arrayOf("breaker_events.target", events, func(e *event) string { return e.Target.Name }),
		arrayOf("breaker_events.change", events, func(e *event) string { return string(e.Change) }),
		arrayOf("breaker_events.previous", events, func(e *event) string { return string(e.From) }),
		arrayOf("breaker_events.at", events, func(e *event) time.Time { return storable(e.At) }),
		arrayOf("breaker_events.span_id", events, func(e *event) string { return e.SpanID }),
	}
}
