package store

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

type usd = decimal.Decimal

func (n nested[E]) target(table string, target func(*E) *run.Target) []Column {
	return []Column{
		n.labels(table+".kind", func(e *E) string { return string(target(e).Kind) }),
		n.labels(table+".provider", func(e *E) string { return target(e).Provider }),
		n.labels(table+".name", func(e *E) string { return target(e).Name }),
	}
}

// targetTally adds up a run's calls that began at one model or tool.
type targetTally struct {
	run.Target
	effect                                          run.Effect
	calls, attempts, failed, unpriced, usageMissing uint32
	costAtMost, costAtLeast                         uint32
	uncostedRetries, uncostedLoops                  uint32
	writes, blind                                   bool
	cost, retryCost, loopCost                       usd
	timeLost                                        time.Duration
}

func tallyTargets(r *Row) (tallies []targetTally) {
	// A search is faster than a map for the few targets of nearly every run.
	const searched = 16
	var further map[run.Target]int
	tallies = make([]targetTally, 0, min(len(r.Run.Calls), searched/2))
	for i := range r.Run.Calls {
		call := &r.Run.Calls[i]
		at, known := further[call.Target]
		if !known {
			at = slices.IndexFunc(tallies[:min(len(tallies), searched)], func(t targetTally) bool { return t.Target == call.Target })
		}
		if at < 0 {
			at, tallies = len(tallies), append(tallies, targetTally{Target: call.Target})
			if at == searched {
				further = map[run.Target]int{}
			}
			if at >= searched {
				further[call.Target] = at
			}
		}
		tallies[at].add(call)
	}
	return tallies
}

func (t *targetTally) add(call *run.Call) {
	t.effect, t.writes, t.blind = call.Effect, t.writes || call.Writes, t.blind || call.Blind
	t.cost, t.retryCost, t.timeLost = run.AddUSD(t.cost, call.CostUSD), run.AddUSD(t.retryCost, call.RetryCostUSD), t.timeLost+call.TimeLost
	t.loopCost = run.AddUSD(t.loopCost, call.LoopCostUSD)
	retried, looped := call.Uncosted()
	t.uncostedRetries, t.uncostedLoops = t.uncostedRetries+uint32(retried), t.uncostedLoops+uint32(looped)
	t.calls++
	if call.Failure != "" {
		t.failed++
	}
	for i := range call.Attempts {
		a := &call.Attempts[i]
		t.attempts++
		if a.Usage != nil && a.Price == nil {
			t.unpriced++
		}
		if a.UsageMissing {
			t.usageMissing++
		}
		if a.CostAtMost() {
			t.costAtMost++
		}
		if a.CostAtLeast() {
			t.costAtLeast++
		}
	}
}

func targetColumns(rows []Row) []Column {
	type tally = targetTally
	n := nest(rows, tallyTargets)
	return append(n.target("targets", func(t *tally) *run.Target { return &t.Target }),
		n.labels("targets.effect", func(t *tally) string { return string(t.effect) }),
		n.counts("targets.calls", func(t *tally) uint32 { return t.calls }),
		n.counts("targets.attempts", func(t *tally) uint32 { return t.attempts }),
		n.counts("targets.failed_calls", func(t *tally) uint32 { return t.failed }),
		n.counts("targets.unpriced", func(t *tally) uint32 { return t.unpriced }),
		n.counts("targets.usage_missing", func(t *tally) uint32 { return t.usageMissing }),
		n.counts("targets.cost_at_most", func(t *tally) uint32 { return t.costAtMost }),
		n.counts("targets.cost_at_least", func(t *tally) uint32 { return t.costAtLeast }),
		n.counts("targets.uncosted_retries", func(t *tally) uint32 { return t.uncostedRetries }),
		n.counts("targets.uncosted_loops", func(t *tally) uint32 { return t.uncostedLoops }),
		n.flags("targets.writes", func(t *tally) bool { return t.writes }),
		n.flags("targets.blind", func(t *tally) bool { return t.blind }),
		n.money("targets.cost_usd", func(t *tally) usd { return t.cost }),
		n.money("targets.retry_cost_usd", func(t *tally) usd { return t.retryCost }),
		n.money("targets.loop_cost_usd", func(t *tally) usd { return t.loopCost }),
		n.numbers("targets.time_lost_ns", func(t *tally) int64 { return int64(t.timeLost) }),
	)
}

