package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/query"
)

var billColumns = []string{
	"day", "state", "provider", "model", "item",
	"billed_requests", "billed_input_tokens", "billed_output_tokens", "billed_usd", "at_list_price",
	"logged_requests", "logged_input_tokens", "logged_output_tokens", "logged_usd",
	"tapped_requests", "tapped_input_tokens", "tapped_output_tokens", "cut_attempts", "answered_without_usage", "unpriced_attempts", "joined_calls",
	"gap_usd", "tap_proven_usd", "bill_proven_usd", "price_difference_usd", "price_unchecked", "remainder_usd",
	"inferred_likely_cut_low_usd", "inferred_likely_cut_high_usd", "inferred_unexplained_low_usd", "inferred_unexplained_high_usd",
	"in_totals", "left_out_billed_usd", "left_out_logged_usd",
}

// billCells has dollars in the usual columns only for a row that is in the totals, so that each of them
// sums to the page. The other rows have theirs in the last two.
func billCells(r *bill.Row) []any {
	billed, logged, leftOut := known(r.Billed.CostUSD), any(r.Logged.CostUSD), []any{"", ""}
	gap := slices.Repeat([]any{""}, 10)
	if g := r.Gap; r.InTotals {
		gap = []any{
			g.USD, g.TapProven, g.BillProven, g.PriceDifference, g.PriceUnchecked, g.Remainder,
			g.Inferred.LikelyLow, g.Inferred.LikelyHigh, g.Inferred.UnexplainedLow, g.Inferred.UnexplainedHigh,
		}
	} else {
		billed, logged, leftOut = "", "", []any{billed, logged}
	}
	return slices.Concat([]any{
		r.Day.Format(time.DateOnly), r.State, r.Provider, r.Model, r.Item,
		known(r.Billed.Requests), known(r.Billed.InputTokens), known(r.Billed.OutputTokens), billed, r.AtListPrice,
		r.Logged.Requests, r.Logged.InputTokens, r.Logged.OutputTokens, logged,
		r.Tapped.Requests, r.Tapped.InputTokens, r.Tapped.OutputTokens, r.Cut, r.WithoutUsage, r.Unpriced, r.JoinedCalls,
	}, gap, []any{r.InTotals}, leftOut)
}

// csvName is a download's name with its first and last day, as in bills-2026-11-01-to-2026-11-30.csv.
func csvName(stem string, r query.Range) string {
	if r.From.Unix() > 0 {
		stem += "-" + r.From.UTC().Format(time.DateOnly)
	}
	return stem + "-to-" + cmp.Or(r.To, time.Now()).Add(-1).UTC().Format(time.DateOnly) + ".csv"
}

// known leaves the cell of an unknown figure empty.
func known[T any](value *T) any {
	if value == nil {
		return ""
	}
	return *value
}

func (s *server) exportBills(c echo.Context) error {
	bills, err := s.loadBills(c)
	if err != nil {
		return err
	}
	return sendTable(c, csvName("bills", query.Range(bills.Period)), billColumns, bills.Rows, billCells)
}

func (s *server) exportBilledCalls(c echo.Context) error {
	calls, err := s.billedCalls(c, mostBilledCalls)
	if err != nil {
		return err
	}
	header := []string{"id", "at", "provider", "model", "key", "billed_usd", "run_id", "logged_usd"}
	return sendTable(c, csvName("billed-calls", timeRange(c)), header, calls, func(b *query.BilledCall) []any {
		return []any{b.ID, b.At.Format(time.RFC3339), b.Provider, b.Model, b.Key, known(b.BilledUSD), b.RunID, known(b.LoggedUSD)}
	})
}

func (s *server) exportComparison(c echo.Context) error {
	comparison, err := s.loadComparison(c)
	if err != nil {
		return err
	}
	return sendTable(c, csvName("comparison", query.Range(comparison.After.Period)), []string{"cause", "usd", "before", "after", "model", "service"}, comparison.Parts,
		func(p *bill.Part) []any { return []any{p.Cause, p.USD, p.Before, p.After, p.Model, p.Service} })
}
