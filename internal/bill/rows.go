package bill

import (
	"cmp"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
)

// State says how far a day can be compared.
type State string

// The states of a day.
const (
	Closed State = "closed"
	// Open days were imported before they ended. They are compared up to that moment.
	Open State = "open"
	// FirstDay is the day on which telemetry began.
	FirstDay        State = "first_day"
	BeforeTelemetry State = "before_telemetry"
)

// The items of rows that the bill does not tie to one model.
const (
	AllModels = "all models"
	// RestOfBill is a cost without models, less the billed tokens at list price.
	RestOfBill = "rest of the bill"
)

// Row sets one model's day on the bill against its attempts.
type Row struct {
	Day      time.Time `json:"day"`
	State    State     `json:"state"`
	Provider string    `json:"provider"`
	// One of Model and Item is set.
	Model  string `json:"model,omitempty"`
	Item   string `json:"item,omitempty"`
	Billed Totals `json:"billed"`
	// AtListPrice marks a billed cost that was worked out from billed tokens.
	AtListPrice bool `json:"at_list_price,omitempty"`
	Tally
	// JoinedCalls counts the listed calls that a run holds.
	JoinedCalls int64 `json:"joined_calls,omitempty"`
	// Gap is nil where the billed cost is unknown, and before telemetry began.
	Gap *Gap `json:"gap"`
	// InTotals marks the rows that the report's totals add up.
	InTotals bool `json:"in_totals"`
	// UnknownMeter marks an Item that is a meter whose model is not known.
	UnknownMeter bool `json:"unknown_meter,omitempty"`
	// UncostedCalls counts the listed calls whose cost the bill leaves empty.
	UncostedCalls int64 `json:"uncosted_calls,omitempty"`

	priceDifference, billProven decimal.Decimal
	priceChecked                bool
	// costUnknown marks billed tokens with neither a cost nor a list price.
	costUnknown bool
	// splitAccounts marks a day with only usage under one account and only cost under another.
	splitAccounts bool
}

type rowKey struct{ model, item string }

// dayRows builds the rows of one provider's day.
type dayRows struct {
	dayKey
	statement statement
	rows      map[rowKey]*Row
	// collapsed is set when the bill says nothing by model.
	collapsed bool
	// byCall is set when the bill lists calls.
	byCall bool
	open   bool
	// splitAccounts is as in Row.
	splitAccounts bool
}

func newDayRows(key dayKey, s statement, prices audit.Pricer) *dayRows {
	d := &dayRows{dayKey: key, statement: s, rows: map[rowKey]*Row{}}
	for _, measures := range s {
		d.collapsed = d.collapsed || lacksModels(measures[Tokens]) || lacksModels(measures[Dollars]) && measures[Tokens] == nil
		for _, sources := range measures {
			d.open, d.byCall = d.open || isOpen(sources), sources[0].Grain != Buckets
		}
	}
	var onlyUsage, onlyCost bool
	for _, measures := range s {
		d.addAccount(measures, prices)
		onlyUsage, onlyCost = onlyUsage || measures[Dollars] == nil, onlyCost || measures[Dollars] != nil && len(measures) == 1
	}
	d.splitAccounts = onlyUsage && onlyCost
	return d
}

func lacksModels(sources []*source) bool {
	return slices.ContainsFunc(linesIn(sources), func(line *Billed) bool { return line.Model == "" && line.Item == "" })
}

func (d *dayRows) row(model, item string) *Row {
	key := rowKey{Family(model), item}
	if item == "" && (d.collapsed || model == "") {
		key = rowKey{item: AllModels}
	}
	if d.rows[key] == nil {
		d.rows[key] = &Row{Day: d.day, Provider: d.provider, Model: key.model, Item: key.item}
	}
	return d.rows[key]
}

// addAccount takes tokens from the usage and dollars from the cost. Only where the cost says
// nothing of a model do its tokens at list price stand in.
func (d *dayRows) addAccount(measures map[Measure][]*source, prices audit.Pricer) {
	listed, unpriced := map[*Row]decimal.Decimal{}, map[*Row]bool{}
	usage := slices.Concat(measures[Tokens], measures[EmbeddingTokens])
	if d.collapsed && measures[Tokens] == nil {
		usage = nil // embeddings alone would pass for the tokens of all models
	}
	for _, line := range linesIn(usage) {
		row := d.row(line.Model, line.Item)
		row.Billed.Add(&Line{Requests: line.Requests, Usage: line.Usage})
		if d.byCall && line.Cost == nil {
			row.UncostedCalls += *line.Requests
		}
		if line.Usage == nil {
			continue
		}
		if usd := ListPrice(prices, &line.Line); usd != nil {
			listed[row] = listed[row].Add(*usd)
		} else {
			unpriced[row] = true
		}
	}
	costs := measures[Dollars]
	byModel := costs != nil && (d.collapsed || !lacksModels(costs))
	for _, line := range linesIn(costs) {
		if byModel || line.Item != "" {
			row := d.row(line.Model, line.Item)
			addMoney(&row.Billed.CostUSD, line.Cost)
			row.UnknownMeter = line.IsUnknown()
		} else {
			addMoney(&d.row("", RestOfBill).Billed.CostUSD, line.Cost)
		}
	}
	switch {
	case !byModel:
		d.billAtListPrice(listed, unpriced, costs != nil)
	case !d.byCall:
		d.notePriceDifferences(measures, listed, unpriced)
	}
}

