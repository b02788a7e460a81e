package release

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// FewestRuns is how many runs each side needs. With fewer, a mean's interval cannot be trusted.
const FewestRuns = 30

// Release is one version of a service.
type Release struct {
	Service string `json:"service"`
	Version string `json:"version"`
	// First and Last are the starts of its earliest and latest run.
	First    time.Time       `json:"first_seen"`
	Last     time.Time       `json:"last_seen"`
	Runs     int64           `json:"runs"`
	Retries  int64           `json:"retries"`
	CostUSD  decimal.Decimal `json:"cost_usd"`
	WasteUSD decimal.Decimal `json:"waste_usd"`
	// UnpricedRuns had an attempt with no price or no usage, so the money is a lower bound.
	UnpricedRuns int64 `json:"unpriced_runs"`
	// UncostedWasteRuns are those in which such an attempt was wasted, so that waste is a lower bound too.
	UncostedWasteRuns int64 `json:"uncosted_waste_runs"`
	// Previous is the version of the service that was first seen before this one.
	Previous string `json:"previous,omitempty"`
}

// Order sorts releases by service, the newest first, and links each to the one before. No version string is parsed.
func Order(all []Release) {
	slices.SortFunc(all, func(a, b Release) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), b.First.Compare(a.First), cmp.Compare(a.Version, b.Version))
	})
	for i := 1; i < len(all); i++ {
		if all[i].Service == all[i-1].Service {
			all[i-1].Previous = all[i].Version
		}
	}
}

// Subject is what findings are compared by.
type Subject struct {
	Rule   string `json:"rule"`
	Target string `json:"target"`
}

// Sums add up the runs of one side.
type Sums struct {
	Runs, FailedRuns, UnpricedRuns int64
	UncostedWasteRuns              int64
	// FailedFirst counts the calls whose first attempt failed.
	Calls, FailedFirst   int64
	Cost, Waste, Retries Moments
	// Findings counts the runs that have each.
	Findings map[Subject]int64
}

// Add adds other to s.
func (s *Sums) Add(other *Sums) {
	s.Runs, s.FailedRuns, s.UnpricedRuns = s.Runs+other.Runs, s.FailedRuns+other.FailedRuns, s.UnpricedRuns+other.UnpricedRuns
	s.UncostedWasteRuns += other.UncostedWasteRuns
	s.Calls, s.FailedFirst = s.Calls+other.Calls, s.FailedFirst+other.FailedFirst
	s.Cost.add(other.Cost)
	s.Waste.add(other.Waste)
	s.Retries.add(other.Retries)
	if s.Findings == nil {
		s.Findings = map[Subject]int64{}
	}
	for subject, runs := range other.Findings {
		s.Findings[subject] += runs
	}
}

