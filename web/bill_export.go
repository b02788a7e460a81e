package web

import (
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
}

func billCells(r *bill.Row) []any {
	cells := []any{
		r.Day.Format(time.DateOnly), r.State, r.Provider, r.Model, r.Item,
		known(r.Billed.Requests), known(r.Billed.InputTokens), known(r.Billed.OutputTokens), known(r.Billed.CostUSD), r.AtListPrice,
		r.Logged.Requests, r.Logged.InputTokens, r.Logged.OutputTokens, r.Logged.CostUSD,
		r.Tapped.Requests, r.Tapped.InputTokens, r.Tapped.OutputTokens, r.Cut, r.WithoutUsage, r.Unpriced, r.JoinedCalls,
	}
	if g := r.Gap; g != nil {
		cells = append(cells, g.USD, g.TapProven, g.BillProven, g.PriceDifference, g.PriceUnchecked, g.Remainder,
			g.Inferred.LikelyLow, g.Inferred.LikelyHigh, g.Inferred.UnexplainedLow, g.Inferred.UnexplainedHigh)
	}
	return cells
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
	return sendTable(c, "bills.csv", billColumns, bills.Rows, billCells)
}

func (s *server) exportBilledCalls(c echo.Context) error {
	calls, err := s.billedCalls(c, mostBilledCalls)
	if err != nil {
		return err
	}
	header := []string{"id", "at", "provider", "model", "key", "billed_usd", "run_id", "logged_usd"}
	return sendTable(c, "billed-calls.csv", header, calls, func(b *query.BilledCall) []any {
		return []any{b.ID, b.At.Format(time.RFC3339), b.Provider, b.Model, b.Key, known(b.BilledUSD), b.RunID, known(b.LoggedUSD)}
	})
}

func (s *server) exportComparison(c echo.Context) error {
	comparison, err := s.loadComparison(c)
	if err != nil {
		return err
	}
	return sendTable(c, "comparison.csv", []string{"cause", "usd", "before", "after", "model", "service"}, comparison.Parts,
		func(p *bill.Part) []any { return []any{p.Cause, p.USD, p.Before, p.After, p.Model, p.Service} })
}
