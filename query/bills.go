package query

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// BillFilter picks what is set against what.
type BillFilter struct {
	// Range is widened to whole UTC days.
	Range Range
	bill.Filter
	// Service narrows the runs.
	Service string
}

// Bills is billed against logged.
type Bills struct {
	bill.Period
	*bill.Report
	TelemetryBegan time.Time `json:"telemetry_began,omitzero"`
	// Runs are those that hold most of the gap. Like Calls, they are of the days in the totals.
	Runs []GapRun `json:"runs"`
	// Calls are the listed calls that differ most from their attempts.
	Calls []BilledCall `json:"calls"`
	// Choices are the values that each filter can take.
	Choices map[string][]string `json:"-"`
	Imports []bill.Import       `json:"-"`

	sides   *billSides
	sellers sellers
}

const billExamples = 10

// Bills reconciles the bills with the runs, and finds the runs and calls behind the gap.
func (r *Reader) Bills(ctx context.Context, f BillFilter) (*Bills, error) {
	bills, err := r.reconcile(ctx, f)
	if err != nil {
		return nil, err
	}
	if bills.Runs, err = r.gapRuns(ctx, bills, f); err != nil {
		return nil, err
	}
	if bills.Calls, err = r.billedCalls(ctx, bills.sides, f, bills.CountedDays(), billExamples); err != nil {
		return nil, err
	}
	services, err := sumsByBlock(ctx, r, runFacts, Range(bills.Period), `SELECT DISTINCT {block}, service FROM {facts}`+billableByBlock("").String(),
		nil, func(name *string) []any { return []any{name} })
	const mostServices = 200
	bills.Choices["service"] = firstNames(services, mostServices)
	return bills, err
}

func (r *Reader) reconcile(ctx context.Context, f BillFilter) (*Bills, error) {
	imports, err := r.BillImports(ctx)
	if err != nil {
		return nil, err
	}
	sides := newBillSides(f, imports)
	in, err := r.billedSide(ctx, sides)
	if err != nil {
		return nil, err
	}
	in.Filter = f.Filter
	bills := &Bills{Period: sides.period, Imports: imports, sides: sides, sellers: sellers{}}
	if in.TelemetryBegan, err = r.firstRunFor(ctx, sides.firstBilled(), billableByBlock(f.Service)); err != nil {
		return nil, err
	}
	if in.Logged, err = r.logged(ctx, sides, bills.sellers); err != nil {
		return nil, err
	}
	bills.Report, bills.TelemetryBegan, bills.Choices = bill.Reconcile(in), in.TelemetryBegan, billChoices(in)
	return bills, nil
}

// billedSide loads all of a reconciliation but the runs.
func (r *Reader) billedSide(ctx context.Context, sides *billSides) (in *bill.Input, err error) {
	in = &bill.Input{Period: sides.period, Imports: sides.imports}
	if in.Prices, err = r.prices(ctx); err != nil || len(sides.imports) == 0 {
		return in, err
	}
	if in.Mappings, err = r.mappings(ctx); err != nil {
		return nil, err
	}
	in.Billed, err = r.billed(ctx, sides)
	return in, err
}

func newBillSides(f BillFilter, imports []bill.Import) *billSides {
	period := bill.Period(f.Range)
	if period.From.Before(time.Unix(0, 0)) {
		period.From = time.Unix(0, 0)
	}
	if period.To.IsZero() {
		period.To = time.Now()
	}
	s := &billSides{period: period.WholeDays(), service: f.Service}
	s.imports = slices.DeleteFunc(slices.Clone(imports), func(i bill.Import) bool { return !i.Overlaps(bill.Period(s.around())) })
	return s
}

// prices returns the catalogue that runs are priced with.
func (r *Reader) prices(ctx context.Context) (audit.Pricer, error) {
	return (&store.Store{Conn: r.conn}).Catalogue(ctx)
}

func billChoices(in *bill.Input) map[string][]string {
	sets := map[string]map[string]bool{}
	offer := func(filter, value string) {
		if sets[filter] == nil {
			sets[filter] = map[string]bool{}
		}
		if value != "" {
			sets[filter][value] = true
		}
	}
	for i := range in.Imports {
		offer("account", in.Imports[i].Account)
	}
	for i := range in.Billed {
		line := &in.Billed[i]
		offer("provider", line.Provider)
		offer("model", bill.Family(line.Model))
		offer("key", line.Key)
		offer("project", line.Project)
		offer("workspace", line.Workspace)
	}
	for i := range in.Logged {
		offer("provider", in.Logged[i].Provider)
		offer("model", bill.Family(in.Logged[i].Model))
	}
	choices := map[string][]string{}
	for filter, set := range sets {
		choices[filter] = slices.Sorted(maps.Keys(set))
	}
	return choices
}

// CostlyRun is a run to look at, and what to change in it.
type CostlyRun struct {
	ID           string          `json:"id"`
	Service      string          `json:"service"`
	Start        time.Time       `json:"start"`
	CostUSD      decimal.Decimal `json:"cost_usd"`
	RetryCostUSD decimal.Decimal `json:"retry_cost_usd"`
	LoopCostUSD  decimal.Decimal `json:"loop_cost_usd"`
	// Finding is the one that wasted most money, if any did and is not muted.
	Finding *run.Finding `json:"finding,omitempty"`

	findings string
	scope    scope.Scope
}

const costlyRunColumns = `id, service, start, cost_usd, retry_cost_usd, loop_cost_usd, findings_json, user, ` + tagsSQL

func (c *CostlyRun) fields() []any {
	return []any{&c.ID, &c.Service, &c.Start, &c.CostUSD, &c.RetryCostUSD, &c.LoopCostUSD, &c.findings, &c.scope.User, asTags{&c.scope.Tags}}
}

// pickFinding prefers the given rule.
func (r *Reader) pickFinding(ctx context.Context, c *CostlyRun, rule string) error {
	findings, err := r.readFindings(ctx, c.findings, c.scope.With(scope.Service, c.Service))
	if err != nil {
		return err
	}
	findings = run.Unmuted(findings)
	slices.SortStableFunc(findings, func(a, b run.Finding) int { return b.WastedUSD.Cmp(a.WastedUSD) })
	if i := slices.IndexFunc(findings, func(f run.Finding) bool { return f.Rule == rule }); i >= 0 {
		c.Finding = &findings[i]
	} else if len(findings) > 0 && findings[0].WastedUSD.IsPositive() {
		c.Finding = &findings[0]
	}
	return nil
}
