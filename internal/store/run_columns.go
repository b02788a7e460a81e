package store

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// runColumns maps runs to the columns of the runs table.
func runColumns(rows []Row) ([]Column, error) {
	var failed error
	var scratch []byte
	findings := ColumnOf("findings_json", rows, func(r *Row) []byte {
		if len(r.Run.Findings) == 0 {
			return []byte("[]")
		}
		text, err := json.Marshal(r.Run.Findings)
		failed = errors.Join(failed, err)
		return text
	})
	detail := ColumnOf("detail", rows, func(r *Row) string {
		var err error
		scratch, err = details.Append(scratch[:0], r.Run)
		failed = errors.Join(failed, err)
		return string(scratch)
	})
	return slices.Concat(identityColumns(rows), scopeColumns(rows), totalColumns(rows), filterColumns(rows), targetColumns(rows), troubleColumns(rows),
		failureColumns(rows), modelTryColumns(rows), toolTryColumns(rows), findingColumns(rows), chargeColumns(rows), breakerColumns(rows),
		blockColumns(rows), []Column{findings, visibilityColumn(rows), detail}), failed
}

// visibilityColumn encodes each visibility once, since a service's runs have few different ones.
func visibilityColumn(rows []Row) Column {
	var scratch []byte
	known := map[string]string{}
	return ColumnOf("visibility_json", rows, func(r *Row) string {
		scratch, _ = visibilities.Append(scratch[:0], &r.Run.Visibility) // It holds only texts and flags, which cannot fail.
		text, ok := known[string(scratch)]
		if !ok {
			encoded, _ := json.Marshal(&r.Run.Visibility)
			text = string(encoded)
			known[string(scratch)] = text
		}
		return text
	})
}

func identityColumns(rows []Row) []Column {
	stamp := rand.Uint64()
	return []Column{
		ColumnOf("stamp", rows, func(*Row) uint64 { return stamp }),
		ColumnOf("anchor", rows, func(r *Row) int64 { return int64(r.Anchor) }),
		ColumnOf("id", rows, func(r *Row) string { return r.Run.ID }),
		ColumnOf("version", rows, func(r *Row) uint64 { return r.Version }),
		ColumnOf("arrived", rows, func(r *Row) int64 { return r.Arrived.Unix() }),
		ColumnOf("found", rows, func(r *Row) time.Time { return storable(r.Found) }),
		ColumnOf("imported", rows, func(r *Row) bool { return r.Imported }),
		ColumnOf("is_run", rows, func(r *Row) bool { return r.Run.IsRun() }),
		ColumnOf("set_aside", rows, func(r *Row) string { return r.SetAside }),
		ColumnOf("service", rows, func(r *Row) string { return r.Run.Service }),
		ColumnOf("instance", rows, func(r *Row) string { return r.Run.Instance }),
		ColumnOf("name", rows, func(r *Row) string { return r.Run.Name }),
		ColumnOf("task", rows, func(r *Row) string { return r.Run.Task }),
		ColumnOf("user", rows, func(r *Row) string { return r.Run.User }),
		ColumnOf("start", rows, func(r *Row) time.Time { return storable(r.Run.Start) }),
		ColumnOf("duration_ns", rows, func(r *Row) int64 { return int64(r.Run.End.Sub(r.Run.Start)) }),
		ColumnOf("outcome", rows, func(r *Row) string { return string(r.Run.Outcome) }),
		ColumnOf("drill", rows, func(r *Row) string { return r.Run.Drill }),
		ColumnOf("blind", rows, func(r *Row) bool { return len(r.Run.Visibility.Blind) > 0 }),
		ColumnOf("sampled", rows, func(r *Row) bool { return r.Run.Visibility.Sampled }),
		ColumnOf("cut", rows, func(r *Row) bool { return r.Run.Cut }),
		ColumnOf("provisional", rows, func(r *Row) bool { return r.Run.Provisional }),
		ColumnOf("has_passes", rows, func(r *Row) bool { return len(r.Run.Passes) > 0 }),
		ColumnOf("evidence", rows, func(r *Row) uint32 { return uint32(r.Run.Evidence) }),
	}
}

