package query

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
)

// Comparison says why one period's runs cost more or less than another's.
type Comparison struct {
	Before    ComparedPeriod  `json:"before"`
	After     ComparedPeriod  `json:"after"`
	ChangeUSD decimal.Decimal `json:"change_usd"`
	// TelemetryBegan is the start of the first stored run. A period before it is incomplete.
	TelemetryBegan time.Time `json:"telemetry_began,omitzero"`
	// Parts add up to ChangeUSD.
	Parts []bill.Part `json:"parts"`
	// Movers are the services' models whose cost changed most.
	Movers []Mover `json:"movers"`
	// Runs are those of the later period that show the largest part best.
	Runs []CostlyRun `json:"runs"`
}

// ComparedPeriod is one side of a comparison.
type ComparedPeriod struct {
	bill.Spend
	// Bill is nil unless the period is of whole UTC days, each with a bill that can be compared.
	Bill *bill.Sum `json:"bill"`
}

// Mover is a service's spending on a model in both periods.
type Mover struct {
	Service   string          `json:"service"`
	Model     string          `json:"model"`
	BeforeUSD decimal.Decimal `json:"before_usd"`
	AfterUSD  decimal.Decimal `json:"after_usd"`
}

// MainPart returns the part that did most to move the cost the way it went.
func (c *Comparison) MainPart() bill.Part {
	if c.ChangeUSD.IsNegative() {
		return slices.MinFunc(c.Parts, func(a, b bill.Part) int { return a.USD.Cmp(b.USD) })
	}
	return slices.MaxFunc(c.Parts, func(a, b bill.Part) int { return a.USD.Cmp(b.USD) })
}

// Compare sets the runs that started in two periods against each other. It needs no bill.
func (r *Reader) Compare(ctx context.Context, before, after Range, service string) (*Comparison, error) {
	c := &Comparison{}
	prices, err := r.prices(ctx)
	if err != nil {
		return nil, err
	}
	if c.Before, err = r.comparedPeriod(ctx, before, service); err != nil {
		return nil, err
	}
	if c.After, err = r.comparedPeriod(ctx, after, service); err != nil {
		return nil, err
	}
	c.ChangeUSD, c.Parts = c.After.CostUSD.Sub(c.Before.CostUSD), bill.Growth(&c.Before.Spend, &c.After.Spend, prices)
	if c.TelemetryBegan, err = r.telemetryBegan(ctx, service); err != nil {
		return nil, err
	}
	if c.Movers, err = r.movers(ctx, before, after, service); err != nil {
		return nil, err
	}
	c.Runs, err = r.runsShowing(ctx, c, service)
	return c, err
}

func (r *Reader) comparedPeriod(ctx context.Context, within Range, service string) (p ComparedPeriod, err error) {
	p.Period = bill.Period(within)
	w := billableRuns(within, service)
	err = r.conn.QueryRow(ctx, `SELECT toInt64(count()), sum(cost_usd), sum(retry_cost_usd), sum(unpriced_attempts) FROM runs FINAL`+w.String(), w.args...).
		Scan(&p.Runs, &p.CostUSD, &p.RetryCostUSD, &p.Unpriced)
	if err != nil {
		return p, err
	}
	p.Models, err = collect(ctx, r, `SELECT a.provider, a.name, toInt64(count()), sum(a.input_tokens), sum(a.output_tokens),
			sum(a.cache_read_tokens), sum(a.cache_write_tokens), sum(a.cost_usd)
		FROM runs FINAL ARRAY JOIN model_tries AS a`+w.String()+`AND a.useful GROUP BY a.provider, a.name ORDER BY a.provider, a.name`, w.args,
		func(m *bill.ModelSpend) []any {
			return []any{&m.Provider, &m.Model, &m.Calls, &m.Input, &m.Output, &m.CacheRead, &m.CacheWrite, &m.CostUSD}
		})
	if err != nil || service != "" || !p.Contains(p.WholeDays()) {
		return p, err
	}
	bills, err := r.reconcile(ctx, BillFilter{Range: within})
	if err == nil && bills.Totals.Days == int(p.To.Sub(p.From)/day) {
		p.Bill = &bills.Totals
	}
	return p, err
}

func (r *Reader) movers(ctx context.Context, before, after Range, service string) ([]Mover, error) {
	side := func(within Range, columns string) (string, []any) {
		w := billableRuns(within, service)
		return `SELECT service, a.name AS model, ` + columns + ` FROM runs FINAL ARRAY JOIN model_tries AS a` + w.String() + `AND a.cost_usd > 0`, w.args
	}
	first, firstArgs := side(before, "a.cost_usd AS usd, false AS later")
	second, secondArgs := side(after, "a.cost_usd, true")
	return collect(ctx, r, `SELECT service, model, sumIf(usd, NOT later) AS was, sumIf(usd, later) AS now FROM (`+first+` UNION ALL `+second+`)
		GROUP BY service, model HAVING was != now ORDER BY abs(now - was) DESC, service, model LIMIT ?`, slices.Concat(firstArgs, secondArgs, []any{billExamples}),
		func(m *Mover) []any { return []any{&m.Service, &m.Model, &m.BeforeUSD, &m.AfterUSD} })
}

func (r *Reader) runsShowing(ctx context.Context, c *Comparison, service string) ([]CostlyRun, error) {
	w, order := billableRuns(Range(c.After.Period), service), "cost_usd"
	if len(c.Movers) > 0 && c.Movers[0].AfterUSD.GreaterThan(c.Movers[0].BeforeUSD) && c.MainPart().Cause != bill.Retries {
		// The costliest runs of all may be of a service that did not change.
		w.add("service = ? AND has(models, ?)", c.Movers[0].Service, c.Movers[0].Model)
	} else if c.MainPart().Cause == bill.Retries {
		order = "retry_cost_usd"
	}
	runs, err := collect(ctx, r, `SELECT `+costlyRunColumns+` FROM runs FINAL`+w.String()+`AND `+order+` > 0 ORDER BY `+order+` DESC, id LIMIT ?`,
		append(w.args, billExamples), (*CostlyRun).fields)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = runs[i].pickFinding("")
	}
	return runs, err
}
