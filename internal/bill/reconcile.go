package bill

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
)

// Logged is the attempts at one model from At to the next edge or midnight, apart from those
// that are joined to a listed call.
type Logged struct {
	At              time.Time
	Provider, Model string
	Tally
}

// Filter narrows a reconciliation. Empty fields match everything.
type Filter struct {
	// Scope and Account narrow the bill.
	Scope
	Account string
	// Provider and Model narrow both sides.
	Provider, Model string
}

// Input is both sides of a period of whole days.
type Input struct {
	Period
	Filter Filter
	// Imports are newest first.
	Imports []Import
	Billed  []Billed
	Logged  []Logged
	// TelemetryBegan is the start of the first run, and zero when there is none.
	TelemetryBegan time.Time
	Prices         audit.Pricer
	// Mappings are what users said of meters, by name.
	Mappings map[string]Mapping
}

// Report is billed against logged.
type Report struct {
	Totals Sum `json:"totals"`
	// Days are in order. They hold days without a bill too, and leave out those without either side.
	Days []DaySum `json:"days"`
	// Rows are the latest day first, and within a day the largest gap first.
	Rows []Row `json:"rows"`
	// Providers are those whose bills are in the totals.
	Providers []string `json:"providers"`
	// Unbilled is what the days of the totals cost at the providers that have no bill for them.
	Unbilled []ProviderCost `json:"unbilled"`

	days    map[dayKey]*dayRows
	renamed map[providerModel]string
}

// ProviderCost is what attempts at a provider cost.
type ProviderCost struct {
	Provider string          `json:"provider"`
	USD      decimal.Decimal `json:"usd"`
}

// Counts reports whether the totals hold the attempts at a model from an edge or midnight on.
func (r *Report) Counts(at time.Time, provider, model string) bool {
	d := r.days[dayKey{DayOf(at).From, provider}]
	if d == nil {
		return false
	}
	row := d.rowOf(&Logged{At: at, Provider: provider, Model: cmp.Or(r.renamed[providerModel{provider, model}], model)})
	return row != nil && row.InTotals
}

// CountedDays returns the days of the totals, in order.
func (r *Report) CountedDays() (days []time.Time) {
	for i := range r.Rows {
		if r.Rows[i].InTotals {
			days = append(days, r.Rows[i].Day)
		}
	}
	slices.Reverse(days)
	return slices.CompactFunc(days, time.Time.Equal)
}

// Sum adds up the rows that can be compared: those of closed days or, if there is none, those
// of open days and the first day of telemetry.
type Sum struct {
	Days        int             `json:"days"`
	Provisional bool            `json:"provisional"`
	BilledUSD   decimal.Decimal `json:"billed_usd"`
	AtListPrice bool            `json:"at_list_price"`
	Tally
	Gap Gap `json:"gap"`
	// The gap is the first of these less the second. Each adds up the rows that lean its way.
	BilledNotLoggedUSD decimal.Decimal `json:"billed_not_logged_usd"`
	LoggedNotBilledUSD decimal.Decimal `json:"logged_not_billed_usd"`
	// LeftOutUSD is what the other rows were billed.
	LeftOutUSD decimal.Decimal `json:"left_out_billed_usd"`
	// UnknownMetersUSD is the part of BilledUSD that is of no known model.
	UnknownMetersUSD decimal.Decimal `json:"unknown_meters_usd"`
	// UncostedCalls counts the listed calls without a cost, which make BilledUSD a lower bound.
	UncostedCalls int64 `json:"uncosted_calls"`
	// SplitAccounts is set if a day has only usage under one account and only cost under another.
	// If they are of the same calls, these count twice.
	SplitAccounts bool `json:"split_accounts"`
}

