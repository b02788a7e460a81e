package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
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
	// Runs are of the later period, and of the services and models in which the main part moved.
	Runs []CostlyRun `json:"runs"`
}

// ComparedPeriod is one side of a comparison.
type ComparedPeriod struct {
	bill.Spend
	// Bill is nil unless the period is of whole UTC days, each with a bill that can be compared.
	Bill *bill.Sum `json:"bill"`
	// BilledProviders are those that Bill covers, and Unbilled is what the runs cost at the others.
	BilledProviders []string            `json:"billed_providers,omitempty"`
	Unbilled        []bill.ProviderCost `json:"unbilled,omitempty"`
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
	parts, shares := bill.Growth(&c.Before.Spend, &c.After.Spend, prices)
	c.ChangeUSD, c.Parts = c.After.CostUSD.Sub(c.Before.CostUSD), parts
	if c.TelemetryBegan, err = r.firstRunFor(ctx, before.From, billableByBlock(service)); err != nil {
		return nil, err
	}
	c.Movers = movers(c.Before.Uses, c.After.Uses)
	main := c.MainPart().Cause
	c.Runs, err = r.runsShowing(ctx, Range(c.After.Period), main, shares[main])
	return c, err
}

func (r *Reader) comparedPeriod(ctx context.Context, within Range, service string) (p ComparedPeriod, err error) {
	p.Spend, err = r.spendIn(ctx, within, service)
	if err != nil || service != "" || scope.Apply(ctx) != (scope.Scope{}) || !p.Contains(p.WholeDays()) {
		return p, err
	}
	bills, err := r.reconcile(ctx, BillFilter{Range: within})
	if err == nil && bills.Totals.Days == int(p.To.Sub(p.From)/day) {
		p.Bill, p.BilledProviders, p.Unbilled = &bills.Totals, bills.Providers, bills.Unbilled
	}
	return p, err
}

func (r *Reader) spendIn(ctx context.Context, within Range, service string) (bill.Spend, error) {
	type ofService struct {
		bill.Spend
		service string
	}
	s, w := bill.Spend{Period: bill.Period(within), RunsOf: map[string]int64{}}, billableByBlock(service)
	blocks, err := sumsByBlock(ctx, r, runFacts, within, `SELECT {block}, service, sum({runs}), sum({cost_usd}), sum({retry_cost_usd}), sum({loop_cost_usd}),
			sum({unpriced_attempts}) FROM {facts}`+w.String()+`GROUP BY block, service`, w.args,
		func(b *ofService) []any {
			return []any{&b.service, &b.Runs, &b.CostUSD, &b.RetryCostUSD, &b.LoopCostUSD, &b.Unpriced}
		})
	if err != nil {
		return s, err
	}
	for _, b := range blocks {
		s.RunsOf[b.service], s.LoopCostUSD = s.RunsOf[b.service]+b.Runs, s.LoopCostUSD.Add(b.LoopCostUSD)
		s.Runs, s.CostUSD, s.RetryCostUSD, s.Unpriced = s.Runs+b.Runs, s.CostUSD.Add(b.CostUSD), s.RetryCostUSD.Add(b.RetryCostUSD), s.Unpriced+b.Unpriced
	}
	// A run's loop cost is spread over its wasted attempts.
	const loopCost = `toDecimal128(sumIf(toFloat64(a.cost_usd) * least(1, toFloat64(loop_cost_usd) / toFloat64(retry_cost_usd + loop_cost_usd)),
		NOT a.useful AND loop_cost_usd > 0), 12)`
	uses, err := byBlock(ctx, r, within, `SELECT {block}, service, a.provider, a.name, toInt64(countIf(nth = 1)), sum(a.cost_usd), `+loopCost+`,
			toInt64(countIf(a.useful)), sumIf(a.input_tokens, a.useful), sumIf(a.output_tokens, a.useful),
			sumIf(a.cache_read_tokens, a.useful), sumIf(a.cache_write_tokens, a.useful), sumIf(a.cost_usd, a.useful)
		FROM runs FINAL ARRAY JOIN model_tries AS a, arrayEnumerateUniq(model_tries.provider, model_tries.name) AS nth`+w.String()+`
		GROUP BY block, service, a.provider, a.name`, w.args,
		func(u *bill.Use) []any {
			return []any{&u.Service, &u.Provider, &u.Model, &u.Runs, &u.AllUSD, &u.LoopUSD, &u.Calls, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.CostUSD}
		})
	s.Uses = addUp(uses, func(u *bill.Use) [3]string { return [3]string{u.Service, u.Provider, u.Model} }, (*bill.Use).Add)
	slices.SortFunc(s.Uses, func(a, b bill.Use) int {
		return cmp.Or(cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Service, b.Service))
	})
	for _, use := range s.Uses {
		if use.Calls > 0 {
			s.Models = append(s.Models, use.ModelSpend)
		}
	}
	s.Models = addUp(s.Models, func(m *bill.ModelSpend) [2]string { return [2]string{m.Provider, m.Model} }, (*bill.ModelSpend).Add)
	return s, err
}

func movers(before, after []bill.Use) []Mover {
	var all []Mover
	for _, use := range before {
		all = append(all, Mover{Service: use.Service, Model: use.Model, BeforeUSD: use.AllUSD})
	}
	for _, use := range after {
		all = append(all, Mover{Service: use.Service, Model: use.Model, AfterUSD: use.AllUSD})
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

// runsShowing takes its runs from where a cause moved the cost. The costliest of all may be of a service that did not change.
func (r *Reader) runsShowing(ctx context.Context, within Range, cause bill.Cause, shares []bill.Share) ([]CostlyRun, error) {
	const mostPlaces, leastShare = 3, 0.25
	places := slices.DeleteFunc(slices.Clone(shares[:min(len(shares), mostPlaces)]),
		func(s bill.Share) bool { return s.USD/shares[0].USD < leastShare })
	order := cmp.Or(map[bill.Cause]string{bill.Retries: "retry_cost_usd", bill.Loops: "loop_cost_usd"}[cause], "cost_usd")
	runs := []CostlyRun{}
	for _, place := range places {
		w := billableRuns(within, "")
		w.inPickedScope(ctx)
		w.add("service = ? AND has(model_tries.name, ?) AND "+order+" > 0", place.Service, place.Model)
		found, err := collect(ctx, r, `SELECT `+costlyRunColumns+` FROM runs FINAL`+w.String()+`ORDER BY `+order+` DESC, id LIMIT ?`,
			append(w.args, billExamples/len(places)), (*CostlyRun).fields)
		if err != nil {
			return nil, err
		}
		for _, one := range found {
			if err := r.pickFinding(ctx, &one, map[bill.Cause]string{bill.Loops: "no-progress-loop"}[cause]); err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(runs, func(other CostlyRun) bool { return other.ID == one.ID }) {
				runs = append(runs, one)
			}
		}
	}
	return runs, nil
}
