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
	findings := columnOf("findings_json", rows, func(r *Row) []byte {
		if len(r.Run.Findings) == 0 {
			return []byte("[]")
		}
		text, err := json.Marshal(r.Run.Findings)
		failed = errors.Join(failed, err)
		return text
	})
	detail := columnOf("detail", rows, func(r *Row) string {
		var err error
		scratch, err = details.Append(scratch[:0], r.Run)
		failed = errors.Join(failed, err)
		return string(scratch)
	})
	return slices.Concat(identityColumns(rows), totalColumns(rows), filterColumns(rows), targetColumns(rows), troubleColumns(rows),
		failureColumns(rows), modelTryColumns(rows), toolTryColumns(rows), findingColumns(rows), chargeColumns(rows), breakerColumns(rows),
		[]Column{findings, visibilityColumn(rows), detail}), failed
}

// visibilityColumn encodes each visibility once, since a service's runs have few different ones.
func visibilityColumn(rows []Row) Column {
	var scratch []byte
	known := map[string]string{}
	return columnOf("visibility_json", rows, func(r *Row) string {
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
		columnOf("stamp", rows, func(*Row) uint64 { return stamp }),
		columnOf("anchor", rows, func(r *Row) int64 { return int64(r.Anchor) }),
		columnOf("id", rows, func(r *Row) string { return r.Run.ID }),
		columnOf("version", rows, func(r *Row) uint64 { return r.Version }),
		columnOf("arrived", rows, func(r *Row) int64 { return r.Arrived.Unix() }),
		columnOf("found", rows, func(r *Row) time.Time { return storable(r.Found) }),
		columnOf("imported", rows, func(r *Row) bool { return r.Imported }),
		columnOf("is_run", rows, func(r *Row) bool { return r.Run.IsRun() }),
		columnOf("set_aside", rows, func(r *Row) string { return r.SetAside }),
		columnOf("service", rows, func(r *Row) string { return r.Run.Service }),
		columnOf("instance", rows, func(r *Row) string { return r.Run.Instance }),
		columnOf("name", rows, func(r *Row) string { return r.Run.Name }),
		columnOf("task", rows, func(r *Row) string { return r.Run.Task }),
		columnOf("user", rows, func(r *Row) string { return r.Run.User }),
		columnOf("start", rows, func(r *Row) time.Time { return storable(r.Run.Start) }),
		columnOf("duration_ns", rows, func(r *Row) int64 { return int64(r.Run.End.Sub(r.Run.Start)) }),
		columnOf("outcome", rows, func(r *Row) string { return string(r.Run.Outcome) }),
		columnOf("drill", rows, func(r *Row) string { return r.Run.Drill }),
		columnOf("blind", rows, func(r *Row) bool { return len(r.Run.Visibility.Blind) > 0 }),
		columnOf("sampled", rows, func(r *Row) bool { return r.Run.Visibility.Sampled }),
		columnOf("cut", rows, func(r *Row) bool { return r.Run.Cut }),
		columnOf("provisional", rows, func(r *Row) bool { return r.Run.Provisional }),
		columnOf("evidence", rows, func(r *Row) uint32 { return uint32(r.Run.Evidence) }),
	}
}

func totalColumns(rows []Row) []Column {
	return []Column{
		columnOf("model_calls", rows, func(r *Row) int64 { return r.Run.ModelCalls }),
		columnOf("model_attempts", rows, func(r *Row) int64 { return r.Run.ModelAttempts }),
		columnOf("tool_calls", rows, func(r *Row) int64 { return r.Run.ToolCalls }),
		columnOf("tool_attempts", rows, func(r *Row) int64 { return r.Run.ToolAttempts }),
		columnOf("retries", rows, func(r *Row) int64 { return r.Run.Retries }),
		columnOf("input_tokens", rows, func(r *Row) int64 { return r.Run.InputTokens }),
		columnOf("output_tokens", rows, func(r *Row) int64 { return r.Run.OutputTokens }),
		moneyOf("cost_usd", rows, func(r *Row) usd { return r.Run.CostUSD }),
		moneyOf("retry_cost_usd", rows, func(r *Row) usd { return r.Run.RetryCostUSD }),
		columnOf("unpriced_attempts", rows, func(r *Row) int64 { return r.Run.UnpricedAttempts }),
		columnOf("usage_missing_attempts", rows, func(r *Row) int64 { return r.Run.UsageMissingAttempts }),
		columnOf("unknown_writes", rows, func(r *Row) int64 { return r.Run.UnknownWrites }),
		columnOf("breaker_trips", rows, func(r *Row) int64 { return r.Run.BreakerTrips }),
		columnOf("unlogged_calls", rows, func(r *Row) int64 { return r.Run.UnloggedCalls }),
		columnOf("inferred_unlogged_calls", rows, func(r *Row) int64 { return r.Run.Inferred.UnloggedCalls }),
		moneyOf("inferred_unlogged_cost_low_usd", rows, func(r *Row) usd { return r.Run.Inferred.UnloggedCostLowUSD }),
		moneyOf("inferred_unlogged_cost_high_usd", rows, func(r *Row) usd { return r.Run.Inferred.UnloggedCostHighUSD }),
		columnOf("inferred_suspected_retries", rows, func(r *Row) int64 { return r.Run.Inferred.SuspectedRetries }),
		columnOf("multiplication", rows, func(r *Row) float64 { return r.Run.Multiplication }),
		columnOf("logged_attempts", rows, func(r *Row) int64 { return int64(r.Run.LoggedAttempts) }),
		columnOf("time_lost_ns", rows, func(r *Row) int64 { return int64(r.Run.TimeLost) }),
		columnOf("factors", rows, func(r *Row) string { return worstFactors(r.Run) }),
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
