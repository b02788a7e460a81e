package query

import (
	"context"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

// BillMeter is a meter of a cloud's bill, and what it is read as.
type BillMeter struct {
	// Mapping has no Kind for a meter that is not known.
	bill.Mapping
	// Mapped marks one that a user set.
	Mapped bool `json:"mapped"`
	// Provider is empty, and CostUSD zero, for a mapping that no import uses yet.
	Provider string `json:"provider,omitempty"`
	// CostUSD is the most that one import charges on the meter.
	CostUSD decimal.Decimal `json:"cost_usd"`
}

// mostMeters bounds a list. A cloud has a few thousand, and an account uses some dozens.
const mostMeters = 2000

// BillMeters lists the meters of all imports: the unknown ones first, and then the costliest.
func (r *Reader) BillMeters(ctx context.Context) ([]BillMeter, error) {
	return collect(ctx, r, `SELECT meter, if(mapped, mapped_model, model), if(mapped, mapped_kind, kind) AS read_as,
			toBool(mapped_kind != '') AS mapped, provider, usd
		FROM (SELECT meter, argMax(provider, cost) AS provider, argMax(model, cost) AS model, argMax(kind, cost) AS kind, max(cost) AS usd
			FROM (SELECT meter, import_id, any(provider) AS provider, any(model) AS model, any(meter_kind) AS kind, sum(cost_usd) AS cost
				FROM bill_lines WHERE meter != '' AND import_id IN (SELECT id FROM bill_imports FINAL WHERE NOT undone) GROUP BY meter, import_id)
			GROUP BY meter) AS billed
		FULL JOIN (`+meterMappings+`) AS mapping USING meter
		ORDER BY read_as = '' DESC, usd DESC, meter LIMIT ?`, []any{mostMeters},
		func(m *BillMeter) []any {
			return []any{&m.Meter, &m.Model, (*string)(&m.Kind), &m.Mapped, &m.Provider, &m.CostUSD}
		})
}

const meterMappings = `SELECT meter, argMax(model, at) AS mapped_model, toString(argMax(kind, at)) AS mapped_kind
	FROM bill_meters GROUP BY meter HAVING mapped_kind != ''`

// mappings returns what users said of meters, by name.
func (r *Reader) mappings(ctx context.Context) (map[string]bill.Mapping, error) {
	all, err := collect(ctx, r, meterMappings, nil, func(m *bill.Mapping) []any { return []any{&m.Meter, &m.Model, (*string)(&m.Kind)} })
	byMeter := map[string]bill.Mapping{}
	for _, m := range all {
		byMeter[m.Meter] = m
	}
	return byMeter, err
}
