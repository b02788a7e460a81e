package export

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
)

// draft turns the sums into lines, once the whole file has shown how it is spelled.
func (c *cloudBill) draft() (*draft, error) {
	d := newDraft(c.table, c.id, c.title, bill.Buckets)
	if d.Cloud = true; len(c.inOrder) == 0 {
		return nil, noRows(c.title)
	}
	d.Lines, d.places = make([]bill.Line, 0, len(c.inOrder)), make([]string, 0, len(c.inOrder))
	rates, err := parseRates(c.table.Options.Rate)
	if err := cmp.Or(err, c.settleDates(d)); err != nil {
		return nil, err
	}
	toDollars, prices := &exchange{rates: rates, table: c.table, notes: d}, price.New(nil)
	// AWS's net costs hold the discounts that its gross ones have as rows.
	isNet := slices.ContainsFunc(c.inOrder, func(sum *charge) bool { return sum.isModel && sum.item == "" && !sum.gross && len(c.cost) > 1 })
	byMonth, billed, rows := c.isByMonth(), map[string]bool{}, int64(0)
	for _, sum := range c.inOrder {
		if sum.cost.perDollar.Text == "" {
			sum.cost.perDollar = c.table.Above("Currency exchange rate")
		}
		if rows += sum.rows; !sum.isModel || isNet && sum.gross && sum.discount {
			continue
		}
		line, err := c.lineOf(sum, toDollars, prices)
		if err != nil {
			return nil, err
		}
		if sum.when == nil || byMonth || sum.when.isLong() && sum.item == "" && sum.Kind != bill.NotTokens {
			d.Unfit = fmt.Errorf("its costs are not by day: %s", c.byDay)
		}
		if sum.item == "" || !line.Cost.IsZero() {
			d.add(line, sum.place)
		}
		billed[sum.Provider] = true
	}
	c.addOthers(d, billed, &exchange{rates: rates, table: c.table, notes: &draft{}})
	if c.zone != "" && d.Unfit == nil && len(billed) > 0 {
		d.remark("The console counts days in %s, so single days differ from those of the telemetry. The export to BigQuery is in UTC.", c.zone)
	}
	var totals bill.Totals
	for i := range d.Lines {
		totals.Add(&d.Lines[i])
	}
	d.parts = []string{fmt.Sprint(rows, totals.CostUSD, d.OtherUSD, d.Period)}
	return d, nil
}

func (c *cloudBill) lineOf(sum *charge, exchange *exchange, prices audit.Pricer) (bill.Line, error) {
	usd, err := exchange.dollars(&sum.cost)
	line := bill.Line{Scope: sum.Scope, Provider: sum.Provider, Item: sum.item, LongContext: sum.LongContext, Cost: &usd}
	if sum.when != nil {
		line.Period = bill.DayOf(sum.when.day)
	}
	if err != nil || sum.item != "" {
		return line, err
	}
	if sum.Whole {
		exchange.notes.remark("%s is not split by meter, and can hold charges that are not for models.", sum.Name)
	}
	line.Meter = bill.Meter{Name: sum.Name, Tier: sum.Tier}
	if sum.unit.column != "" && !sum.lacksAQuantity {
		quantity, err := c.table.Total(&sum.quantity)
		if err != nil {
			return line, err
		}
		var fits bool
		if line.Meter.Tokens, fits = sum.unit.tokens(quantity, &line, &sum.Reading, prices); !fits {
			exchange.notes.remark("Some meters' quantity and unit do not fit their cost at list price. Their dollars count, and their tokens do not.")
		}
	}
	line.Map(sum.Model, sum.Kind)
	return line, nil
}

// addOthers sums the other services. A day on which only these were used is one on which no model was.
func (c *cloudBill) addOthers(d *draft, billed map[string]bool, exchange *exchange) {
	d.OtherUSD = &decimal.Zero
	for _, sum := range c.inOrder {
		if sum.when != nil && !sum.when.isLong() {
			d.Period = d.Union(bill.DayOf(sum.when.day))
		} else if sum.when != nil && d.Unfit != nil {
			d.Period = d.Union(bill.Period{From: sum.when.day, To: sum.when.until})
		}
		if sum.isModel {
			continue
		}
		d.OtherRows += sum.rows
		if usd, err := exchange.dollars(&sum.cost); err != nil || d.OtherUSD == nil {
			d.OtherUSD = nil
		} else {
			d.OtherUSD = new(d.OtherUSD.Add(usd))
		}
		if billed[sum.Provider] && sum.when != nil && !sum.when.isLong() {
			d.add(bill.Line{Period: bill.DayOf(sum.when.day), Provider: sum.Provider, Cost: &decimal.Zero}, sum.place)
		}
	}
}