func (d *dayRows) billAtListPrice(listed map[*Row]decimal.Decimal, unpriced map[*Row]bool, hasCost bool) {
	for row, usd := range listed {
		row.AtListPrice = true
		addMoney(&row.Billed.CostUSD, &usd)
		if hasCost {
			addMoney(&d.row("", RestOfBill).Billed.CostUSD, new(usd.Neg()))
		}
	}
	for row := range unpriced {
		_, partly := listed[row]
		row.costUnknown = !partly
	}
}

// notePriceDifferences sets each model's cost against its tokens at list price.
func (d *dayRows) notePriceDifferences(measures map[Measure][]*source, listed map[*Row]decimal.Decimal, unpriced map[*Row]bool) {
	charged := map[*Row]decimal.Decimal{}
	for _, line := range linesIn(measures[Dollars]) {
		row := d.row(line.Model, line.Item)
		charged[row] = charged[row].Add(*line.Cost)
		// Where a cloud's bill gives the tokens of only some of a model's meters, they are not all that it charged for.
		if line.Meter.Name != "" && line.Usage == nil && slices.ContainsFunc(measures[Tokens], func(s *source) bool { return s.ID == line.ImportID }) {
			unpriced[row] = true
		}
	}
	for row, usd := range listed {
		if !unpriced[row] && sameTime(measures[Dollars], measures[tokenMeasure(row.Model)]) {
			row.priceDifference, row.priceChecked = row.priceDifference.Add(charged[row].Sub(usd)), true
		}
	}
}

// addJoined adds the attempts that hold a line's calls.
func (d *dayRows) addJoined(line *Billed) {
	row, joined := d.row(line.Model, ""), *line.Joined
	row.JoinedCalls += *line.Requests
	switch seen := joined.seen(); {
	case line.Cost == nil:
	case seen.Requests > 0:
		row.priceDifference = row.priceDifference.Add(line.Cost.Sub(seen.CostUSD))
	default:
		row.billProven = row.billProven.Add(*line.Cost)
		joined = Tally{} // the bill's own figure leaves nothing to estimate
	}
	row.Add(&joined)
}

// rowOf returns the row of some attempts, or nil unless the bill speaks for their time and kind of model.
func (d *dayRows) rowOf(logged *Logged) *Row {
	var speaks, itemised bool
	for _, measures := range d.statement {
		sources := measures[Dollars]
		if sources == nil {
			sources = measures[tokenMeasure(logged.Model)]
		}
		if slices.ContainsFunc(sources, func(s *source) bool { return s.spoken().Contains(Period{logged.At, logged.At.Add(1)}) }) {
			speaks = true
			itemised = itemised || d.collapsed || measures[tokenMeasure(logged.Model)] != nil || !lacksModels(measures[Dollars])
		}
	}
	switch {
	case itemised:
		return d.row(logged.Model, "")
	case speaks:
		return d.row("", RestOfBill)
	}
	return nil
}

// finish works out the gaps.
func (d *dayRows) finish(telemetryBegan time.Time) []*Row {
	state := Closed
	switch {
	case telemetryBegan.IsZero() || !telemetryBegan.Before(d.day.Add(Day)):
		state = BeforeTelemetry
	case d.open:
		state = Open
	case telemetryBegan.After(d.day):
		state = FirstDay
	}
	var rows []*Row
	for _, row := range d.rows {
		row.State, row.splitAccounts = state, d.splitAccounts
		if !row.costUnknown {
			row.Billed.CostUSD = cmp.Or(row.Billed.CostUSD, new(decimal.Zero))
		}
		if !row.costUnknown && state != BeforeTelemetry {
			row.Gap = d.gapOf(row)
		}
		if !row.isBlank() {
			rows = append(rows, row)
		}
	}
	return rows
}

func (d *dayRows) gapOf(row *Row) *Gap {
	gap := &Gap{
		USD:       row.Billed.CostUSD.Sub(row.Logged.CostUSD),
		TapProven: row.Tapped.CostUSD, BillProven: row.billProven, PriceDifference: row.priceDifference,
	}
	notTokens := row.Item != "" && row.Item != AllModels && !row.UnknownMeter && (row.Item != RestOfBill || d.usageSpansCost())
	if !d.byCall && row.tokensAgree() || notTokens {
		// No call is missing, so whatever is left is a matter of price.
		gap.PriceDifference = gap.USD.Sub(gap.TapProven)
	} else {
		restHoldsIt := d.rows[rowKey{item: RestOfBill}] != nil && d.usageSpansCost()
		gap.PriceUnchecked = !row.priceChecked && !d.byCall && !restHoldsIt && !row.Billed.CostUSD.IsZero()
	}
	low, high := row.LowUSD, row.HighUSD
	if requests := row.Billed.Requests; requests != nil && !d.byCall && d.usageSpansCost() {
		// The bill's count of requests can tell that none of the cut ones was billed, or all.
		switch *requests - row.seen().Requests - row.WithoutUsage {
		case 0:
			low, high = decimal.Zero, decimal.Zero
		case row.Cut:
			low = high
		}
	}
	gap.settle(low, high)
	return gap
}

func (d *dayRows) usageSpansCost() bool {
	for _, measures := range d.statement {
		if measures[Dollars] != nil && !sameTime(measures[Dollars], measures[Tokens]) {
			return false
		}
	}
	return true
}

func (r *Row) tokensAgree() bool {
	seen := r.seen()
	return r.Billed.InputTokens != nil && *r.Billed.InputTokens == seen.InputTokens && *r.Billed.OutputTokens == seen.OutputTokens
}

func (r *Row) isBlank() bool {
	return r.Billed.InputTokens == nil && r.Billed.Requests == nil && !r.costUnknown && r.Billed.CostUSD.IsZero() &&
		r.seen().Requests+r.Cut+r.WithoutUsage == 0
}
