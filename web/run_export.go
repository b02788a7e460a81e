package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
)

// exportPage is how many runs an export holds in memory.
const exportPage = 20_000

var runColumns = []string{
	"id", "start", "service", "name", "task", "user", "outcome", "duration_seconds",
	"model_calls", "model_attempts", "tool_calls", "tool_attempts", "retries", "multiplication", "time_lost_seconds",
	"input_tokens", "output_tokens", "cost_usd", "retry_cost_usd", "unpriced_attempts", "usage_missing_attempts",
	"unknown_writes", "breaker_trips", "unlogged_calls", "blind", "sampled", "cut", "drill", "set_aside", "findings",
	"loop_cost_usd", "waste_usd", "inferred_repeated_cost_usd", "cost_at_most_attempts", "cost_at_least_attempts",
	"uncosted_retry_attempts", "uncosted_loop_attempts", "muted_findings",
}

// rulesCell names the rules of the findings that are muted, or of the others.
func rulesCell(findings []run.Finding, muted bool) string {
	var rules []string
	for i := range findings {
		if findings[i].Muted == muted {
			rules = append(rules, findings[i].Rule)
		}
	}
	slices.Sort(rules)
	return strings.Join(slices.Compact(rules), " ")
}

func runCells(r *query.RunEntry) []string {
	f := r.Figures()
	repeated := run.Amount{USD: r.Inferred.RepeatedCostUSD, Unknown: f.Cost().Unknown}
	values := []any{
		r.ID, r.Start.Format(time.RFC3339Nano), r.Service, r.Name, r.Task, r.User, r.Outcome, r.End.Sub(r.Start).Seconds(),
		r.ModelCalls, r.ModelAttempts, r.ToolCalls, r.ToolAttempts, r.Retries, r.Multiplication, r.TimeLost.Seconds(),
		r.InputTokens, r.OutputTokens, moneyCell(f.Cost()), moneyCell(f.RetryCost()), r.UnpricedAttempts, r.UsageMissingAttempts,
		r.UnknownWrites, r.BreakerTrips, r.UnloggedCalls, r.Blind, r.Sampled, r.Cut, r.Drill, r.SetAside, rulesCell(r.Findings, false),
		moneyCell(f.LoopCost()), moneyCell(f.Waste()), moneyCell(repeated), r.CostAtMostAttempts, r.CostAtLeastAttempts,
		r.UncostedRetryAttempts, r.UncostedLoopAttempts, rulesCell(r.Findings, true),
	}
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = fmt.Sprint(value)
	}
	return slices.Concat(cells, tagCells(r.Tags))
}

func (s *server) exportRuns(c echo.Context) error {
	f, paging, err := s.runQuery(c)
	if err != nil {
		return err
	}
	paging.Cursor, paging.Limit = "", exportPage
	return sendCSV(c, "runs.csv", slices.Concat(runColumns, tagColumns()), func(write func(...string) error) error {
		return s.Reader.EachRun(c.Request().Context(), f, paging, func(r *query.RunEntry) error { return write(runCells(r)...) })
	})
}
