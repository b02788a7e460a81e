package query

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// RunEntry is a run without its calls. The JSON names are those of the API.
type RunEntry struct {
	ID      string `json:"id"`
	Service string `json:"service"`
	Name    string `json:"name"`
	Task    string `json:"task,omitempty"`
	User    string `json:"user,omitempty"`
	scope.Tags
	Start   time.Time   `json:"start"`
	End     time.Time   `json:"end"`
	Outcome run.Outcome `json:"outcome"`
	Drill   string      `json:"drill,omitempty"`
	run.Totals
	Multiplication float64       `json:"multiplication"`
	LoggedAttempts int64         `json:"logged_attempts"`
	TimeLost       time.Duration `json:"time_lost_ns"`
	Findings       []run.Finding `json:"findings"`
	Blind          bool          `json:"blind"`
	Sampled        bool          `json:"sampled"`
	Cut            bool          `json:"cut"`
	// Blocked marks a run that had a request refused by a budget or a stop.
	Blocked bool `json:"blocked,omitempty"`
	// SetAside says why this trace could not be audited. It then has no figures.
	SetAside string `json:"set_aside,omitempty"`
	// Factors are those of the call with the most attempts.
	Factors string `json:"-"`

	duration     int64
	findingsJSON string
	sortKey      string
}

// RunList is one page of runs. Next is empty on the last.
type RunList struct {
	Runs []RunEntry
	Next string
}

// totalColumns are the columns behind totalFields, in its order.
var totalColumns = []string{
	"model_calls", "model_attempts", "tool_calls", "tool_attempts", "retries", "input_tokens", "output_tokens",
	"cost_usd", "retry_cost_usd", "unpriced_attempts", "usage_missing_attempts", "unknown_writes", "breaker_trips", "unlogged_calls",
	"inferred_unlogged_calls", "inferred_unlogged_cost_low_usd", "inferred_unlogged_cost_high_usd", "inferred_suspected_retries",
	"loop_cost_usd", "inferred_repeated_cost_usd", "cost_at_most_attempts", "cost_at_least_attempts",
	"uncosted_retry_attempts", "uncosted_loop_attempts",
}

func totalFields(t *run.Totals) []any {
	return []any{
		&t.ModelCalls, &t.ModelAttempts, &t.ToolCalls, &t.ToolAttempts, &t.Retries, &t.InputTokens, &t.OutputTokens,
		&t.CostUSD, &t.RetryCostUSD, &t.UnpricedAttempts, &t.UsageMissingAttempts, &t.UnknownWrites, &t.BreakerTrips, &t.UnloggedCalls,
		&t.Inferred.UnloggedCalls, &t.Inferred.UnloggedCostLowUSD, &t.Inferred.UnloggedCostHighUSD, &t.Inferred.SuspectedRetries,
		&t.LoopCostUSD, &t.Inferred.RepeatedCostUSD, &t.CostAtMostAttempts, &t.CostAtLeastAttempts,
		&t.UncostedRetryAttempts, &t.UncostedLoopAttempts,
	}
}

// entryColumns selects what RunEntry.fields scans.
func entryColumns(p Paging) string {
	return strings.Join(totalColumns, ", ") + `, id, service, name, task, user, start, duration_ns, outcome, drill, multiplication,
		logged_attempts, time_lost_ns, findings_json, blind, sampled, cut, toBool(` + wasBlocked + `), set_aside, factors, ` + tagsSQL + `, toString(` + sortKeys[p.Sort].value + `)`
}

func (e *RunEntry) fields() []any {
	return append(totalFields(&e.Totals), &e.ID, &e.Service, &e.Name, &e.Task, &e.User, &e.Start, &e.duration,
		(*string)(&e.Outcome), &e.Drill, &e.Multiplication, &e.LoggedAttempts, (*int64)(&e.TimeLost), &e.findingsJSON,
		&e.Blind, &e.Sampled, &e.Cut, &e.Blocked, &e.SetAside, &e.Factors, asTags{&e.Tags}, &e.sortKey)
}

// Scope says where the run belongs.
func (e *RunEntry) Scope() scope.Scope {
	return scope.Scope{Service: e.Service, User: e.User, Tags: e.Tags}
}

// Figures returns the run's totals with what its evidence may lack.
func (e *RunEntry) Figures() run.Figures {
	return run.Figures{Totals: &e.Totals, Blind: e.Blind, Partial: e.Cut}
}

// Runs returns one page of the runs that meet f, with their muted findings marked.
func (r *Reader) Runs(ctx context.Context, f RunFilter, p Paging) (RunList, error) {
	p, err := p.checked()
	if err != nil {
		return RunList{}, err
	}
	entries, err := r.pageOfRuns(ctx, f, p)
	if err != nil {
		return RunList{}, fmt.Errorf("list runs: %w", err)
	}
	list := RunList{Runs: entries[:min(len(entries), p.Limit)]}
	for i := range list.Runs {
		e := &list.Runs[i]
		if e.Findings, err = r.readFindings(ctx, e.findingsJSON, e.Scope()); err != nil {
			return RunList{}, fmt.Errorf("read the findings of run %s: %w", e.ID, err)
		}
		e.End = e.Start.Add(time.Duration(e.duration))
	}
	if len(entries) > p.Limit {
		list.Next, err = p.cursorAfter(&list.Runs[p.Limit-1])
	}
	return list, err
}

// EachRun visits every run that meets f, in p's order, holding one page at a time.
func (r *Reader) EachRun(ctx context.Context, f RunFilter, p Paging, visit func(*RunEntry) error) error {
	for {
		list, err := r.Runs(ctx, f, p)
		if err != nil {
			return err
		}
		for i := range list.Runs {
			if err := visit(&list.Runs[i]); err != nil {
				return err
			}
		}
		if p.Cursor = list.Next; p.Cursor == "" {
			return nil
		}
	}
}

// orEmpty makes a list encode as [] rather than null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
