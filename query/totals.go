package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Gaps counts the runs whose figures are less than the whole truth.
type Gaps struct {
	BlindRuns   int64 `json:"blind_runs"`
	SampledRuns int64 `json:"sampled_runs"`
	CutRuns     int64 `json:"cut_runs"`
	// SetAsideRuns could not be audited, and are in no total.
	SetAsideRuns int64 `json:"set_aside_runs"`
}

func (g Gaps) figures(of *run.Summary) run.Figures {
	return run.Figures{Totals: &of.Totals, Blind: g.BlindRuns > 0, Partial: g.SampledRuns+g.CutRuns > 0, Sighted: g.BlindRuns < of.Runs}
}

// Tally is the totals of some runs, with what they do not know.
type Tally struct {
	run.Summary
	Gaps
	LoggedAttempts int64
	TimeLost       time.Duration
	// First and Last are the earliest and the latest start.
	First, Last time.Time
}

// Figures returns the totals with what they may lack.
func (t *Tally) Figures() run.Figures { return t.figures(&t.Summary) }

// Empty reports whether there is nothing to show.
func (t *Tally) Empty() bool { return t.Runs+t.SetAsideRuns == 0 }

func (t *Tally) add(other *Tally) {
	if t.First.IsZero() || other.First.Before(t.First) {
		t.First = other.First
	}
	if other.Last.After(t.Last) {
		t.Last = other.Last
	}
	t.Add(&other.Totals)
	t.Runs += other.Runs
	t.BlindRuns += other.BlindRuns
	t.SampledRuns += other.SampledRuns
	t.CutRuns += other.CutRuns
	t.SetAsideRuns += other.SetAsideRuns
	t.LoggedAttempts += other.LoggedAttempts
	t.TimeLost += other.TimeLost
}

// ServiceTally is one service's part of Totals.
type ServiceTally struct {
	Service string
	Tally
}

// Totals is a Tally, with its parts by service, most retries first.
type Totals struct {
	Tally
	Services []ServiceTally
}

// tallySQL selects of runFacts what tallyFields scans.
var tallySQL = "sum({" + strings.Join(totalColumns, "}), sum({") + `}),
	sum({runs}), sum({blind}), sum({sampled}), sum({cut}), sum({set_aside}), sum({logged_attempts}), sum({time_lost_ns}), min(start), max({last})`

func tallyFields(t *Tally) []any {
	return append(totalFields(&t.Totals), &t.Runs, &t.BlindRuns, &t.SampledRuns, &t.CutRuns, &t.SetAsideRuns,
		&t.LoggedAttempts, (*int64)(&t.TimeLost), &t.First, &t.Last)
}

// Totals adds up the runs that meet f.
func (r *Reader) Totals(ctx context.Context, f RunFilter) (Totals, error) {
	w, err := f.whereByBlock()
	if err != nil {
		return Totals{}, err
	}
	services, err := sumsByBlock(ctx, r, runFacts.unless(f.needsRuns()), f.Range,
		`SELECT {block}, `+tallySQL+`, service FROM {facts}`+w.String()+`GROUP BY block, service`,
		w.args, func(s *ServiceTally) []any { return append(tallyFields(&s.Tally), &s.Service) })
	if err != nil {
		return Totals{}, fmt.Errorf("add up runs: %w", err)
	}
	services = addUp(services, func(s *ServiceTally) string { return s.Service }, func(sum, s *ServiceTally) { sum.add(&s.Tally) })
	slices.SortFunc(services, func(a, b ServiceTally) int {
		return cmp.Or(cmp.Compare(b.Retries, a.Retries), cmp.Compare(a.Service, b.Service))
	})
	totals := Totals{Services: services}
	for i := range services {
		totals.add(&services[i].Tally)
	}
	return totals, nil
}

// BlindServices names the services that have a blind run.
func (t *Totals) BlindServices() []string {
	names := []string{}
	for i := range t.Services {
		if t.Services[i].BlindRuns > 0 {
			names = append(names, t.Services[i].Service)
		}
	}
	return names
}
