package export

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/meter"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

const (
	// mostCharges bounds the memory that a cloud's bill takes, whatever its size.
	mostCharges = 120_000
	// mostRemembered bounds the names and dates whose reading is kept for the next row.
	mostRemembered = 50_000
)

var errTooManyCharges = fmt.Errorf("the file has more than %d combinations of day, meter and resource: export a shorter period", mostCharges)

// cloudBill adds up the rows of a whole account's bill as they pass: those of models by day, meter
// and resource, and the others by day.
type cloudBill struct {
	columnMap
	table *sheet.Table
	// products are the columns of a bill that has one for each service or meter.
	products map[string]meter.Names
	// signs holds the currency that the header, or a line above it, gives each column of costs.
	signs map[string]string

	keys     map[chargeKey]*chargeKey
	charges  map[datedKey]*charge
	inOrder  []*charge
	readings map[meter.Names]*reading
	dates    map[[2]string]*when
	days     map[span]*when
	sellers  map[string]string
	units    map[[3]string]unit
}

// reading is what a row's names say.
type reading struct {
	meter.Reading
	isModel, isTotal bool
}

// chargeKey is what the rows of a day must share to be added up. The rows of other services share
// all but their provider and currency.
type chargeKey struct {
	meter.Reading
	bill.Scope
	isModel bool
	// item is set for tax and credits.
	item                string
	currency, perDollar string
	unit                unit
	// gross marks a row with no net cost, in a bill that has a column for it. discount marks one that a net cost would hold.
	gross, discount bool
}

// datedKey shares its chargeKey with the other days, which halves the memory.
type datedKey struct {
	when *when
	*chargeKey
}

type charge struct {
	datedKey
	place          string
	rows           int64
	cost           money
	quantity       sheet.Sum
	lacksAQuantity bool
}

func newCloudBill(columns *columnMap, table *sheet.Table) *cloudBill {
	c := &cloudBill{
		columnMap: *columns, table: table, signs: map[string]string{}, keys: map[chargeKey]*chargeKey{}, charges: map[datedKey]*charge{},
		readings: map[meter.Names]*reading{}, dates: map[[2]string]*when{}, days: map[span]*when{}, sellers: map[string]string{},
		units: map[[3]string]unit{}, products: map[string]meter.Names{},
	}
	if !table.IsJSON() { // whose later rows can have more fields
		c.cost, c.from = c.cost.in(table), c.from.in(table)
	}
	for _, header := range table.Header {
		bare, sign := withoutSign(header)
		c.signs[header] = currencyOf(cmp.Or(table.Above("Currency").Text, sign))
		if columns.across && sign != "" && !sheet.Same(bare, "Total costs") && !sheet.Same(bare, "Total cost") {
			names := meter.Names{Meter: bare}
			if table.Has("Service") {
				names = meter.Names{Service: bare}
			}
			c.products[header] = names
		}
	}
	return c
}

// forget frees what only the next row needs.
func (c *cloudBill) forget() {
	c.keys, c.charges, c.readings, c.dates, c.days, c.sellers, c.units = nil, nil, nil, nil, nil, nil, nil
}

func (c *cloudBill) add(row *sheet.Row) error {
	when, err := c.when(row)
	if (when == nil || err != nil) && (row.IsTotal() || c.across && strings.HasSuffix(row.Word(c.from...), " total")) {
		return nil
	} else if err != nil {
		return err
	}
	if c.across {
		for _, header := range c.table.Header {
			if names, ok := c.products[header]; ok && row.Text(header) != "" && err == nil {
				err = c.addCharge(row, when, c.read(names), header)
			}
		}
		return cmp.Or(row.Err(), err)
	}
	names := meter.Names{Service: row.Text(c.service...), Product: c.productIn(row), Meter: row.Text(c.meter...)}
	if r := c.read(names); !r.isTotal && (when != nil || names != meter.Names{}) { // else it is such as the tax under a report
		err = c.addCharge(row, when, r, row.First(c.cost...))
	}
	return cmp.Or(row.Err(), err)
}

// productIn also looks into the map of attributes that CUR 2.0 has in one cell.
func (c *cloudBill) productIn(row *sheet.Row) string {
	column := row.First(c.product...)
	if raw := row.Raw(column); strings.HasPrefix(raw, "{") {
		return cmp.Or(gjson.Get(raw, "product_name").Str, gjson.Get(raw, "servicename").Str)
	}
	return row.Text(column)
}

func (c *cloudBill) read(names meter.Names) *reading {
	r := c.readings[names]
	if r == nil {
		if len(c.readings) == mostRemembered {
			clear(c.readings)
		}
		// A cell shares its memory with its whole row.
		names = meter.Names{Service: strings.Clone(names.Service), Product: strings.Clone(names.Product), Meter: strings.Clone(names.Meter)}
		r = &reading{isTotal: sheet.SaysTotal(names.Service) || sheet.SaysTotal(names.Meter)}
		r.Reading, r.isModel = meter.Read(names)
		c.readings[names] = r
	}
	return r
}

const tax, credits = "tax", "credits and discounts"

var isCredit = regexp.MustCompile(`credit|refund|discount|promotion|free_tier|negation`)

