package demo

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// played is a scene's ledgers beside the audit of its telemetry.
type played struct {
	runs              []*run.Run
	totals            run.Totals
	provider, backend scripted.Ledger
}

// receiver keeps what arrives over OTLP/HTTP.
type receiver struct {
	mu     sync.Mutex
	export otlp.Export
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := errors.Join(err, r.export.DecodeProto(otlp.SignalOf(body), body)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// playAll plays every scene at once and audits what arrives over OTLP. The clock is fake, because
// rules about waits would otherwise depend on how busy the machine is.
func playAll(t *testing.T) (all map[string]*played, trips int64) {
	all = map[string]*played{}
	synctest.Test(t, func(t *testing.T) {
		var received receiver
		collector, toCollector := scripted.NewPipes()
		go func() { _ = http.Serve(collector, &received) }()
		defer collector.Close()
		telemetry, err := newTelemetry(t.Context(), "http://collector.test", "", toCollector)
		if err != nil {
			t.Fatal(err)
		}
		d := &Demo{switchboard: newSwitchboard(scripted.NewPipes()), telemetry: telemetry}

		stages := make([]*stage, len(scenes))
		var playing sync.WaitGroup
		for i, s := range scenes {
			playing.Go(func() { stages[i] = d.play(t.Context(), s) })
		}
		playing.Wait()
		if err := d.Close(); err != nil {
			t.Fatal(err)
		}

		runs := audit.All(received.export.Records, audit.Settings{Tools: ToolTable, Prices: price.New(nil)})
		crossrun.Amend(runs)
		for _, r := range runs {
			trips += r.BreakerTrips
		}
		for i, s := range scenes {
			all[s.name] = collect(t, stages[i], runs)
		}
	})
	return all, trips
}

func collect(t *testing.T, s *stage, runs []*run.Run) *played {
	p := &played{}
	for _, u := range s.setups {
		p.provider, p.backend = append(p.provider, u.provider.Ledger()...), append(p.backend, u.backend.Ledger()...)
		for _, id := range u.traces {
			i := slices.IndexFunc(runs, func(r *run.Run) bool { return r.ID == id.String() })
			if i < 0 {
				t.Fatalf("trace %s of %s was not audited", id, u.Name)
			}
			p.runs = append(p.runs, runs[i])
			p.totals.Add(&runs[i].Totals)
		}
	}
	return p
}

// unseen holds what the provider received or billed and no telemetry can show.
var unseen = map[string]struct{ requests, answers int }{
	"a blind service":                  {requests: 2},
	"a timeout that was billed":        {answers: 2},
	"billed timeouts, through the tap": {answers: 2},
	"a cut stream":                     {answers: 1},
}

func TestScenes(t *testing.T) {
	all, trips := playAll(t)
	shown := map[string]bool{}
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			p, hidden := all[s.name], unseen[s.name]
			var rules []string
			for _, r := range p.runs {
				for _, finding := range r.Findings {
					rules, shown[finding.Rule] = append(rules, finding.Rule), true
				}
				if blind := len(r.Visibility.Blind) > 0; blind != (r.Service == triage.name) {
					t.Errorf("%s is blind: %v", r.Service, r.Visibility.Blind)
				}
			}
			slices.Sort(rules)
			same(t, "rules", s.rules, slices.Compact(rules))
			same(t, "model attempts", len(p.provider)-hidden.requests, int(p.totals.ModelAttempts))
			same(t, "tool attempts", len(p.backend), int(p.totals.ToolAttempts))
			same(t, "attempts without usage", hidden.answers, int(p.totals.UsageMissingAttempts))
			billed := p.provider[hidden.answers:].Billed()
			same(t, "tokens", [2]int64{billed.Input, billed.Output}, [2]int64{p.totals.InputTokens, p.totals.OutputTokens})
		})
	}
	for _, r := range rule.All {
		// Budgets are the user's to set.
		if !shown[r.ID] && r.ID != "budget-exceeded" {
			t.Errorf("no scene shows %s", r.ID)
		}
	}
	t.Run("factors", func(t *testing.T) { checkFactors(t, all) })
	t.Run("cases", func(t *testing.T) { checkCases(t, all) })
	t.Run("waste", func(t *testing.T) { checkWaste(t, all) })
	t.Run("guard", func(t *testing.T) { checkGuard(t, all) })
	// One is gobreaker's, known from log records with no trace. The other is guard's.
	same(t, "trips", 2, trips)
}