// Selection is the runs of a version, of a period, or of both.
type Selection struct {
	Version string    `json:"version,omitempty"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
}

// Side is one of the two that are compared.
type Side struct {
	Selection
	Runs              int64   `json:"runs"`
	UnpricedRuns      int64   `json:"unpriced_runs"`
	UncostedWasteRuns int64   `json:"uncosted_waste_runs"`
	CostPerRun        Dollars `json:"cost_per_run_usd"`
	WastePerRun       Dollars `json:"waste_per_run_usd"`
	RetriesPerRun     Rate    `json:"retries_per_run"`
	FailedRuns        Rate    `json:"failed_run_rate"`
	// FirstAttemptFailures is mostly the targets' doing, and no retry policy changes it.
	FirstAttemptFailures Rate `json:"first_attempt_failure_rate"`
}

func (s *Sums) side(of Selection) Side {
	return Side{
		Selection: of, Runs: s.Runs, UnpricedRuns: s.UnpricedRuns, UncostedWasteRuns: s.UncostedWasteRuns,
		CostPerRun: s.Cost.per(s.Runs).rate().dollars(), WastePerRun: s.Waste.per(s.Runs).rate().dollars(),
		RetriesPerRun: s.Retries.per(s.Runs).rate(), FailedRuns: share(s.FailedRuns, s.Runs), FirstAttemptFailures: share(s.FailedFirst, s.Calls),
	}
}

// Verdict says how b's figure stands to a's.
type Verdict string

// The verdicts.
const (
	Lower      Verdict = "lower"
	Higher     Verdict = "higher"
	Unclear    Verdict = "no_clear_change"
	TooFewRuns Verdict = "too_few_runs"
)

// Verdicts has one for each of a side's rates.
type Verdicts struct {
	Cost                 Verdict `json:"cost_per_run"`
	Waste                Verdict `json:"waste_per_run"`
	Retries              Verdict `json:"retries_per_run"`
	FailedRuns           Verdict `json:"failed_run_rate"`
	FirstAttemptFailures Verdict `json:"first_attempt_failure_rate"`
}

// Saving is what a month costs less with b than with a. A negative one is a rise.
type Saving struct {
	RunsPerMonth int64   `json:"runs_per_month"`
	Waste        Dollars `json:"waste_usd"`
	Cost         Dollars `json:"cost_usd"`
}

// Change is a finding's share of the runs on either side.
type Change struct {
	Subject
	RunsA int64 `json:"a_runs"`
	RunsB int64 `json:"b_runs"`
	A     Rate  `json:"a_rate"`
	B     Rate  `json:"b_rate"`
	// Sure is false for a new finding that is so rare that a may merely have missed it.
	Sure bool `json:"sure"`
	// Muted is set where a mute covers all of it.
	Muted bool `json:"muted,omitempty"`
}

// Changes sorts the findings of both sides.
type Changes struct {
	New        []Change `json:"new"`
	Gone       []Change `json:"gone"`
	Persisting []Change `json:"persisting"`
	// Undecided findings are not in b, which has too few runs to show that they are gone.
	Undecided []Change `json:"undecided"`
}

// Comparison sets b against a.
type Comparison struct {
	A          Side     `json:"a"`
	B          Side     `json:"b"`
	TooFewRuns bool     `json:"too_few_runs"`
	Verdicts   Verdicts `json:"verdicts"`
	// Saving is nil with too few runs.
	Saving   *Saving `json:"monthly_saving"`
	Findings Changes `json:"findings"`
}

// Measured is a selection with the sums of its runs.
type Measured struct {
	Selection
	Sums
}

// Compare sets b against a, for a service that has so many runs a month.
func Compare(a, b *Measured, runsPerMonth int64) Comparison {
	c := Comparison{A: a.side(a.Selection), B: b.side(b.Selection), TooFewRuns: min(a.Runs, b.Runs) < FewestRuns, Findings: changes(&a.Sums, &b.Sums)}
	if c.TooFewRuns {
		c.Verdicts = Verdicts{TooFewRuns, TooFewRuns, TooFewRuns, TooFewRuns, TooFewRuns}
		return c
	}
	fall := func(of func(*Sums) Moments) estimate { return of(&a.Sums).per(a.Runs).minus(of(&b.Sums).per(b.Runs)) }
	cost, waste := fall(func(s *Sums) Moments { return s.Cost }), fall(func(s *Sums) Moments { return s.Waste })
	c.Verdicts = Verdicts{
		Cost: ofFall(cost), Waste: ofFall(waste), Retries: ofFall(fall(func(s *Sums) Moments { return s.Retries })),
		FailedRuns: ofShares(c.A.FailedRuns, c.B.FailedRuns), FirstAttemptFailures: ofShares(c.A.FirstAttemptFailures, c.B.FirstAttemptFailures),
	}
	month := float64(runsPerMonth)
	c.Saving = &Saving{runsPerMonth, waste.times(month).dollars(), cost.times(month).dollars()}
	return c
}

func ofFall(fall estimate) Verdict {
	// Sums of equal runs differ by their rounding.
	const noise = 1e-9
	switch r := fall.times(1); {
	case r.Low > noise:
		return Lower
	case r.High < -noise:
		return Higher
	}
	return Unclear
}

func ofShares(a, b Rate) Verdict {
	switch {
	case b.High < a.Low:
		return Lower
	case b.Low > a.High:
		return Higher
	}
	return Unclear
}

// Unmuted returns the changes without the muted ones, and counts those.
func (c Changes) Unmuted() (rest Changes, muted int) {
	without := func(list []Change) []Change {
		kept := slices.DeleteFunc(slices.Clone(list), func(c Change) bool { return c.Muted })
		muted += len(list) - len(kept)
		return kept
	}
	rest = Changes{New: without(c.New), Gone: without(c.Gone), Persisting: without(c.Persisting), Undecided: without(c.Undecided)}
	return rest, muted
}

func changes(a, b *Sums) Changes {
	var both Sums
	both.Add(a)
	both.Add(b)
	all := Changes{New: []Change{}, Gone: []Change{}, Persisting: []Change{}, Undecided: []Change{}}
	for _, subject := range slices.SortedFunc(maps.Keys(both.Findings), func(x, y Subject) int {
		return cmp.Or(cmp.Compare(both.Findings[y], both.Findings[x]), cmp.Compare(x.Rule, y.Rule), cmp.Compare(x.Target, y.Target))
	}) {
		c := Change{Subject: subject, RunsA: a.Findings[subject], RunsB: b.Findings[subject], Sure: true}
		c.A, c.B = share(c.RunsA, a.Runs), share(c.RunsB, b.Runs)
		list := &all.Persisting
		switch {
		case c.RunsA == 0:
			list, c.Sure = &all.New, wouldHaveShown(c.B.Value, a.Runs)
		case c.RunsB == 0 && wouldHaveShown(c.A.Value, b.Runs):
			list = &all.Gone
		case c.RunsB == 0:
			list, c.Sure = &all.Undecided, false
		}
		*list = append(*list, c)
	}
	return all
}