// troubleColumns lists the calls that were retried or failed, and failureColumns the attempts that failed.
// Most runs have neither, so these are read in a fraction of the time that all attempts take.
func troubleColumns(rows []Row) []Column {
	n := nest(rows, func(r *Row) (troubled []*run.Call) {
		for i := range r.Run.Calls {
			if call := &r.Run.Calls[i]; len(call.Attempts) > 1 || call.Failure != "" {
				troubled = append(troubled, call)
			}
		}
		return troubled
	})
	return []Column{
		n.labels("troubles.name", func(c **run.Call) string { return (*c).Target.Name }),
		n.flags("troubles.failed", func(c **run.Call) bool { return (*c).Failure != "" }),
		n.times("troubles.start", func(c **run.Call) time.Time { return (*c).Start }),
	}
}

func failureColumns(rows []Row) []Column {
	n := nest(rows, func(r *Row) (failed []*run.Attempt) {
		for i := range r.Run.Calls {
			for j := range r.Run.Calls[i].Attempts {
				if a := &r.Run.Calls[i].Attempts[j]; a.Failure != "" && a.Target.Kind == run.ToolTarget {
					failed = append(failed, a)
				}
			}
		}
		return failed
	})
	return []Column{
		n.labels("tool_failures.name", func(a **run.Attempt) string { return (*a).Target.Name }),
		n.labels("tool_failures.class", func(a **run.Attempt) string { return string((*a).Failure) }),
	}
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func findingColumns(rows []Row) []Column {
	type finding = run.Finding
	n := nest(rows, func(r *Row) []finding { return r.Run.Findings })
	return append(n.target("findings", func(f *finding) *run.Target { return &f.Target }),
		n.labels("findings.rule", func(f *finding) string { return f.Rule }),
		n.labels("findings.severity", func(f *finding) string { return string(f.Severity) }),
		n.labels("findings.grade", func(f *finding) string { return string(f.Grade) }),
		n.money("findings.wasted_usd", func(f *finding) usd { return f.WastedUSD }),
		n.numbers("findings.wasted_time_ns", func(f *finding) int64 { return int64(f.WastedTime) }),
		n.numbers("findings.wasted_attempts", func(f *finding) int64 { return int64(f.WastedAttempts) }),
	)
}

func chargeColumns(rows []Row) []Column {
	type charge = budget.Charge
	n := nest(rows, func(r *Row) []charge { return budget.Charges(r.Run) })
	return []Column{
		n.labels("charges.target", func(c *charge) string { return c.Target }),
		n.labels("charges.tool", func(c *charge) string { return c.Tool }),
		n.times("charges.at", func(c *charge) time.Time { return c.At }),
		n.numbers("charges.retries", func(c *charge) int64 { return c.Retries }),
		n.money("charges.retry_cost_usd", func(c *charge) usd { return c.RetryCost }),
		n.money("charges.loop_cost_usd", func(c *charge) usd { return c.LoopCost }),
	}
}

func breakerColumns(rows []Row) []Column {
	type event = run.BreakerEvent
	n := nest(rows, func(r *Row) []event { return r.Run.BreakerEvents })
	return []Column{
		n.labels("breaker_events.service", func(e *event) string { return e.Service }),
		n.texts("breaker_events.instance", func(e *event) string { return e.Instance }),
		n.labels("breaker_events.name", func(e *event) string { return e.Name }),
		n.labels("breaker_events.target", func(e *event) string { return e.Target.Name }),
		n.labels("breaker_events.change", func(e *event) string { return string(e.Change) }),
		n.labels("breaker_events.previous", func(e *event) string { return string(e.From) }),
		n.labels("breaker_events.library", func(e *event) string { return e.Library }),
		n.times("breaker_events.at", func(e *event) time.Time { return e.At }),
	}
}