func checkFactors(t *testing.T, all map[string]*played) {
	for name, want := range map[string]string{"27 attempts": "27 = 3 × 3 × 3", "243 attempts": "243 = 3 × 3 × 3 × 3 × 3", "a fallback model": "2 = 2"} {
		worst := slices.MaxFunc(all[name].runs[0].Calls, func(a, b run.Call) int { return a.Retries() - b.Retries() })
		same(t, name, want, fmt.Sprintf("%d = %s", len(worst.Attempts), worst.Factors()))
	}
	var layers []run.LayerName
	for _, layer := range all["27 attempts"].runs[0].Calls[0].Layers {
		layers = append(layers, layer.Name)
	}
	same(t, "layers of the 27 attempts", []run.LayerName{run.AppLayer, run.SDKLayer, run.HTTPLayer}, layers)
	same(t, "calls of the 27 attempts", 1, all["27 attempts"].totals.CallCount())
}

func checkCases(t *testing.T, all map[string]*played) {
	for name, want := range map[string]string{
		"three e-mails":                                 "unknown_write blind_retry",
		"an undeclared write":                           "unknown_write blind_retry, undeclared",
		"a task starts over":                            "unknown_write blind_retry, in another run",
		"the same key, deduplicated":                    "unknown_write same_key, deduplicated",
		"the same key, which nobody promised to honour": "unknown_write same_key",
		"read back":                                     "unknown_write read_back",
		"stopped":                                       "unknown_write stopped",
		"a compensation fails":                          "failed_compensation stopped",
	} {
		cases := all[name].runs[0].Cases
		if len(cases) != 1 {
			t.Fatalf("%s: %d cases", name, len(cases))
		}
		c := cases[0]
		got := fmt.Sprint(c.Kind, " ", c.Step)
		for note, applies := range map[string]bool{"undeclared": c.Undeclared, "in another run": len(c.RepeatedIn) > 0, "deduplicated": c.Deduplicated} {
			if applies {
				got += ", " + note
			}
		}
		same(t, name, want, got)
		if commits := all[name].backend.Commits(); c.Kind == run.UnknownWriteCase && (commits < c.AtLeast || commits > c.AtMost) {
			t.Errorf("%s: happened %d times, and the case says %d to %d", name, commits, c.AtLeast, c.AtMost)
		}
	}
}

// checkWaste prices the requests in the provider's ledger that bought nothing, counted from 0.
func checkWaste(t *testing.T, all map[string]*played) {
	prices := price.New(nil)
	billed := func(p *played, requests [2]int) string {
		var usd decimal.Decimal
		for _, e := range p.provider[requests[0]:requests[1]] {
			usage := run.Usage{Input: e.Billed.Input, CacheRead: e.Billed.Cached, Output: e.Billed.Output}
			usd = usd.Add(prices.Price(p.runs[0].Calls[0].Target.Provider, e.Route, e.At, usage).USD)
		}
		return usd.String()
	}
	wasted := map[string]struct{ retried, looped [2]int }{
		"the same search again and again": {looped: [2]int{1, searches}},
		"prose in place of JSON":          {retried: [2]int{0, 2}},
		"the agent is run again":          {retried: [2]int{0, 3}},
		"a job is delivered twice":        {retried: [2]int{0, 3}},
	}
	for _, s := range wasteScenes {
		p, want := all[s.name], wasted[s.name]
		same(t, s.name+": retry cost", billed(p, want.retried), p.totals.RetryCostUSD.String())
		same(t, s.name+": loop cost", billed(p, want.looped), p.totals.LoopCostUSD.String())
		same(t, s.name+": inferred", "0", p.totals.Inferred.RepeatedCostUSD.String())
	}
	for name, want := range map[string]int{"a job is delivered twice": 2, "a job is delivered once": 1} {
		same(t, name+": refunds", want, all[name].backend.Of(issueRefund.Route).Commits())
	}
}

func checkGuard(t *testing.T, all map[string]*played) {
	for name, want := range map[string]int{"naive": 3, "guarded": 1} {
		same(t, name+": e-mails", want, all[name].backend.Of(sendEmail.Route).Commits())
		same(t, name+": tries of the missing order", want, len(all[name].runs[0].Calls[1].Attempts))
	}
	for name, want := range map[string][]run.Outcome{
		"guarded": {run.HandedOff}, "parked and resumed": {run.Parked, run.Succeeded},
		"compensated": {run.Compensated}, "a compensation fails": {run.HandedOff},
	} {
		var got []run.Outcome
		for _, r := range all[name].runs {
			got = append(got, r.Outcome)
		}
		same(t, name, want, got)
	}
	same(t, "reservations of the resumed task", 1, len(all["parked and resumed"].backend.Of(reserveStock.Route)))
	same(t, "released reservations", 1, all["compensated"].backend.Of(releaseStock.Route).Commits())
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
