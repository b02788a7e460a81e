package export

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/retrylens/retrylens/internal/bill/sheet"
)

// columnMap says where a cloud's bill has each fact. Of several columns, the first that is filled
// counts. Names match in any letter case and punctuation, so one entry serves both
// lineItem/UsageType and line_item_usage_type, or service.description and "Service description".
type columnMap struct {
	id, title, provider string
	// marks identify the bill, which has one column of each list.
	marks []columns
	// byDay says how to get a bill with a row for each day.
	byDay string
	// order is that of the cloud's own dates, where it writes them with slashes.
	order string
	// zone names the zone of a bill whose days are not UTC's.
	zone string
	// across is set for a bill that has a column for each service or meter.
	across bool

	// otherDates can show the order of the others.
	from, to, otherDates columns
	// description can hold the unit, and category tells usage from tax and credits.
	seller, service, product, meter, description, category columns
	// dollars is the cost in US dollars, and perDollar what a dollar costs in the bill's currency.
	cost, dollars, credits, currency, perDollar columns
	// quantities are pairs of an amount and its unit.
	quantities                   [][2]string
	project, workspace, resource columns
}

type columns []string

var columnMaps = []*columnMap{&focus, &awsUsageReport, &awsCostExplorer, &azureExport, &azureCostAnalysis, &googleExport, &googleReport}

var focus = columnMap{
	id: "focus", title: "FOCUS", marks: []columns{{"BilledCost"}, {"ChargePeriodStart"}},
	byDay: "export it by day or by hour",
	from:  columns{"ChargePeriodStart"}, to: columns{"ChargePeriodEnd"}, otherDates: columns{"BillingPeriodEnd"},
	seller:  columns{"HostProviderName", "ProviderName", "Provider", "ServiceProviderName", "InvoiceIssuerName", "InvoiceIssuer"},
	service: columns{"x_SkuMeterCategory", "ServiceName"}, product: columns{"x_SkuMeterSubcategory", "ServiceName"},
	meter: columns{"x_UsageType", "x_SkuMeterName", "SkuMeter", "ChargeDescription"}, description: columns{"ChargeDescription"},
	category: columns{"ChargeCategory"},
	cost:     columns{"BilledCost"}, dollars: columns{"x_BilledCostInUsd"}, currency: columns{"BillingCurrency"},
	perDollar:  columns{"x_CurrencyConversionRate"},
	quantities: [][2]string{{"PricingQuantity", "PricingUnit"}, {"ConsumedQuantity", "ConsumedUnit"}},
	project:    columns{"SubAccountName", "SubAccountId"}, workspace: columns{"x_ResourceGroupName"}, resource: columns{"ResourceName", "ResourceId"},
}

// awsUsageReport is CUR 2.0, and the older report with its other spelling.
var awsUsageReport = columnMap{
	id: "aws-cur", title: "AWS cost and usage report", provider: "aws",
	marks: []columns{{"line_item_usage_start_date"}, {"line_item_unblended_cost", "line_item_net_unblended_cost"}},
	byDay: "set the export's time granularity to daily or hourly",
	from:  columns{"line_item_usage_start_date"}, to: columns{"line_item_usage_end_date"}, otherDates: columns{"bill_billing_period_end_date"},
	service: columns{"line_item_product_code", "product_servicecode"}, product: columns{"product_product_name", "product_name", "product_servicename", "product"},
	meter: columns{"line_item_usage_type", "product_usagetype"}, description: columns{"line_item_line_item_description"},
	category: columns{"line_item_line_item_type"},
	cost:     columns{"line_item_net_unblended_cost", "line_item_unblended_cost"}, currency: columns{"line_item_currency_code"},
	quantities: [][2]string{{"line_item_usage_amount", "pricing_unit"}},
	project:    columns{"line_item_usage_account_name", "line_item_usage_account_id"}, resource: columns{"line_item_resource_id"},
}

var awsCostExplorer = columnMap{
	id: "aws-cost-explorer", title: "AWS Cost Explorer", provider: "aws", across: true,
	marks: []columns{{"Total costs", "Total cost"}, {"Service", "Usage type"}},
	byDay: "set Granularity to Daily before you download it",
	from:  columns{"Service", "Usage type"},
}

