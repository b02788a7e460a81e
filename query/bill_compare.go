package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/run"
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

	costs []modelCost
}

// modelCost is what a service spent on a model. The ModelSpend is that of the useful attempts alone.
type modelCost struct {
	bill.ModelSpend
	service string
	usd     decimal.Decimal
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
	c.Movers = movers(c.Before.costs, c.After.costs)
	c.Runs, err = r.runsShowing(ctx, c, service)
	return c, err
}

func (r *Reader) comparedPeriod(ctx context.Context, within Range, service string) (p ComparedPeriod, err error) {
	p.Period = bill.Period(within)
	w := billableByBlock(service)
	blocks, err := byBlock(ctx, r, within, `SELECT {block}, toInt64(count()), sum(cost_usd), sum(retry_cost_usd), sum(unpriced_attempts)
		FROM runs FINAL`+w.String()+`GROUP BY block`, w.args, func(s *bill.Spend) []any { return []any{&s.Runs, &s.CostUSD, &s.RetryCostUSD, &s.Unpriced} })
	if err != nil {
		return p, err
	}
	for _, b := range blocks {
		p.Runs, p.CostUSD, p.RetryCostUSD, p.Unpriced = p.Runs+b.Runs, p.CostUSD.Add(b.CostUSD), p.RetryCostUSD.Add(b.RetryCostUSD), p.Unpriced+b.Unpriced
	}
	p.costs, err = byBlock(ctx, r, within, `SELECT {block}, service, a.provider, a.name, sum(a.cost_usd), toInt64(countIf(a.useful)),
			sumIf(a.input_tokens, a.useful), sumIf(a.output_tokens, a.useful), sumIf(a.cache_read_tokens, a.useful),
			sumIf(a.cache_write_tokens, a.useful), sumIf(a.cost_usd, a.useful)
		FROM runs FINAL ARRAY JOIN model_tries AS a`+w.String()+`GROUP BY block, service, a.provider, a.name`, w.args,
		func(m *modelCost) []any {
			return []any{&m.service, &m.Provider, &m.Model, &m.usd, &m.Calls, &m.Input, &m.Output, &m.CacheRead, &m.CacheWrite, &m.CostUSD}
		})
	p.Models = usefulSpend(p.costs)
	if err != nil || service != "" || !p.Contains(p.WholeDays()) {
		return p, err
	}
	bills, err := r.reconcile(ctx, BillFilter{Range: within})
	if err == nil && bills.Totals.Days == int(p.To.Sub(p.From)/day) {
		p.Bill = &bills.Totals
	}
	return p, err
}

func usefulSpend(costs []modelCost) []bill.ModelSpend {
	var useful []bill.ModelSpend
	for _, cost := range costs {
		if cost.Calls > 0 {
			useful = append(useful, cost.ModelSpend)
		}
	}
	useful = addUp(useful, func(m *bill.ModelSpend) [2]string { return [2]string{m.Provider, m.Model} }, func(sum, m *bill.ModelSpend) {
		sum.Calls, sum.Input, sum.Output = sum.Calls+m.Calls, sum.Input+m.Input, sum.Output+m.Output
		sum.CacheRead, sum.CacheWrite, sum.CostUSD = sum.CacheRead+m.CacheRead, sum.CacheWrite+m.CacheWrite, sum.CostUSD.Add(m.CostUSD)
	})
	slices.SortFunc(useful, func(a, b bill.ModelSpend) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	return useful
}

func movers(before, after []modelCost) []Mover {
	var all []Mover
	for _, cost := range before {
		all = append(all, Mover{Service: cost.service, Model: cost.Model, BeforeUSD: cost.usd})
	}
	for _, cost := range after {
		all = append(all, Mover{Service: cost.service, Model: cost.Model, AfterUSD: cost.usd})
	}
	all = addUp(all, func(m *Mover) [2]string { return [2]string{m.Service, m.Model} }, func(sum, m *Mover) {
		sum.BeforeUSD, sum.AfterUSD = run.AddUSD(sum.BeforeUSD, m.BeforeUSD), run.AddUSD(sum.AfterUSD, m.AfterUSD)
	})
	all = slices.DeleteFunc(all, func(m Mover) bool { return m.BeforeUSD.Equal(m.AfterUSD) })
	slices.SortFunc(all, func(a, b Mover) int {
		moved := func(m Mover) decimal.Decimal { return m.AfterUSD.Sub(m.BeforeUSD).Abs() }
		return cmp.Or(moved(b).Cmp(moved(a)), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Model, b.Model))
	})
	return all[:min(len(all), billExamples)]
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
