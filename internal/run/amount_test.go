package run_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

func TestWasteIsUnknownOnlyWhereAWastedAttemptIs(t *testing.T) {
	dollar := decimal.NewFromInt(1)
	for want, f := range map[string]run.Figures{
		"≥ $1.00, $0, $0":         {Totals: &run.Totals{CostUSD: dollar, UnpricedAttempts: 1}},
		"≥ $1.00, unpriced, $0":   {Totals: &run.Totals{CostUSD: dollar, UnpricedAttempts: 1, UncostedRetryAttempts: 1}},
		"≥ $1.00, $1.00, unknown": {Totals: &run.Totals{CostUSD: dollar, RetryCostUSD: dollar, UsageMissingAttempts: 1, UncostedLoopAttempts: 1}},
		"$1.00, unknown, $0":      {Totals: &run.Totals{CostUSD: dollar, ModelAttempts: 1}, Blind: true},
		"$1.00, ≥ $0, $0":         {Totals: &run.Totals{CostUSD: dollar, ModelAttempts: 126}, Blind: true, Sighted: true},
	} {
		if got := f.Cost().Text(format.Money) + ", " + f.RetryCost().Text(format.Money) + ", " + f.LoopCost().Text(format.Money); got != want {
			t.Errorf("%+v reads %s, want %s", f.Totals, got, want)
		}
	}
}

func TestTimeLostCountsLoopsAndRedoneWorkOnce(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	r := run.Run{
		Calls: []run.Call{{Start: at(0), End: at(2), Redone: true}, {Start: at(8), End: at(13), TimeLost: 4 * time.Second}},
		Loops: []run.Loop{{Start: at(10), End: at(20)}},
	}
	if r.CountWaste(); r.TimeLost != 14*time.Second {
		t.Errorf("lost %s", r.TimeLost)
	}
}
