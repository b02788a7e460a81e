package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestWasteIsShownWhereverRetryCostIs(t *testing.T) {
	s, start := siteWith(t), time.Now().Add(-time.Hour).UTC()
	looping := storetest.Looping(1, start, 40)
	failed, redelivered := storetest.Redelivered(2, start, "ticket-7")
	reasked := storetest.Run(4, storetest.Call(storetest.Model, start, 2))
	reasked.Calls[0].Attempts[0].Failure = ""
	reasked.Calls[0].Attempts[0].Refused = &run.Refusal{Cause: run.Unparsed, Library: "LangChain", Error: "Invalid json output"}
	voted := storetest.Run(5, storetest.Call(storetest.Model, start))
	voted.Calls[0].Repeated, voted.Inferred.RepeatedCostUSD = true, decimal.New(7, -3)

	found := func(rule string, severity run.Severity, target string, cents int64) run.Finding {
		return run.Finding{Rule: rule, Severity: severity, Grade: run.GradeObserved, Target: run.Target{Name: target}, WastedUSD: decimal.New(cents, -2)}
	}
	looping.Findings = []run.Finding{found("no-progress-loop", run.Warning, "lookup", 39)}
	redelivered.Findings = []run.Finding{found("duplicate-write", run.Critical, "refund", 0)}
	for i := range 6 {
		reasked.Findings = append(reasked.Findings, found("unknown-write", run.Critical, fmt.Sprint("send-", i), 1))
	}
	storetest.Write(t, s.store, looping, failed, redelivered, reasked, voted)

	t.Run("totals, the list and its CSV agree", func(t *testing.T) {
		s.get("/api/v1/totals", 200, `"retry_cost_usd":"0.03"`, `"loop_cost_usd":"0.39"`, `"repeated_cost_usd":"0.007"`)
		s.get("/runs", 200, "waste $0.42")
		var ids []string
		for cursor := ""; len(ids) == 0 || cursor != ""; {
			page := gjson.Parse(s.get("/api/v1/runs?has=waste&sort=waste&limit=1&cursor="+cursor, 200))
			ids, cursor = append(ids, page.Get("runs.0.id").Str), page.Get("next_cursor").Str
		}
		if !slices.Equal(ids, []string{looping.ID, failed.ID, reasked.ID}) {
			t.Errorf("by waste: %v", ids)
		}
		for name, want := range map[string]string{"loop_cost_usd": "0.39", "waste_usd": "0.42", "inferred_repeated_cost_usd": "0.007"} {
			if sum := s.columnSum("/runs.csv?sort=waste", name); sum != want {
				t.Errorf("%s adds up to %s, want %s", name, sum, want)
			}
		}
	})

	t.Run("the overview leads with a proven duplicate, and keeps the loop", func(t *testing.T) {
		page := s.get("/", 200, "$0.42", "93% of it loop cost", "$0.007 for equal prompts", "3 more critical")
		at := func(rule string) int { return strings.Index(page, "/findings/"+rule) }
		if order := []int{0, at("duplicate-write"), at("unknown-write"), at("no-progress-loop")}; !slices.IsSorted(order) {
			t.Errorf("the findings stand at %v", order)
		}
	})

	t.Run("a loop is one row until it is unfolded", func(t *testing.T) {
		for query, want := range map[string]int{"": 3, "?loop=1": 81, "?call=9": 81, "?loop=7": 3} {
			page := s.get("/runs/"+looping.ID+query, 200, "a loop of 40 rounds", "all of it loop cost")
			if got := strings.Count(page, `id="call-`); got != want {
				t.Errorf("%q: %d calls have a row, want %d", query, got, want)
			}
		}
	})

	t.Run("passes", func(t *testing.T) {
		s.get("/runs/"+failed.ID, 200, "started over", "Pass 1", "All of its work was thrown away.", "The ticket is locked.", "/runs/"+redelivered.ID)
		s.get("/runs/"+redelivered.ID, 200, "A later pass", "Delivered again by Celery.", "/runs/"+failed.ID)
		page := s.get("/tasks/ticket-7", 200, "$0.02 wasted", "50% of the known cost")
		if first, second, _ := strings.Cut(page, "Pass 2"); strings.Contains(first, "written again") || !strings.Contains(second, "written again") {
			t.Error("the second refund alone should be marked")
		}
		s.get("/api/v1/tasks/ticket-7", 200, `"run_id":"`+failed.ID, `"layer":"queue"`, `"more_passes":false`)
	})

	t.Run("a re-ask shows its cause", func(*testing.T) {
		s.get("/runs/"+reasked.ID, 200, "An answer did not parse, and LangChain asked again.", "Invalid json output")
		s.get("/runs/"+reasked.ID+"/calls/1/attempts/1", 200, "Paid for, and refused.")
		s.get("/runs/"+voted.ID, 200, "same prompt", "not counted as waste")
	})

	t.Run("what if", func(t *testing.T) {
		for query, want := range map[string]string{
			"loop_rounds=4": "72 0.36 1", "loop_rounds=4&target=lookup": "72 0.36 1", "loop_rounds=40": "0 0 0", "resume=true": "3 0.02 0",
		} {
			chosen := gjson.Get(s.get("/api/v1/what-if?"+query, 200), "chosen")
			if got := fmt.Sprint(chosen.Get("attempts_saved"), " ", chosen.Get("saved_usd"), " ", chosen.Get("loops_stopped")); got != want {
				t.Errorf("%s: attempts, dollars and loops are %s, want %s", query, got, want)
			}
		}
		s.get("/what-if", 200, "Stop a loop after 4 rounds", "Resume a failed job from a checkpoint")
		s.get("/api/v1/what-if?loop_rounds=3", 400, "4 or more")
	})
}

