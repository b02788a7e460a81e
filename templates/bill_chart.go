package templates

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/query"
)

// The chart's days are enough to show a trend, and few enough to keep a bar wide enough to click.
const fewestChartDays, mostChartDays = 14, 92

var daySeries = []series{
	{"Logged", plain}, {"Seen only by the tap", retry}, {"Billed beyond both", bad},
	{"Billed before telemetry began", unsure}, {"In no bill yet", faint},
}

func costByDay(ctx context.Context, b *query.Bills) chart {
	c := chart{Label: "Cost by day", Axis: moneyAxis, Series: daySeries}
	last := b.Days[len(b.Days)-1].Day
	span := min(max(last.Sub(b.Days[0].Day), (fewestChartDays-1)*bill.Day), (mostChartDays-1)*bill.Day)
	for day := last.Add(-span); !day.After(last); day = day.Add(bill.Day) {
		if day.Before(b.From) {
			continue // it was not read, and would look like a day that cost nothing
		}
		one := bar{Label: day.Format("2 Jan")}
		if i, found := slices.BinarySearchFunc(b.Days, day, func(d bill.DaySum, t time.Time) int { return d.Day.Compare(t) }); found {
			one.Tip, one.Values = dayCost(&b.Days[i], b.Rows)
			one.Href = Link(ctx, "/bills/compare", append(during(query.Range(bill.DayOf(day))), "service", param(ctx, "service"))...)
		}
		c.Bars = append(c.Bars, one)
	}
	return c.withoutEmptySeries()
}

// dayCost sets a day's bill only against the attempts that it speaks for, as the rows do. Those made
// after the import, or at a provider with no bill, stand apart.
func dayCost(d *bill.DaySum, rows []bill.Row) (tip string, values []float64) {
	var logged, tapped decimal.Decimal
	for i := range rows {
		if row := &rows[i]; row.Day.Equal(d.Day) {
			logged, tapped = logged.Add(row.Logged.CostUSD), tapped.Add(row.Tapped.CostUSD)
		}
	}
	unbilled := d.LoggedUSD.Add(d.TappedUSD).Sub(logged).Sub(tapped)
	tip = format.Money(logged) + " logged, " + knownMoney(d.BilledUSD) + " billed"
	switch {
	case d.BilledUSD == nil:
		tip = format.Money(d.LoggedUSD) + " logged, no bill"
	case unbilled.IsPositive():
		tip += ", and " + format.Money(unbilled) + " in no bill yet"
	}
	unseen := max(0, d.UnseenUSD.InexactFloat64())
	if d.BeforeTelemetry {
		return tip, []float64{0, 0, 0, unseen, 0}
	}
	return tip, []float64{logged.InexactFloat64(), tapped.InexactFloat64(), unseen, 0, unbilled.InexactFloat64()}
}