// azureCosts are the columns that Azure's exports and downloads share. They differ by kind of contract and by age.
var azureCosts = columnMap{
	provider: "azure",
	from:     columns{"UsageDate", "Date", "UsageDateTime"}, otherDates: columns{"BillingPeriodEndDate", "ServicePeriodEndDate"},
	service: columns{"MeterCategory", "ServiceName"}, product: columns{"MeterSubCategory", "ServiceTier", "ProductName", "Product"},
	meter: columns{"MeterName", "Meter", "ProductName", "Product"}, category: columns{"ChargeType"},
	cost: columns{"CostInBillingCurrency", "Cost", "PreTaxCost"}, dollars: columns{"CostInUsd", "CostUSD", "PreTaxCostUSD"},
	currency:   columns{"BillingCurrency", "BillingCurrencyCode", "Currency"},
	quantities: [][2]string{{"Quantity", "UnitOfMeasure"}, {"UsageQuantity", "UnitOfMeasure"}},
	project:    columns{"SubscriptionName", "SubscriptionId", "SubscriptionGuid"}, workspace: columns{"ResourceGroupName", "ResourceGroup"},
	resource: columns{"ResourceName", "Resource", "ResourceId", "InstanceId"},
}

var azureExport = azureCosts.with(func(c *columnMap) {
	c.id, c.title, c.order, c.byDay = "azure-export", "Azure cost export", sheet.MonthFirst, "export it with its Date column"
	c.marks = []columns{{"MeterName"}, {"UnitOfMeasure", "MeterId", "CostInBillingCurrency"}, slices.Concat(c.cost, c.dollars)}
})

var azureCostAnalysis = azureCosts.with(func(c *columnMap) {
	c.id, c.title, c.byDay = "azure-cost-analysis", "Azure cost analysis", "set Granularity to Daily before you download it"
	c.marks = []columns{{"Meter", "MeterName", "ServiceName", "MeterCategory"}, slices.Concat(c.cost, c.dollars)}
})

// googleCosts are the columns of the table in BigQuery and of the console's downloads.
var googleCosts = columnMap{
	provider: "google",
	service:  columns{"service.description"}, meter: columns{"sku.description"}, category: columns{"credit type", "cost_type"},
	currency: columns{"currency"}, perDollar: columns{"currency_conversion_rate"},
	quantities: [][2]string{{"usage.amount", "usage.unit"}, {"usage.amount_in_pricing_units", "usage.pricing_unit"}},
	project:    columns{"project.id", "project.name"},
}

var googleExport = googleCosts.with(func(c *columnMap) {
	c.id, c.title, c.byDay = "google-export", "Google Cloud billing export", "select it from BigQuery without summing over days"
	c.from, c.to = columns{"usage_start_time"}, columns{"usage_end_time"}
	c.cost, c.credits = columns{"cost"}, columns{"credits", "credits.amount", "total_credits"}
	c.marks = []columns{c.from, slices.Concat(c.service, c.meter), c.cost}
})

var googleReport = googleCosts.with(func(c *columnMap) {
	c.id, c.title, c.zone = "google-report", "Google Cloud billing report", "Pacific Time"
	c.byDay = "under Billing, Reports, group by Date > SKU before you download it"
	c.from, c.to = columns{"Date", "Usage start date"}, columns{"Usage end date"}
	c.cost = columns{"Unrounded subtotal", "Subtotal", "Unrounded cost", "Cost"}
	c.marks = []columns{slices.Concat(c.service, c.meter), c.cost}
})

func (c columnMap) with(change func(*columnMap)) columnMap {
	change(&c)
	return c
}

func columnMapOf(table *sheet.Table) *columnMap {
	for _, c := range columnMaps {
		if !slices.ContainsFunc(c.marks, func(mark columns) bool { return len(mark.in(table)) == 0 }) {
			return c
		}
	}
	return nil
}

// in returns those of the columns that a table has, as its header spells them: "Cost (CHF)" for "Cost".
func (c columns) in(table *sheet.Table) (found columns) {
	for _, name := range c {
		i := slices.IndexFunc(table.Header, func(header string) bool {
			bare, sign := withoutSign(header)
			return sign != "" && sheet.Same(bare, name)
		})
		if i >= 0 {
			found = append(found, table.Header[i])
		} else if table.Has(name) {
			found = append(found, name)
		}
	}
	return found
}

// signed matches a header that ends in a currency.
var signed = regexp.MustCompile(`^(.*)\((\pL{0,3}\p{Sc}|[A-Za-z]{3}|kr|zł|Kč|Rp|RM)\)$`)

func withoutSign(header string) (bare, sign string) {
	if m := signed.FindStringSubmatch(strings.TrimSpace(norm.NFKC.String(header))); m != nil {
		return strings.TrimSpace(m[1]), m[2]
	}
	return header, ""
}
