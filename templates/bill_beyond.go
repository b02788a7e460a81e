package templates

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// billRise is a way in which the bill grew beyond the logged cost.
type billRise struct {
	title, why string
	usd        decimal.Decimal
}

// comparableBills reports whether both periods have bills, of the same providers.
func comparableBills(c *query.Comparison) bool {
	return c.Before.Bill != nil && c.After.Bill != nil && slices.Equal(c.Before.BilledProviders, c.After.BilledProviders)
}

// billRises are largest first. They leave out what the tap saw, which the runs' cost holds, and a
// rise under a twentieth of the earlier bill, which a discount or rounding can explain.
func billRises(c *query.Comparison) []billRise {
	if !comparableBills(c) {
		return nil
	}
	before, after := &c.Before.Bill.Gap, &c.After.Bill.Gap
	unlogged := billRise{
		"Billed but not logged", "Telemetry reports no usage for it, so it is in none of the parts below.",
		after.Remainder.Add(after.BillProven).Sub(before.Remainder).Sub(before.BillProven),
	}
	if before.PriceUnchecked || after.PriceUnchecked {
		unlogged.title = "Higher prices or calls that were not logged"
		unlogged.why = "The bill grew by more than the logged cost. Import both its usage and its cost to tell which it is."
	}
	rises := slices.DeleteFunc([]billRise{unlogged, {
		"Higher prices on the bill", "The bill charges more than the list price for the same tokens, or more for things that are not tokens.",
		after.PriceDifference.Sub(before.PriceDifference),
	}}, func(r billRise) bool { return !r.usd.Mul(decimal.NewFromInt(20)).GreaterThan(c.Before.Bill.BilledUSD) })
	slices.SortStableFunc(rises, func(a, b billRise) int { return b.usd.Cmp(a.usd) })
	return rises
}

// coverOf says whose bills a figure is of.
func coverOf(providers []string, unbilled ...[]bill.ProviderCost) string {
	return strings.Join(providers, ", ") + choose(len(slices.Concat(unbilled...)) > 0, " only", "")
}

func unbilledWords(costs []bill.ProviderCost) string {
	var parts []string
	for _, cost := range costs {
		parts = append(parts, format.Money(cost.USD)+" at "+cost.Provider)
	}
	return choose(parts == nil, "nothing", strings.Join(parts, ", "))
}
