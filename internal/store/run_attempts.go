package store

import (
	"cmp"
	"slices"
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
	// position is the call's in the run, from 1.
	position uint32
	// billedAs is the provider and model that a bill would name.
	billedAs struct{ provider, model string }
}

func attemptsAt(kind run.TargetKind, r *run.Run) []attempt {
	attempts := make([]attempt, 0, len(r.Calls)/2+2)
	for i := range r.Calls {
		for j := range r.Calls[i].Attempts {
			if a := &r.Calls[i].Attempts[j]; a.Target.Kind == kind {
				attempts = append(attempts, attempt{Attempt: a, call: &r.Calls[i], position: uint32(i + 1)})
			}
		}
	}
	return attempts
}

// modelAttempts lets an attempt that got no answer take its billed names from the run's answered ones.
func modelAttempts(r *Row) []attempt {
	attempts := attemptsAt(run.ModelTarget, r.Run)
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

// heldOfTries and heldOfModelTries are part of the stored format, as heldOfRuns is.
var heldOfTries = append(heldPeriod(func(a *run.Attempt) (_, _ *time.Time) { return &a.Start, &a.End }),
	heldLabel("name", func(a *run.Attempt) *string { return &a.Target.Name }),
	heldLabel("layer", func(a *run.Attempt) *run.LayerName { return &a.Layer }),
	heldLabel("class", func(a *run.Attempt) *run.Class { return &a.Failure }),
	heldLabel("cause", func(a *run.Attempt) *string { return &a.Cause }),
	heldNumber("status", func(a *run.Attempt) *int { return &a.Status }),
	heldWait("wait_ns", func(a *run.Attempt) **time.Duration { return &a.Wait }),
	heldFlag("silent", func(a *run.Attempt) *bool { return &a.Silent }),
	heldSpanID("span_id", func(a *run.Attempt) *[]string { return &a.SpanIDs }),
)

var heldOfModelTries = append(slices.Clip(heldOfTries),
	heldLabel("provider", func(a *run.Attempt) *string { return &a.Target.Provider }),
	heldText("response_id", func(a *run.Attempt) *string { return &a.ResponseID }),
	heldNumber("input_tokens", inUsage(func(u *run.Usage) *int64 { return &u.Input })),
	heldNumber("output_tokens", inUsage(func(u *run.Usage) *int64 { return &u.Output })),
	heldNumber("cache_read_tokens", inUsage(func(u *run.Usage) *int64 { return &u.CacheRead })),
	heldNumber("cache_write_tokens", inUsage(func(u *run.Usage) *int64 { return &u.CacheWrite })),
	heldMoney("cost_usd", func(a *run.Attempt) *usd { return fieldOf(a.Price, func(p *run.Price) *usd { return &p.USD }) }),
	heldMoney("estimate_low_usd", func(a *run.Attempt) *usd { return fieldOf(a.Estimate, func(e *run.Estimate) *usd { return &e.LowUSD }) }),
	heldMoney("estimate_high_usd", func(a *run.Attempt) *usd {
		return fieldOf(a.Estimate, func(e *run.Estimate) *usd { return &e.HighUSD })
	}),
)

func inUsage(count func(*run.Usage) *int64) func(*run.Attempt) *int64 {
	return func(a *run.Attempt) *int64 { return fieldOf(a.Usage, count) }
}

func fieldOf[T, F any](part *T, field func(*T) *F) *F {
	if part == nil {
		return nil
	}
	return field(part)
}

func tryColumns(prefix string, fields []held[run.Attempt], n nested[attempt]) []Column {
	return append(heldColumns(prefix, fields, within(n, func(a *attempt) *run.Attempt { return a.Attempt })),
		n.counts(prefix+"call", func(a *attempt) uint32 { return a.position }),
		n.counts(prefix+"opens", (*attempt).opens),
		n.flags(prefix+"failed", func(a *attempt) bool { return a.Failure != "" }),
		n.flags(prefix+"untapped", func(a *attempt) bool { return !a.Silent && !a.Tapped }),
	)
}

func toolTryColumns(rows []Row) []Column {
	return tryColumns("tool_tries.", heldOfTries, nest(rows, func(r *Row) []attempt { return attemptsAt(run.ToolTarget, r.Run) }))
}

func modelTryColumns(rows []Row) []Column {
	n := nest(rows, modelAttempts)
	return append(tryColumns("model_tries.", heldOfModelTries, n),
		n.flags("model_tries.useful", (*attempt).useful),
		n.labels("model_tries.billed_provider", func(a *attempt) string { return a.billedAs.provider }),
		n.labels("model_tries.billed_model", func(a *attempt) string { return a.billedAs.model }),
		n.labels("model_tries.reported", (*attempt).reported),
		n.flags("model_tries.unpriced", func(a *attempt) bool { return a.Usage != nil && a.Price == nil }),
	)
}
