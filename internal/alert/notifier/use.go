package notifier

import (
	"context"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/query"
)

// Used is how much of a budget is spent, in its metric. For a window that is the figure that decides its alert.
// For a budget per run or task it is the most that one spent among the runs that started in recent.
func (n *Notifier) Used(ctx context.Context, b *budget.Budget, recent query.Range) (decimal.Decimal, error) {
	if b.Window() == 0 {
		preview, err := n.reader.PreviewBudget(ctx, b, recent)
		return preview.Max, err
	}
	shares, err := n.reader.WindowShares(ctx, b, n.now())
	_, reported := sumShares(shares, func(s *query.WindowShare) bool { return !s.Provisional })
	_, tapped := sumShares(shares, func(s *query.WindowShare) bool { return s.TapOnly })
	return decimal.Max(b.Metric.Of(reported), b.Metric.Of(tapped)), err
}
