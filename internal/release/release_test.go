package release

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// measured has runs that cost a cent, and a dollar more of waste where wasteful says so.
func measured(runs int, wasteful func(i int) bool, findings map[Subject]int64) *Measured {
	m := &Measured{Sums: Sums{Findings: findings}}
	for i := range runs {
		waste := map[bool]float64{true: 1}[wasteful(i)]
		m.Add(&Sums{Runs: 1, Calls: 2, Cost: Moments{waste + 0.01, (waste + 0.01) * (waste + 0.01)}, Waste: Moments{waste, waste * waste}})
	}
	return m
}

func never(int) bool { return false }

func TestAFixSavesAtTodaysTraffic(t *testing.T) {
	loop, rare, both, added := Subject{"no-progress-loop", "search"}, Subject{"no-backoff", "crm"}, Subject{"nested-retries", "gpt"}, Subject{"unknown-write", "pay"}
	a := measured(100, func(i int) bool { return i%4 == 0 }, map[Subject]int64{loop: 25, rare: 1, both: 50})
	c := Compare(a, measured(40, never, map[Subject]int64{both: 2, added: 1}), 3000)
	if s := c.Saving; s.Waste.Value.String() != "750" || s.Waste.Low.Round(0).String() != "494" || s.Waste.High.Round(0).String() != "1006" {
		t.Errorf("saving %+v", s)
	}
	if want := (Verdicts{Lower, Lower, Unclear, Unclear, Unclear}); c.Verdicts != want {
		t.Errorf("verdicts %+v", c.Verdicts)
	}
	f := c.Findings
	got := []Subject{f.New[0].Subject, f.Gone[0].Subject, f.Persisting[0].Subject, f.Undecided[0].Subject}
	if diff := cmp.Diff([]Subject{added, loop, both, rare}, got); diff != "" || f.New[0].Sure {
		t.Errorf("%s, new: %+v", diff, f.New)
	}
	if c := Compare(a, measured(FewestRuns-1, never, nil), 3000); !c.TooFewRuns || c.Saving != nil || c.Verdicts.Waste != TooFewRuns {
		t.Errorf("with few runs: %+v", c)
	}
}

func TestEqualVersionsSeldomDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 0))
	sometimes := func(int) bool { return random.IntN(5) == 0 }
	const trials = 400
	differed := 0
	for range trials {
		if Compare(measured(80, sometimes, nil), measured(200, sometimes, nil), 1).Verdicts.Waste != Unclear {
			differed++
		}
	}
	if differed > trials*8/100 {
		t.Errorf("%d of %d pairs differed, where about one in twenty may", differed, trials)
	}
	if c := Compare(measured(30, never, nil), measured(70, never, nil), 1); c.Verdicts.Cost != Unclear {
		t.Errorf("runs that all cost the same: %s", c.Verdicts.Cost)
	}
}

func TestShare(t *testing.T) {

	for hits, want := range map[[2]int64]Rate{{0, 20}: {0, 0, 0.1611}, {81, 263}: {0.3080, 0.2553, 0.3662}} {
		got := share(hits[0], hits[1])
		if max(math.Abs(got.Value-want.Value), math.Abs(got.Low-want.Low), math.Abs(got.High-want.High)) > 1e-4 {
			t.Errorf("%v: %+v", hits, got)
		}
	}
}

func TestOnlyAVersionNotKnownToHaveItRegresses(t *testing.T) {
	for name, test := range map[string]struct {
		before, later []Sighting
		want          State
	}{
		"the old version runs on":    {[]Sighting{{Version: "999", Runs: 50, Affected: 5}}, []Sighting{{Version: "999", Runs: 90, Affected: 9}, {Version: "1", Runs: 29}}, Waiting},
		"enough runs lack it":        {[]Sighting{{Version: "999", Runs: 50, Affected: 5}}, []Sighting{{Version: "999", Runs: 90, Affected: 9}, {Version: "1", Runs: 30}}, Confirmed},
		"every run had it":           {[]Sighting{{Version: "a", Runs: 5, Affected: 5}}, []Sighting{{Version: "b", Runs: 9}}, Waiting},
		"it was deployed before":     {[]Sighting{{Version: "a", Runs: 5, Affected: 5}, {Version: "b", Runs: 3}}, []Sighting{{Version: "b", Runs: 99, Affected: 1}}, Regressed},
		"no versions":                {[]Sighting{{Runs: 5, Affected: 5}}, []Sighting{{Runs: 99, Affected: 1}}, Regressed},
		"versions came with the fix": {[]Sighting{{Runs: 5, Affected: 5}}, []Sighting{{Runs: 2, Affected: 2}, {Version: "a", Runs: 10}}, Confirmed},
	} {
		var f Fix
		if !f.Learn(test.before) || f.Judge(test.later).State != test.want {
			t.Errorf("%s: %+v", name, f.Judge(test.later))
		}
	}
	if new(Fix).Learn([]Sighting{{Version: "a", Runs: 5}}) {
		t.Error("a finding that no run had can be fixed")
	}
}

func TestReleasesAreOrderedByFirstSight(t *testing.T) {
	day := func(n int64) time.Time { return time.Unix(n*86400, 0) }
	all := []Release{{Service: "b", Version: "1", First: day(5)}, {Service: "a", Version: "10.0", First: day(1)}, {Service: "a", Version: "9.0", First: day(2)}}
	Order(all)
	if all[0].Version != "9.0" || all[0].Previous != "10.0" || all[1].Previous != "" || all[2].Service != "b" {
		t.Errorf("%+v", all)
	}
}