func (c *cloudBill) addCharge(row *sheet.Row, when *when, r *reading, cost string) error {
	key := chargeKey{isModel: r.isModel}
	cost = c.priceIn(row, cost, &key)
	if r.isModel {
		key.Reading = r.Reading
		key.Scope = bill.Scope{Key: lastPart(row.Text(c.resource...)), Project: row.Text(c.project...), Workspace: strings.ToLower(row.Text(c.workspace...))}
		switch category := row.Word(c.category...); {
		case cost == "":
			row.Failf(slices.Concat(c.cost, c.dollars)[0], "the value is missing")
		case when == nil && len(c.from) > 0:
			row.Failf(c.from[0], "the date is missing")
		case category == tax:
			key.Reading, key.item = meter.Reading{}, tax
		case isCredit.MatchString(category):
			key.Reading, key.item, key.discount = meter.Reading{}, credits, key.gross && strings.Contains(category, "discount")
		case r.Kind != bill.NotTokens:
			key.unit = c.unitIn(row, r.Name)
		}
	}
	key.Provider = c.providerOf(row, r)
	sum, err := c.chargeOf(row, when, key)
	if err != nil {
		return err
	}
	sum.rows++
	sum.cost.sum.Add(row, cost)
	if key.unit.column != "" {
		sum.lacksAQuantity = sum.lacksAQuantity || row.Text(key.unit.column) == ""
		sum.quantity.Add(row, key.unit.column)
	}
	return c.addCredits(row, when, key)
}

// priceIn returns the column that has the row's cost, the one in dollars if it can, and notes the currency.
func (c *cloudBill) priceIn(row *sheet.Row, cost string, key *chargeKey) string {
	// Azure leaves its dollar column at 0 under some contracts.
	if dollars := row.First(c.dollars...); dollars != "" && (cost == "" || strings.Trim(row.Text(dollars), "0.,") != "") {
		key.currency = usd
		return dollars
	}
	key.currency, key.perDollar = cmp.Or(currencyOf(row.Text(c.currency...)), c.signs[cost]), row.Text(c.perDollar...)
	key.gross = c.id == awsUsageReport.id && cost != c.cost[0]
	switch i := slices.IndexFunc(c.currency, row.Has); {
	case key.currency != "":
	case c.provider == "aws":
		key.currency = usd // AWS reckons in no other
	case i >= 0 && key.isModel && row.Text(c.currency...) == "":
		row.Failf(c.currency[i], "the value is missing")
	}
	return cost
}

func (c *cloudBill) chargeOf(row *sheet.Row, when *when, key chargeKey) (*charge, error) {
	dated := datedKey{when, c.keys[key]}
	if sum := c.charges[dated]; sum != nil {
		return sum, nil
	}
	if len(c.charges) == mostCharges {
		return nil, errTooManyCharges
	}
	if dated.chargeKey == nil {
		kept := key
		for _, cell := range []*string{&kept.Key, &kept.Project, &kept.Workspace, &kept.currency, &kept.perDollar} {
			*cell = strings.Clone(*cell)
		}
		c.keys[kept], dated.chargeKey = &kept, &kept
	}
	sum := &charge{datedKey: dated, place: row.Place, cost: money{currency: dated.currency}}
	if key.perDollar != "" {
		sum.cost.perDollar = row.Keep(row.First(c.perDollar...))
	}
	c.charges[dated], c.inOrder = sum, append(c.inOrder, sum)
	return sum, nil
}

// addCredits adds Google's credits, which a row holds beside its cost: as a figure, or as a list in JSON.
func (c *cloudBill) addCredits(row *sheet.Row, when *when, key chargeKey) error {
	column := row.First(c.credits...)
	raw := strings.TrimSpace(row.Raw(column))
	if raw == "" || raw == "[]" {
		return nil
	}
	if key.isModel {
		key.Reading, key.item, key.unit = meter.Reading{Provider: key.Provider}, credits, unit{}
	}
	sum, err := c.chargeOf(row, when, key)
	switch {
	case err != nil:
	case raw[0] != '[' && raw[0] != '{':
		sum.cost.sum.Add(row, column)
	case !gjson.Valid(raw):
		row.Failf(column, "the list of credits is not valid JSON")
	default:
		for _, amount := range append(gjson.Get(raw, "#.amount").Array(), gjson.Get(raw, "credits.#.amount").Array()...) {
			sum.cost.sum.AddValue(decimal.NewFromFloat(min(max(amount.Float(), -1e12), 1e12)))
		}
	}
	return err
}

var clouds = map[string]*regexp.Regexp{
	"aws": regexp.MustCompile(`(?i)^aws|^amazon`), "azure": regexp.MustCompile(`(?i)^microsoft|^azure`), "google": regexp.MustCompile(`(?i)^google|^gcp`),
}

func (c *cloudBill) providerOf(row *sheet.Row, r *reading) string {
	if c.provider != "" {
		return c.provider
	}
	seller := row.Text(c.seller...)
	provider, known := c.sellers[seller]
	if !known {
		provider = price.ProviderID(seller)
		for cloud, pattern := range clouds {
			if pattern.MatchString(seller) {
				provider = cloud
			}
		}
		if len(c.sellers) < mostRemembered {
			c.sellers[strings.Clone(seller)] = strings.Clone(provider)
		}
	}
	if clouds[provider] != nil {
		return provider
	}
	return cmp.Or(r.Provider, provider, "unknown")
}

// lastPart returns a resource's name from its path or ARN.
func lastPart(id string) string { return strings.ToLower(id[strings.LastIndexByte(id, '/')+1:]) }
