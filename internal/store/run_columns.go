package store

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/compact"
)

// runColumns maps runs to the columns of the runs table.
func runColumns(rows []Row, d *detailer) []Column {
	runs := flat(rows, func(r *Row) *run.Run { return r.Run })
	detail := runs.whole("detail", "String", func(into *proto.Buffer) error {
		for _, r := range runs.elements {
			detail, err := d.detailOf(r)
			if err != nil {
				return err
			}
			into.PutLen(len(detail))
			into.PutRaw(detail)
		}
		return nil
	})
	return slices.Concat(headerColumns(rows), heldColumns("", heldOfRuns, runs), traitColumns(runs), scopeColumns(rows), filterColumns(rows),
		targetColumns(rows), troubleColumns(rows), failureColumns(rows), modelTryColumns(rows), toolTryColumns(rows),
		findingColumns(rows), chargeColumns(rows), breakerColumns(rows), blockColumns(rows), []Column{detail})
}

// heldOfRuns are part of the stored format. Rows from before a new one have its value in their detail, where
// reading its column would overwrite it, so a column for a field that is stored already belongs in traitColumns.
var heldOfRuns = append(heldPeriod(func(r *run.Run) (_, _ *time.Time) { return &r.Start, &r.End }),
	heldText("id", func(r *run.Run) *string { return &r.ID }),
	heldLabel("service", func(r *run.Run) *string { return &r.Service }),
	heldText("instance", func(r *run.Run) *string { return &r.Instance }),
	heldText("name", func(r *run.Run) *string { return &r.Name }),
	heldText("task", func(r *run.Run) *string { return &r.Task }),
	heldText("user", func(r *run.Run) *string { return &r.User }),
	heldLabel("outcome", func(r *run.Run) *run.Outcome { return &r.Outcome }),
	heldLabel("drill", func(r *run.Run) *string { return &r.Drill }),
	heldFlag("cut", func(r *run.Run) *bool { return &r.Cut }),
	heldFlag("provisional", func(r *run.Run) *bool { return &r.Provisional }),
	heldNumber("model_calls", func(r *run.Run) *int64 { return &r.ModelCalls }),
	heldNumber("model_attempts", func(r *run.Run) *int64 { return &r.ModelAttempts }),
	heldNumber("tool_calls", func(r *run.Run) *int64 { return &r.ToolCalls }),
	heldNumber("tool_attempts", func(r *run.Run) *int64 { return &r.ToolAttempts }),
	heldNumber("retries", func(r *run.Run) *int64 { return &r.Retries }),
	heldNumber("input_tokens", func(r *run.Run) *int64 { return &r.InputTokens }),
	heldNumber("output_tokens", func(r *run.Run) *int64 { return &r.OutputTokens }),
	heldMoney("cost_usd", func(r *run.Run) *usd { return &r.CostUSD }),
	heldMoney("retry_cost_usd", func(r *run.Run) *usd { return &r.RetryCostUSD }),
	heldMoney("loop_cost_usd", func(r *run.Run) *usd { return &r.LoopCostUSD }),
	heldNumber("unpriced_attempts", func(r *run.Run) *int64 { return &r.UnpricedAttempts }),
	heldNumber("usage_missing_attempts", func(r *run.Run) *int64 { return &r.UsageMissingAttempts }),
	heldNumber("cost_at_most_attempts", func(r *run.Run) *int64 { return &r.CostAtMostAttempts }),
	heldNumber("cost_at_least_attempts", func(r *run.Run) *int64 { return &r.CostAtLeastAttempts }),
	heldNumber("uncosted_retry_attempts", func(r *run.Run) *int64 { return &r.UncostedRetryAttempts }),
	heldNumber("uncosted_loop_attempts", func(r *run.Run) *int64 { return &r.UncostedLoopAttempts }),
	heldNumber("unknown_writes", func(r *run.Run) *int64 { return &r.UnknownWrites }),
	heldNumber("breaker_trips", func(r *run.Run) *int64 { return &r.BreakerTrips }),
	heldNumber("unlogged_calls", func(r *run.Run) *int64 { return &r.UnloggedCalls }),
	heldNumber("inferred_unlogged_calls", func(r *run.Run) *int64 { return &r.Inferred.UnloggedCalls }),
	heldMoney("inferred_unlogged_cost_low_usd", func(r *run.Run) *usd { return &r.Inferred.UnloggedCostLowUSD }),
	heldMoney("inferred_unlogged_cost_high_usd", func(r *run.Run) *usd { return &r.Inferred.UnloggedCostHighUSD }),
	heldNumber("inferred_suspected_retries", func(r *run.Run) *int64 { return &r.Inferred.SuspectedRetries }),
	heldMoney("inferred_repeated_cost_usd", func(r *run.Run) *usd { return &r.Inferred.RepeatedCostUSD }),
	heldRatio("multiplication", func(r *run.Run) *float64 { return &r.Multiplication }),
	heldNumber("logged_attempts", func(r *run.Run) *int { return &r.LoggedAttempts }),
	heldNumber("time_lost_ns", func(r *run.Run) *time.Duration { return &r.TimeLost }),
	heldJSON("findings_json", func(r *run.Run) *[]run.Finding { return &r.Findings }, nested[run.Run].texts, findingsEncoder),
	heldJSON("visibility_json", func(r *run.Run) *run.Visibility { return &r.Visibility }, nested[run.Run].labels, visibilityEncoder),
)

