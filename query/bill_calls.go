package query

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

// BilledCall is a call that a bill lists, with the attempt that has its response id.
type BilledCall struct {
	ID        string           `json:"id"`
	At        time.Time        `json:"at"`
	Provider  string           `json:"provider"`
	Model     string           `json:"model"`
	Key       string           `json:"key,omitempty"`
	BilledUSD *decimal.Decimal `json:"billed_usd"`
	// RunID is empty when no run holds the call.
	RunID string `json:"run_id,omitempty"`
	// LoggedUSD is nil when telemetry reports no usage that can be priced.
	LoggedUSD *decimal.Decimal `json:"logged_usd"`
}

// BilledCalls lists calls, those first whose billed and logged cost differ most.
func (r *Reader) BilledCalls(ctx context.Context, f BillFilter, limit int) ([]BilledCall, error) {
	imports, err := r.BillImports(ctx)
	if err != nil {
		return nil, err
	}
	return r.billedCalls(ctx, newBillSides(f, imports), f, nil, limit)
}

// billedCalls lists the calls of some days, or of all if none is given.
func (r *Reader) billedCalls(ctx context.Context, s *billSides, f BillFilter, days []time.Time, limit int) ([]BilledCall, error) {
	var ids []string
	for i := range s.imports {
		if s.imports[i].Grain != bill.Buckets && (f.Account == "" || f.Account == s.imports[i].Account) {
			ids = append(ids, s.imports[i].ID)
		}
	}
	if ids == nil {
		return []BilledCall{}, nil
	}
	var w where
	w.add("import_id IN ?", ids)
	if f.Model != "" {
		models, err := collect(ctx, r, `SELECT DISTINCT model FROM bill_lines`+w.String(), w.args, func(m *string) []any { return []any{m} })
		if err != nil {
			return nil, err
		}
		models = slices.DeleteFunc(models, func(model string) bool { return bill.Family(model) != bill.Family(f.Model) })
		w.add("model IN ?", append(models, f.Model))
	}
	if len(days) > 0 {
		numbers := make([]int64, len(days))
		for i, day := range days {
			numbers[i] = day.Unix() / int64(bill.Day.Seconds())
		}
		w.add("toInt64(toDate(start)) IN ?", numbers)
	}
	w.addIfSet("provider = ?", f.Provider)
	w.addIfSet("key = ?", f.Key)
	w.addIfSet("project = ?", f.Project)
	w.addIfSet("workspace = ?", f.Workspace)
	from, args := s.joined()
	return collect(ctx, r, `SELECT call_id, start, provider, model, key, if(has_cost, cost_usd, NULL), run_id, if(logged AND NOT unpriced, usd, NULL)
		FROM `+from+w.String()+`ORDER BY abs(cost_usd - usd * logged) DESC, call_id LIMIT ?`, slices.Concat(args, w.args, []any{limit}),
		func(c *BilledCall) []any {
			return []any{&c.ID, &c.At, &c.Provider, &c.Model, &c.Key, &c.BilledUSD, &c.RunID, &c.LoggedUSD}
		})
}
