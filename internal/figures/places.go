package figures

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/retrylens/retrylens/query"
)

// Senders choose the names of services and environments, so both their number and their length are bounded.
const (
	mostPlaces  = 100
	longestName = 200
)

// others stands for all places that are not named.
var others = query.Place{Service: "(other)", Environment: "(other)"}

// A figure is a gauge over all stored runs, and one over the recent ones.
type figure struct {
	all, recent *prometheus.Desc
	// kind is the value of the label kind, where the figure has it.
	kind []string
	of   func(*query.Tally) float64
}

func newFigure(name, help string, of func(*query.Tally) float64, kind ...string) figure {
	labels := []string{"service", "environment", "kind"}[:2+len(kind)]
	return figure{
		all:    prometheus.NewDesc("retrylens_"+name, help+", over all stored runs.", labels, nil),
		recent: prometheus.NewDesc("retrylens_recent_"+name, help+", over the runs that started in the last hour.", labels, nil),
		kind:   kind, of: of,
	}
}

const (
	callsHelp    = "Calls of models or tools"
	attemptsHelp = "Physical tries at models or tools"
)

var ofRuns = []figure{
	newFigure("runs", "Runs", func(t *query.Tally) float64 { return float64(t.Runs) }),
	newFigure("calls", callsHelp, func(t *query.Tally) float64 { return float64(t.ModelCalls) }, "model"),
	newFigure("calls", callsHelp, func(t *query.Tally) float64 { return float64(t.ToolCalls) }, "tool"),
	newFigure("attempts", attemptsHelp, func(t *query.Tally) float64 { return float64(t.ModelAttempts) }, "model"),
	newFigure("attempts", attemptsHelp, func(t *query.Tally) float64 { return float64(t.ToolAttempts) }, "tool"),
	newFigure("retries", "Attempts after a call's first", func(t *query.Tally) float64 { return float64(t.Retries) }),
	newFigure("cost_usd", "Observed cost in US dollars", func(t *query.Tally) float64 { return t.CostUSD.InexactFloat64() }),
	newFigure("retry_cost_usd", "Cost of retries in US dollars", func(t *query.Tally) float64 { return t.RetryCostUSD.InexactFloat64() }),
	newFigure("waste_usd", "Retry cost plus loop cost in US dollars", func(t *query.Tally) float64 { return t.WasteUSD().InexactFloat64() }),
	newFigure("unpriced_attempts", "Attempts whose model has no price", func(t *query.Tally) float64 { return float64(t.UnpricedAttempts) }),
	newFigure("usage_missing_attempts", "Attempts that may have been billed and reported no usage", func(t *query.Tally) float64 { return float64(t.UsageMissingAttempts) }),
	newFigure("blind_runs", "Runs whose telemetry hides some retries", func(t *query.Tally) float64 { return float64(t.BlindRuns) }),
}

var openCases = prometheus.NewDesc("retrylens_open_cases", "Writes of unknown outcome, and duplicates, that nobody has decided.", []string{"service", "environment"}, nil)

func (c *Collector) readPlaces(ctx context.Context, recently query.Range, into *series) error {
	all, err := c.Reader.TotalsByPlace(ctx, query.Range{})
	if err != nil {
		return err
	}
	recent, err := c.Reader.TotalsByPlace(ctx, recently)
	if err != nil {
		return err
	}
	cases, err := c.Reader.OpenCasesByPlace(ctx)
	if err != nil {
		return err
	}
	named := namedPlaces(all, cases)
	for _, f := range ofRuns {
		for description, tallies := range map[*prometheus.Desc][]query.PlaceTally{f.all: all, f.recent: recent} {
			sums := named.zeros()
			for i := range tallies {
				sums[named.of(tallies[i].Place)] += f.of(&tallies[i].Tally)
			}
			into.addEach(description, sums, f.kind...)
		}
	}
	open := named.zeros()
	for _, place := range cases {
		open[named.of(place.Place)] += float64(place.Open)
	}
	into.addEach(openCases, open)
	return nil
}

func (s *series) addEach(description *prometheus.Desc, values map[query.Place]float64, kind ...string) {
	for place, value := range values {
		s.add(description, value, append([]string{place.Service, place.Environment}, kind...)...)
	}
}

// places are those that have series of their own.
type places map[query.Place]bool

// namedPlaces takes those with most runs, which seldom changes between scrapes. Cases outlive their runs.
func namedPlaces(all []query.PlaceTally, cases []query.PlaceCases) places {
	slices.SortFunc(all, func(a, b query.PlaceTally) int {
		return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Environment, b.Environment))
	})
	named := places{}
	name := func(p query.Place) {
		if len(named) < mostPlaces && fitsLabel(p.Service) && fitsLabel(p.Environment) {
			named[p] = true
		}
	}
	for i := range all {
		name(all[i].Place)
	}
	for _, place := range cases {
		name(place.Place)
	}
	return named
}

func fitsLabel(name string) bool { return len(name) <= longestName && utf8.ValidString(name) }

func (named places) of(p query.Place) query.Place {
	if named[p] {
		return p
	}
	return others
}

// zeros keeps a quiet place's series in being.
func (named places) zeros() map[query.Place]float64 {
	sums := make(map[query.Place]float64, len(named))
	for place := range named {
		sums[place] = 0
	}
	return sums
}