func findingsEncoder() func(*[]run.Finding) string {
	return func(findings *[]run.Finding) string {
		if len(*findings) == 0 {
			return "[]"
		}
		return string(PlainJSON(findings))
	}
}

var visibilities = compact.For[run.Visibility]()

// visibilityEncoder encodes each visibility once, since a service's runs have few different ones.
func visibilityEncoder() func(*run.Visibility) string {
	var scratch []byte
	known := map[string]string{}
	return func(v *run.Visibility) string {
		scratch, _ = visibilities.Append(scratch[:0], v) // It holds only texts and flags, which cannot fail.
		text, ok := known[string(scratch)]
		if !ok {
			text = string(PlainJSON(v))
			known[string(scratch)] = text
		}
		return text
	}
}

func headerColumns(rows []Row) []Column {
	stamp := rand.Uint64()
	columns := []Column{
		ColumnOf("stamp", rows, func(*Row) uint64 { return stamp }),
		ColumnOf("format", rows, func(*Row) uint8 { return rowFormat }),
		ColumnOf("anchor", rows, func(r *Row) int64 { return int64(r.Anchor) }),
		ColumnOf("version", rows, func(r *Row) uint64 { return r.Version }),
		ColumnOf("arrived", rows, func(r *Row) int64 { return r.Arrived.Unix() }),
		ColumnOf("found", rows, func(r *Row) time.Time { return storable(r.Found) }),
		ColumnOf("imported", rows, func(r *Row) bool { return r.Imported }),
		ColumnOf("set_aside", rows, func(r *Row) string { return r.SetAside }),
		ColumnOf("unfiled", rows, func(r *Row) bool { return r.Unfiled }),
	}
	if !rows[0].audited.IsZero() {
		columns = append(columns, ColumnOf("audited", rows, func(r *Row) time.Time { return r.audited }))
	}
	return columns
}

// traitColumns are worked out from a run for queries, and never read back into one.
func traitColumns(runs nested[run.Run]) []Column {
	return []Column{
		runs.flags("is_run", (*run.Run).IsRun),
		runs.flags("blind", func(r *run.Run) bool { return len(r.Visibility.Blind) > 0 }),
		runs.flags("sampled", func(r *run.Run) bool { return r.Visibility.Sampled }),
		runs.flags("has_passes", func(r *run.Run) bool { return len(r.Passes) > 0 }),
		runs.counts("evidence", func(r *run.Run) uint32 { return uint32(r.Evidence) }),
		runs.labels("factors", worstFactors),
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