func totalColumns(rows []Row) []Column {
	return []Column{
		ColumnOf("model_calls", rows, func(r *Row) int64 { return r.Run.ModelCalls }),
		ColumnOf("model_attempts", rows, func(r *Row) int64 { return r.Run.ModelAttempts }),
		ColumnOf("tool_calls", rows, func(r *Row) int64 { return r.Run.ToolCalls }),
		ColumnOf("tool_attempts", rows, func(r *Row) int64 { return r.Run.ToolAttempts }),
		ColumnOf("retries", rows, func(r *Row) int64 { return r.Run.Retries }),
		ColumnOf("input_tokens", rows, func(r *Row) int64 { return r.Run.InputTokens }),
		ColumnOf("output_tokens", rows, func(r *Row) int64 { return r.Run.OutputTokens }),
		moneyOf("cost_usd", rows, func(r *Row) usd { return r.Run.CostUSD }),
		moneyOf("retry_cost_usd", rows, func(r *Row) usd { return r.Run.RetryCostUSD }),
		moneyOf("loop_cost_usd", rows, func(r *Row) usd { return r.Run.LoopCostUSD }),
		ColumnOf("unpriced_attempts", rows, func(r *Row) int64 { return r.Run.UnpricedAttempts }),
		ColumnOf("usage_missing_attempts", rows, func(r *Row) int64 { return r.Run.UsageMissingAttempts }),
		ColumnOf("cost_at_most_attempts", rows, func(r *Row) int64 { return r.Run.CostAtMostAttempts }),
		ColumnOf("cost_at_least_attempts", rows, func(r *Row) int64 { return r.Run.CostAtLeastAttempts }),
		ColumnOf("uncosted_retry_attempts", rows, func(r *Row) int64 { return r.Run.UncostedRetryAttempts }),
		ColumnOf("uncosted_loop_attempts", rows, func(r *Row) int64 { return r.Run.UncostedLoopAttempts }),
		ColumnOf("unknown_writes", rows, func(r *Row) int64 { return r.Run.UnknownWrites }),
		ColumnOf("breaker_trips", rows, func(r *Row) int64 { return r.Run.BreakerTrips }),
		ColumnOf("unlogged_calls", rows, func(r *Row) int64 { return r.Run.UnloggedCalls }),
		ColumnOf("inferred_unlogged_calls", rows, func(r *Row) int64 { return r.Run.Inferred.UnloggedCalls }),
		moneyOf("inferred_unlogged_cost_low_usd", rows, func(r *Row) usd { return r.Run.Inferred.UnloggedCostLowUSD }),
		moneyOf("inferred_unlogged_cost_high_usd", rows, func(r *Row) usd { return r.Run.Inferred.UnloggedCostHighUSD }),
		ColumnOf("inferred_suspected_retries", rows, func(r *Row) int64 { return r.Run.Inferred.SuspectedRetries }),
		moneyOf("inferred_repeated_cost_usd", rows, func(r *Row) usd { return r.Run.Inferred.RepeatedCostUSD }),
		ColumnOf("multiplication", rows, func(r *Row) float64 { return r.Run.Multiplication }),
		ColumnOf("logged_attempts", rows, func(r *Row) int64 { return int64(r.Run.LoggedAttempts) }),
		ColumnOf("time_lost_ns", rows, func(r *Row) int64 { return int64(r.Run.TimeLost) }),
		ColumnOf("factors", rows, func(r *Row) string { return worstFactors(r.Run) }),
	}
}

func worstFactors(r *run.Run) string {
	worst := &run.Call{}
	for i := range r.Calls {
		if len(r.Calls[i].Attempts) > len(worst.Attempts) {
			worst = &r.Calls[i]
		}
	}
	return worst.Factors()
}

// facets are the distinct values of a run that the run list filters on.
type facets struct{ models, tools, classes []string }

func filterColumns(rows []Row) []Column {
	all := valuesOf(rows, func(r *Row) facets { return facetsOf(r.Run) })
	list := func(name string, values func(*facets) []string) Column {
		return nest(all, func(f *facets) []string { return distinct(values(f)) }).labels(name, func(value *string) string { return *value })
	}
	return []Column{
		list("models", func(f *facets) []string { return f.models }),
		list("tools", func(f *facets) []string { return f.tools }),
		list("classes", func(f *facets) []string { return f.classes }),
	}
}

func facetsOf(r *run.Run) (f facets) {
	note := func(values *[]string, value string) {
		if last := len(*values) - 1; value != "" && (last < 0 || (*values)[last] != value) {
			*values = append(*values, value)
		}
	}
	add := func(target run.Target, class run.Class) {
		if target.Kind == run.ModelTarget {
			note(&f.models, target.Name)
		} else {
			note(&f.tools, target.Name)
		}
		note(&f.classes, string(class))
	}
	for i := range r.Calls {
		call := &r.Calls[i]
		add(call.Target, call.Failure)
		for j := range call.Attempts {
			add(call.Attempts[j].Target, call.Attempts[j].Failure)
		}
	}
	for _, skipped := range r.Skipped {
		if skipped.Reason == run.BreakerOpen {
			add(skipped.Target, run.Outage)
		} else {
			add(skipped.Target, run.ModelError)
		}
	}
	return f
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// storable gives an absent time a value that DateTime64 can hold.
func storable(t time.Time) time.Time {
	if t.Unix() < 0 {
		return time.Unix(0, 0)
	}
	return t
}