func TestACostThatIsABoundSaysSoBesideTheFigure(t *testing.T) {
	s, start := siteWith(t), time.Now().Add(-time.Hour).UTC()
	bounded := func(number int, service string, usage run.Usage) *run.Run {
		call := storetest.Call(run.Target{Kind: run.ModelTarget, Name: service + "-model"}, start, 3)
		for i := range call.Attempts {
			call.Attempts[i].Usage = &usage
		}
		r := storetest.Run(number, call)
		r.Service, r.Task = service, service
		r.Findings = []run.Finding{{Rule: "no-backoff", Severity: run.Warning, Grade: run.GradeObserved, Target: call.Target, WastedUSD: call.RetryCostUSD}}
		return r
	}
	uncached, cut := bounded(1, "uncached", run.Usage{CacheUnseen: true}), bounded(2, "cut", run.Usage{LowerBound: true})
	storetest.Write(t, s.store, uncached, cut)

	for r, want := range map[*run.Run][2]string{uncached: {"≤ ", "up to "}, cut: {"≥ ", "≥ "}} {
		sign, wasted := want[0], want[1]+"$0.02"
		s.get("/runs/"+r.ID, 200, sign+"$0.03", sign+"$0.02", sign+"$0.01", "wasted "+wasted)
		s.get("/runs?service="+r.Service, 200, "cost "+sign+"$0.03", "waste "+sign+"$0.02")
		s.get("/tasks/"+r.Task, 200, sign+"$0.03")
		s.get("/findings?service="+r.Service, 200, wasted)
		s.get("/what-if?budget=0&service="+r.Service, 200, sign+"$0.02")
		s.get("/", 200, sign+"$0.02")
	}
	s.get("/", 200, "≈ $0.06", "≈ $0.04", "Of about $0.06")
	s.get("/api/v1/totals", 200, `"cost_at_most_attempts":3`, `"cost_at_least_attempts":3`)
	s.get("/api/v1/totals?has=cost_at_most_attempts", 200, `"runs":1`)
}
