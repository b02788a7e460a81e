package store

import (
	"cmp"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// AllAttempts is SQL that, after FROM runs, gives a row for each attempt at a model or a tool.
// Each of the fields that both have becomes a column a_FIELD.
func AllAttempts(fields ...string) string {
	columns := valuesOf(fields, func(field *string) string { return EveryAttempt(*field) + " AS a_" + *field })
	return " ARRAY JOIN " + strings.Join(columns, ", ") + " "
}

// EveryAttempt is SQL for an array of one field of a run's attempts.
func EveryAttempt(field string) string {
	return "arrayConcat(model_tries." + field + ", tool_tries." + field + ")"
}

// attempt is an attempt with its call.
type attempt struct {
	*run.Attempt
	call *run.Call
	// billedAs is the provider and model that a bill would name.
	billedAs struct{ provider, model string }
}

func attemptsAt(kind run.TargetKind, r *run.Run, count int64) []attempt {
	attempts := make([]attempt, 0, count)
	for i := range r.Calls {
		for j := range r.Calls[i].Attempts {
			if a := &r.Calls[i].Attempts[j]; a.Target.Kind == kind {
				attempts = append(attempts, attempt{Attempt: a, call: &r.Calls[i]})
			}
		}
	}
	return attempts
}

// modelAttempts lets an attempt that got no answer take its billed names from the run's answered ones.
func modelAttempts(r *Row) []attempt {
	attempts := attemptsAt(run.ModelTarget, r.Run, r.Run.ModelAttempts)
	answeredAs, routed := map[string]string{}, map[string]bool{}
	for _, a := range attempts {
		if a.ResponseModel != "" && answeredAs[a.Target.Name] == "" {
			answeredAs[a.Target.Name] = a.ResponseModel
		}
		if strings.HasPrefix(a.ResponseID, "gen-") {
			routed[a.Target.Name] = true
		}
	}
	for i := range attempts {
		a := &attempts[i]
		a.billedAs.provider, a.billedAs.model = a.Target.Provider, cmp.Or(a.ResponseModel, answeredAs[a.Target.Name], a.Target.Name)
		if routed[a.Target.Name] {
			a.billedAs.provider = "openrouter"
		}
	}
	return attempts
}

func (a *attempt) opens() uint32 {
	if a.Attempt != &a.call.Attempts[0] {
		return 0
	}
	return uint32(len(a.call.Attempts))
}

func (a *attempt) useful() bool {
	waste, cost := a.call.WasteUSD(), a.call.CostUSD
	return a.Attempt == a.call.Last() && cost.IsPositive() && (waste.IsZero() || waste.LessThan(cost))
}

// reported says where an attempt's usage is known from, or why it is not. A refused request has none to report.
// Where a client has no telemetry, the tap's record of an answer that it received is its log.
func (a *attempt) reported() string {
	switch {
	case a.Usage != nil && a.Usage.FromTap && a.Billing != run.Unmatched && a.Billing != run.Pending:
		return "tapped"
	case a.Usage != nil:
		return "logged"
	case a.Billing == run.Abandoned, a.Billing == run.StreamCut:
		return "broken"
	case a.Failure == "", a.Billing != "":
		return "unreported"
	}
	return ""
}

func tryColumns(table string, n nested[attempt]) []Column {
	return []Column{
		n.labels(table+".name", func(a *attempt) string { return a.Target.Name }),
		n.counts(table+".opens", (*attempt).opens),
		n.times(table+".start", func(a *attempt) time.Time { return a.Start }),
		n.numbers(table+".duration_ns", func(a *attempt) int64 { return int64(a.End.Sub(a.Start)) }),
		n.flags(table+".failed", func(a *attempt) bool { return a.Failure != "" }),
		n.flags(table+".untapped", func(a *attempt) bool { return !a.Silent && !a.Tapped }),
	}
}

func toolTryColumns(rows []Row) []Column {
	return tryColumns("tool_tries", nest(rows, func(r *Row) []attempt { return attemptsAt(run.ToolTarget, r.Run, r.Run.ToolAttempts) }))
}

func modelTryColumns(rows []Row) []Column {
	n := nest(rows, modelAttempts)
	tokens := func(name string, count func(*run.Usage) int64) Column {
		return n.numbers(name, func(a *attempt) int64 {
			if a.Usage == nil {
				return 0
			}
			return count(a.Usage)
		})
	}
	return append(tryColumns("model_tries", n),
		n.labels("model_tries.provider", func(a *attempt) string { return a.Target.Provider }),
		n.texts("model_tries.response_id", func(a *attempt) string { return a.ResponseID }),
		n.flags("model_tries.useful", (*attempt).useful),
		n.labels("model_tries.billed_provider", func(a *attempt) string { return a.billedAs.provider }),
		n.labels("model_tries.billed_model", func(a *attempt) string { return a.billedAs.model }),
		n.labels("model_tries.reported", (*attempt).reported),
		n.flags("model_tries.unpriced", func(a *attempt) bool { return a.Usage != nil && a.Price == nil }),
		tokens("model_tries.input_tokens", func(u *run.Usage) int64 { return u.Input }),
		tokens("model_tries.output_tokens", func(u *run.Usage) int64 { return u.Output }),
		tokens("model_tries.cache_read_tokens", func(u *run.Usage) int64 { return u.CacheRead }),
		tokens("model_tries.cache_write_tokens", func(u *run.Usage) int64 { return u.CacheWrite }),
		n.money("model_tries.cost_usd", func(a *attempt) usd { return a.Cost() }),
		n.money("model_tries.estimate_low_usd", func(a *attempt) usd { return orZero(a.Estimate).LowUSD }),
		n.money("model_tries.estimate_high_usd", func(a *attempt) usd { return orZero(a.Estimate).HighUSD }),
	)
}