// DaySum is one day's cost.
type DaySum struct {
	Day time.Time `json:"day"`
	// LoggedUSD and TappedUSD are of all attempts, whether or not a bill speaks for them.
	LoggedUSD decimal.Decimal  `json:"logged_usd"`
	TappedUSD decimal.Decimal  `json:"tapped_usd"`
	BilledUSD *decimal.Decimal `json:"billed_usd"`
	// UnseenUSD is what was billed beyond what telemetry and the tap saw.
	UnseenUSD       decimal.Decimal `json:"unseen_usd"`
	BeforeTelemetry bool            `json:"before_telemetry,omitempty"`
}

// Reconcile sets the bills in force against the attempts. It applies the mappings to in's lines,
// and can respell its models.
func Reconcile(in *Input) *Report {
	for i := range in.Billed {
		if mapping, ok := in.Mappings[in.Billed[i].Meter.Name]; ok {
			in.Billed[i].Map(mapping.Model, mapping.Kind)
		}
	}
	report, sums := &Report{Rows: []Row{}, Providers: []string{}, renamed: in.spellAlike()}, daySums{}
	var logged []attempts
	report.days, logged = in.billedDays()
	for i := range logged {
		if d := report.days[dayKey{DayOf(logged[i].At).From, logged[i].Provider}]; d != nil && !logged[i].joined {
			if row := d.rowOf(&logged[i].Logged); row != nil {
				row.Add(&logged[i].Tally)
			}
		}
		if in.Filter.Keeps(logged[i].Provider, Family(logged[i].Model)) {
			sums.addAttempts(&logged[i].Logged)
		}
	}
	var rows []*Row
	for _, d := range report.days {
		rows = append(rows, slices.DeleteFunc(d.finish(in.TelemetryBegan), func(r *Row) bool { return !in.Filter.Keeps(r.Provider, r.Model) })...)
	}
	slices.SortFunc(rows, func(a, b *Row) int {
		return cmp.Or(b.Day.Compare(a.Day), b.weight().Cmp(a.weight()),
			cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model+a.Item, b.Model+b.Item))
	})
	report.Totals = total(rows)
	for _, row := range rows {
		report.Rows = append(report.Rows, *row)
		if sums.addRow(row); row.InTotals && !slices.Contains(report.Providers, row.Provider) {
			report.Providers = append(report.Providers, row.Provider)
		}
	}
	slices.Sort(report.Providers)
	report.Days, report.Unbilled = sums.inOrder(), report.unbilled(logged, &in.Filter)
	return report
}

func (r *Report) unbilled(logged []attempts, filter *Filter) []ProviderCost {
	counted, usd := r.CountedDays(), map[string]decimal.Decimal{}
	for i := range logged {
		l, day := &logged[i], DayOf(logged[i].At).From
		_, inTotals := slices.BinarySearchFunc(counted, day, time.Time.Compare)
		if cost := l.seen().CostUSD; inTotals && cost.IsPositive() && r.days[dayKey{day, l.Provider}] == nil && filter.Keeps(l.Provider, Family(l.Model)) {
			usd[l.Provider] = usd[l.Provider].Add(cost)
		}
	}
	costs := []ProviderCost{}
	for _, provider := range slices.Sorted(maps.Keys(usd)) {
		costs = append(costs, ProviderCost{provider, usd[provider]})
	}
	return costs
}

// Keeps reports whether a model, named by its Family, passes the filter.
func (f *Filter) Keeps(provider, family string) bool {
	return (f.Provider == "" || f.Provider == provider) && (f.Model == "" || Family(f.Model) == family)
}

func (r *Row) weight() decimal.Decimal {
	if r.Gap != nil {
		return r.Gap.USD.Abs()
	}
	return *cmp.Or(r.Billed.CostUSD, &decimal.Zero)
}

// attempts are logged figures, which may be in a row already by way of a listed call.
type attempts struct {
	Logged
	joined bool
}

