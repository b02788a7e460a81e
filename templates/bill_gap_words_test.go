package templates

import (
	"testing"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

func TestTheBridgeAddsUpAsItIsShown(t *testing.T) {
	// Logged, the tap's part, price differences and the remainder.
	for figures, want := range map[[4]string]string{
		{"1204.004", "0.504", "-0.574", "4.294"}: "$1,204.00 +$0.50 −$0.57 +$4.30 $1,208.23",
		{"10.004", "1.004", "0", "0"}:            "$10.00 +$1.01 +$0.00 +$0.00 $11.01",
		{"10.004", "0", "1.004", "0"}:            "$10.00 +$0.00 +$1.01 +$0.00 $11.01",
		{"10", "0.00123", "0", "-1"}:             "$10.0000 +$0.0012 +$0.0000 −$1.0000 $9.0012",
	} {
		var sum bill.Sum
		for i, field := range []*decimal.Decimal{&sum.Logged.CostUSD, &sum.Gap.TapProven, &sum.Gap.PriceDifference, &sum.Gap.Remainder} {
			*field = decimal.RequireFromString(figures[i])
			sum.BilledUSD = sum.BilledUSD.Add(*field)
		}
		b := bridgeOf(&sum)
		if got := b.money(b.logged) + " " + b.signed(b.tap) + " " + b.signed(b.prices) + " " + b.signed(b.rest) + " " + b.money(b.bill); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
