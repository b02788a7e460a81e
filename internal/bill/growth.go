package bill

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
)

// Cause is a reason for a change in cost.
type Cause string

// The causes.
const (
	Runs          Cause = "runs"
	CallsPerRun   Cause = "calls_per_run"
	ModelMix      Cause = "model_mix"
	TokensPerCall Cause = "tokens_per_call"
	CacheMisses   Cause = "cache_misses"
	Prices        Cause = "prices"
	Retries       Cause = "retries"
	Loops         Cause = "loops"
)

// causes are in the order in which they are changed from the earlier period's to the later one's.
var causes = []Cause{Runs, CallsPerRun, ModelMix, TokensPerCall, CacheMisses, Prices, Retries, Loops}

// Part is one cause's share of a change.
type Part struct {
	Cause Cause           `json:"cause"`
	USD   decimal.Decimal `json:"usd"`
	// Service and Model are where the cause did most. They are empty where it did nothing.
	Service string `json:"service,omitempty"`
	Model   string `json:"model,omitempty"`
	// Before and After measure the cause there, or else over all: runs, calls a run, the model's
	// share of calls, tokens a call, the share of input that missed the cache, or that of the cost.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Share is what a cause did to one service's cost at one model.
type Share struct {
	Service, Model string
	USD            float64
}

// Growth splits the change in cost between two periods into parts that add up to it exactly.
// Within each service and model it changes one cause at a time, and gives each the difference
// that it makes. Averages over all would let a cheap service's traffic pass for a dear one's.
// It also returns, for each cause, the services' models that moved its way, largest first.
func Growth(before, after *Spend, prices audit.Pricer) ([]Part, map[Cause][]Share) {
	services := servicesOf(before, after, prices)
	for _, s := range services {
		s.walk()
	}
	parts, left := make([]Part, len(causes)), after.CostUSD.Sub(before.CostUSD)
	noise := max(before.CostUSD.InexactFloat64(), after.CostUSD.InexactFloat64(), 1) * 1e-9
	largest, shares := &parts[0], map[Cause][]Share{}
	for i, cause := range causes {
		parts[i], shares[cause] = partOf(cause, services, noise)
		if left = left.Sub(parts[i].USD); parts[i].USD.Abs().GreaterThan(largest.USD.Abs()) {
			largest = &parts[i]
		}
	}
	largest.USD = largest.USD.Add(left) // what rounding left over
	return parts, shares
}

func partOf(cause Cause, services []*serviceChange, noise float64) (part Part, shares []Share) {
	var usd float64
	var all []*modelChange
	for _, s := range services {
		for _, m := range s.models {
			all, usd = append(all, m), usd+m.by[cause]
		}
	}
	part.Cause = cause
	if math.Abs(usd) <= noise {
		part.Before, part.After = measure(cause, services, all)
		return part, nil
	}
	const places = 9
	part.USD = decimal.NewFromFloat(usd).Round(places)
	way := func(m *modelChange) float64 { return m.by[cause] * math.Copysign(1, usd) }
	slices.SortStableFunc(all, func(a, b *modelChange) int { return cmp.Compare(way(b), way(a)) })
	for i, m := range all {
		if i == 0 || way(m) > noise {
			shares = append(shares, Share{m.of.name, m.name, m.by[cause]})
		}
	}
	part.Service, part.Model = all[0].of.name, all[0].name
	part.Before, part.After = measure(cause, []*serviceChange{all[0].of}, all[:1])
	return part, shares
}

// measure returns a cause's earlier and later value, for some models of some services.
func measure(cause Cause, services []*serviceChange, models []*modelChange) (before, after float64) {
	in := func(period int) float64 {
		var l load
		var runs, calls float64
		for _, m := range models {
			l = l.plus(1, m.loads[period])
		}
		for _, s := range services {
			runs += s.runs[period]
			for _, m := range s.models {
				calls += m.loads[period].calls
			}
		}
		if cause == ModelMix && len(models) != 1 {
			return 0
		}
		return map[Cause]float64{
			Runs: runs, CallsPerRun: ratio(calls, runs), ModelMix: ratio(l.calls, calls), TokensPerCall: ratio(l.input+l.output, l.calls),
			CacheMisses: ratio(l.input-l.read, l.input), Retries: ratio(l.retries, l.usd()), Loops: ratio(l.loops, l.usd()),
		}[cause]
	}
	return in(earlier), in(later)
}

// The periods.
const earlier, later = 0, 1

// serviceChange is a service in both periods.
type serviceChange struct {
	name   string
	runs   [2]float64
	models []*modelChange
}

// modelChange is a service's use of a model on its way from the earlier period to the later.
type modelChange struct {
	of    *serviceChange
	name  string
	runs  [2]float64
	loads [2]load
	// rates are those of the first period with calls.
	rates rates
	now   load
	by    map[Cause]float64
}

func servicesOf(before, after *Spend, prices audit.Pricer) []*serviceChange {
	services, models := map[string]*serviceChange{}, map[[3]string]*modelChange{}
	service := func(name string) *serviceChange {
		if services[name] == nil {
			services[name] = &serviceChange{name: name, runs: [2]float64{float64(before.RunsOf[name]), float64(after.RunsOf[name])}}
		}
		return services[name]
	}
	for period, spend := range []*Spend{before, after} {
		for name := range spend.RunsOf {
			service(name)
		}
		for i := range spend.Uses {
			u := &spend.Uses[i]
			key := [3]string{u.Service, u.Provider, u.Model}
			if models[key] == nil {
				s := service(u.Service)
				models[key] = &modelChange{of: s, name: u.Model, by: map[Cause]float64{}}
				s.models = append(s.models, models[key])
			}
			m := models[key]
			if m.runs[period], m.loads[period] = float64(u.Runs), loadOf(u); m.rates == (rates{}) {
				m.rates = ratesOf(u, spend.From, prices)
			}
		}
	}
	return slices.SortedFunc(maps.Values(services), func(a, b *serviceChange) int { return cmp.Compare(a.name, b.name) })
}

func (m *modelChange) become(cause Cause, next load) {
	m.by[cause] += next.usd() - m.now.usd()
	m.now = next
}

func (s *serviceChange) walk() {
	// A model that more runs use, while the service has no more runs, has taken another's place.
	more := s.runs[later] - s.runs[earlier]
	for _, m := range s.models {
		added, like := min(max(m.runs[later]-m.runs[earlier], min(more, 0)), max(more, 0)), earlier
		if m.runs[earlier] == 0 {
			like = later
		}
		m.now = m.loads[earlier]
		m.become(Runs, m.now.plus(ratio(added, m.runs[like]), m.loads[like]))
	}
	s.moveCalls()
	for _, m := range s.models {
		next, end := m.now, m.loads[later]
		next.input, next.output = end.input, end.output
		next.read, next.written = end.input*ratio(m.now.read, m.now.input), end.input*ratio(m.now.written, m.now.input)
		m.become(TokensPerCall, next.at(m.rates))
		next = m.now
		next.read, next.written = end.read, end.written
		m.become(CacheMisses, next.at(m.rates))
		m.become(Prices, m.now.costing(end.useful))
		next = m.now
		next.retries = end.retries
		m.become(Retries, next)
		m.become(Loops, end)
	}
}

// moveCalls gives each model its later number of calls. Those that one model lost and another
// gained are the model mix, and take their tokens and their share of waste along.
func (s *serviceChange) moveCalls() {
	var lost, gained float64
	missing := func(m *modelChange) float64 { return m.loads[later].calls - m.now.calls }
	for _, m := range s.models {
		lost, gained = lost+max(0, -missing(m)), gained+max(0, missing(m))
	}
	moved := min(lost, gained)
	var leaving load
	for _, m := range s.models {
		like, unmoved := m.now, 1-ratio(moved, gained)
		if like.calls == 0 {
			like = m.loads[later]
		}
		if missing(m) < 0 {
			unmoved = 1 - ratio(moved, lost)
		}
		m.become(CallsPerRun, m.now.plus(ratio(missing(m)*unmoved, like.calls), like))
		if share := ratio(-missing(m), m.now.calls); share > 0 {
			leaving, m.now = leaving.plus(share, m.now), m.now.plus(-share, m.now)
		}
	}
	for _, m := range s.models {
		if share := ratio(missing(m), moved); share > 0 {
			arriving := load{}.plus(share, leaving)
			m.now = m.now.plus(1, arriving) // at its old cost, so that the mix gets only the difference
			m.become(ModelMix, m.now.plus(-1, arriving).plus(1, arriving.at(m.rates)))
		}
	}
}