// billedDays returns the bill's side of each provider's day, and all attempts in scope.
func (in *Input) billedDays() (map[dayKey]*dayRows, []attempts) {
	names := map[string]bool{}
	for i := range in.Billed {
		if in.Filter.matches(in.Billed[i].Scope) {
			names[in.Billed[i].ImportID] = true
		}
	}
	days, counted, listed := map[dayKey]*dayRows{}, map[*Billed]bool{}, map[*Billed]bool{}
	for key, s := range inForce(in.Period, in.Imports, in.Billed) {
		s.markLines(listed)
		if s.narrow(in.Filter.Account, in.Filter.Scope, names); len(s) > 0 {
			s.markLines(counted)
			days[key] = newDayRows(key, s, in.Prices)
		}
	}
	var all []attempts
	for _, logged := range in.Logged {
		all = append(all, attempts{Logged: logged})
	}
	for i := range in.Billed {
		line := &in.Billed[i]
		if line.Joined == nil || listed[line] && !counted[line] {
			continue // the attempts of a call that is out of scope are out of scope too
		}
		all = append(all, attempts{Logged{line.From, line.Provider, line.Model, *line.Joined}, counted[line]})
		if counted[line] {
			days[dayKey{DayOf(line.From).From, line.Provider}].addJoined(line)
		}
	}
	return days, all
}

func (s statement) markLines(marks map[*Billed]bool) {
	for _, measures := range s {
		for _, sources := range measures {
			for _, line := range linesIn(sources) {
				marks[line] = true
			}
		}
	}
}

// total adds up the rows that count, and marks them.
func total(rows []*Row) (sum Sum) {
	sum.Provisional = !slices.ContainsFunc(rows, func(r *Row) bool { return r.Gap != nil && r.State == Closed })
	days := map[time.Time]bool{}
	for _, row := range rows {
		sum.SplitAccounts = sum.SplitAccounts || row.splitAccounts
		if row.Gap == nil || row.State != Closed && !sum.Provisional {
			sum.LeftOutUSD = sum.LeftOutUSD.Add(*cmp.Or(row.Billed.CostUSD, &decimal.Zero))
			continue
		}
		days[row.Day], row.InTotals = true, true
		if sum.UncostedCalls += row.UncostedCalls; row.UnknownMeter {
			sum.UnknownMetersUSD = sum.UnknownMetersUSD.Add(*row.Billed.CostUSD)
		}
		sum.BilledUSD, sum.AtListPrice = sum.BilledUSD.Add(*row.Billed.CostUSD), sum.AtListPrice || row.AtListPrice
		sum.Add(&row.Tally)
		sum.Gap.add(row.Gap)
		if row.Gap.USD.IsPositive() {
			sum.BilledNotLoggedUSD = sum.BilledNotLoggedUSD.Add(row.Gap.USD)
		} else {
			sum.LoggedNotBilledUSD = sum.LoggedNotBilledUSD.Sub(row.Gap.USD)
		}
	}
	sum.Days = len(days)
	sum.Provisional = sum.Provisional && sum.Days > 0
	return sum
}

type daySums map[time.Time]*DaySum

func (s daySums) of(t time.Time) *DaySum {
	day := DayOf(t).From
	if s[day] == nil {
		s[day] = &DaySum{Day: day}
	}
	return s[day]
}

func (s daySums) addAttempts(logged *Logged) {
	sum := s.of(logged.At)
	sum.LoggedUSD, sum.TappedUSD = sum.LoggedUSD.Add(logged.Logged.CostUSD), sum.TappedUSD.Add(logged.Tapped.CostUSD)
}

func (s daySums) addRow(row *Row) {
	if sum := s.of(row.Day); row.Billed.CostUSD != nil {
		sum.BeforeTelemetry = row.State == BeforeTelemetry
		addMoney(&sum.BilledUSD, row.Billed.CostUSD)
		sum.UnseenUSD = sum.UnseenUSD.Add(row.Billed.CostUSD.Sub(row.seen().CostUSD))
	}
}

func (s daySums) inOrder() []DaySum {
	days := []DaySum{}
	for _, day := range slices.SortedFunc(maps.Keys(s), time.Time.Compare) {
		days = append(days, *s[day])
	}
	return days
}
