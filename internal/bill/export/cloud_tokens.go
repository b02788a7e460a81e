package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/meter"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

// unit is what a row says of the tokens in one of its quantity.
type unit struct {
	column string
	// stated is from the column of units, and named from the meter's name or description.
	stated, named int64
	// counts marks Google's "count", which is tokens for some models and characters for others.
	counts bool
}

func (c *cloudBill) unitIn(row *sheet.Row, name string) unit {
	var first unit
	for _, pair := range c.quantities {
		if !row.Has(pair[0]) {
			continue
		}
		u := c.unitOf([3]string{row.Text(pair[1]), name, row.Text(c.description...)})
		if u.column = pair[0]; u.stated > 0 {
			return u
		}
		first = cmp.Or(first, u)
	}
	if first.named == 0 && !first.counts {
		return unit{}
	}
	return first
}

// unitOf reads a unit's cell, a meter's name and a description.
func (c *cloudBill) unitOf(texts [3]string) unit {
	u, known := c.units[texts]
	if !known {
		if len(c.units) == mostRemembered {
			clear(c.units)
		}
		u = unit{stated: meter.Unit(texts[0]), named: cmp.Or(meter.UnitIn(texts[1]), meter.UnitIn(texts[2])), counts: meter.Counts(texts[0])}
		c.units[[3]string{strings.Clone(texts[0]), texts[1], strings.Clone(texts[2])}] = u
	}
	return u
}

// A cost may lie this many times above or below the list price. A wrong unit is off by ten or
// more, and characters by four; a tier, a region or a discount by less.
const (
	explicitSlack = 8
	countSlack    = 3
)

// tokens returns a charge's quantity as tokens, or nil. Azure's quantity and unit can disagree, so a
// unit must fit the list price where there is one. It reports false if none does.
func (u unit) tokens(quantity decimal.Decimal, line *bill.Line, r *meter.Reading, prices audit.Pricer) (_ *int64, fits bool) {
	sizes, slack := slices.Compact(slices.DeleteFunc([]int64{u.stated, u.named}, func(n int64) bool { return n == 0 })), explicitSlack
	onlyCounted := len(sizes) == 0 && !r.SaysTokens
	if len(sizes) == 0 {
		sizes = []int64{1}
	}
	if onlyCounted {
		slack = countSlack
	}
	for _, size := range sizes {
		exact := quantity.Mul(decimal.NewFromInt(size)).Round(0)
		if exact.IsNegative() || exact.NumDigits() > 14 {
			continue
		}
		n := exact.IntPart()
		listed := listPriceOf(n, *line, r, prices)
		if listed == nil || !line.Cost.IsPositive() || r.Media && !onlyCounted {
			if len(sizes) > 1 || onlyCounted {
				return nil, len(sizes) == 1
			}
			return &n, true
		}
		if ratio := listed.InexactFloat64() / line.Cost.InexactFloat64(); ratio < float64(slack) && ratio > 1/float64(slack) {
			return &n, true
		}
	}
	return nil, onlyCounted
}

// listPriceOf falls back on the maker's price, since a cloud's id of a model is longer than its meter's.
func listPriceOf(tokens int64, line bill.Line, r *meter.Reading, prices audit.Pricer) *decimal.Decimal {
	if r.Model == "" || r.Kind == "" {
		return nil
	}
	line.Meter.Tokens = &tokens
	line.Map(r.Model, r.Kind)
	if listed := bill.ListPrice(prices, &line); listed != nil {
		return listed
	}
	line.Provider = ""
	return bill.ListPrice(prices, &line)
}
