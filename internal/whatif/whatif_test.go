package whatif_test

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/whatif"
)

func recorded(t *testing.T, name string) []*run.Run {
	t.Helper()
	var all []evidence.Record
	if _, err := ingest.ReadFile("../../testdata/recorded/"+name+"/traces.jsonl", func(records []evidence.Record) error {
		all = append(all, records...)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return audit.All(all, audit.Settings{Prices: price.New(nil)})
}

type outcome struct {
	attempts      int64
	usd           string
	time          time.Duration
	lost, refused int64
}

func expect(t *testing.T, rec *whatif.Recording, policy whatif.Policy, want outcome) {
	t.Helper()
	r := rec.Replay(policy)
	if got := (outcome{r.AttemptsSaved, r.SavedUSD.String(), r.TimeSaved, r.CallsLost, r.CallsRefused}); got != want {
		t.Errorf("%+v: got %+v, want %+v", policy, got, want)
	}
}

// The times in the next three tests are nanoseconds from the trace's first span, read from the
// recordings' raw spans, and the prices are OpenAI's for gpt-4o-mini: $0.15 in, $0.075 cached, $0.60 out.

func TestTwentySevenRequestsThatAllFail(t *testing.T) {
	rec := whatif.Record(recorded(t, "go--nested-27"), "")
	const end1, end5, end9, end10, end18, end19, end27 = 3086187, 898915347, 2324177513, 2526113665, 4676849863, 4881197989, 7127579284
	expect(t, rec, whatif.Policy{Layer: "app"}, outcome{24, "0", end9 - end1 + end18 - end10 + end27 - end19, 0, 0})
	expect(t, rec, whatif.Policy{Layer: whatif.Innermost}, outcome{18, "0", end27 - end9, 0, 0})
	expect(t, rec, whatif.Policy{Layer: "model"}, outcome{26, "0", end27 - end1, 0, 0})
	expect(t, rec, whatif.Policy{Budget: new(4)}, outcome{22, "0", end27 - end5, 0, 0})
	expect(t, rec, whatif.Policy{BreakerAfter: 5}, outcome{22, "0", end27 - end5, 0, 0})
	expect(t, rec, whatif.Policy{Layer: whatif.Outermost, Budget: new(1)}, outcome{25, "0", end9 - end1 + end27 - end10, 0, 0})
	expect(t, rec, whatif.Policy{StopOnPermanent: true}, outcome{0, "0", 0, 0, 0})
	if d := rec.Describe(); *d.Budget != (whatif.Advice{Retries: 0, Thin: true}) || d.Rescued != 0 || len(d.Targets[0].Attempts) != 27 {
		t.Errorf("%+v", d)
	}
}

func TestTheNinthRequestIsAnswered(t *testing.T) {
	rec := whatif.Record(recorded(t, "langgraph--nested-9"), "")
	const end1, end3, end4, end5, end6, end7, end8, end9 = 75957476, 5397801368, 6631663046, 7989164021, 11970696788, 13063953555, 14786588896, 17565383710
	const nextTurn = 17848732845 - 17656000000
	// 2,943 in and 41 out; the next turn has 205 in, 2,816 cached and 35 out.
	const answer, bothAnswers = "0.00046605", "0.000729"
	expect(t, rec, whatif.Policy{Layer: "framework"}, outcome{6, answer, end3 - end1 + end6 - end4 + end9 - end7, 1, 0})
	expect(t, rec, whatif.Policy{Layer: whatif.Innermost}, outcome{6, answer, end9 - end3, 1, 0})
	expect(t, rec, whatif.Policy{Budget: new(7)}, outcome{1, answer, end9 - end8, 1, 0})
	expect(t, rec, whatif.Policy{Budget: new(8)}, outcome{0, "0", 0, 0, 0})
	expect(t, rec, whatif.Policy{BreakerAfter: 5}, outcome{5, bothAnswers, end9 - end5 + nextTurn, 1, 1})
	expect(t, rec, whatif.Policy{BreakerAfter: 5, Cooldown: 5 * time.Second}, outcome{4, answer, end9 - end5, 1, 0})
	d := rec.Describe()
	if got := fmt.Sprint(*d.Budget, d.Targets[0].PerCall, d.Targets[0].Attempts); got != "{8 true} {8 true} [{2 1} {1 0} {1 0} {1 0} {1 0} {1 0} {1 0} {1 0} {1 1}]" {
		t.Error(got)
	}
}

func TestOnlyTheOuterLayerShows(t *testing.T) {
	rec := whatif.Record(recorded(t, "langgraph--nested-9-nohttp"), "")
	expect(t, rec, whatif.Policy{Layer: whatif.Outermost}, outcome{0, "0", 0, 0, 0})
	// 1,260 in and 38 out.
	expect(t, rec, whatif.Policy{Budget: new(1)}, outcome{1, "0.0002118", 18126790781 - 10355688573, 1, 0})
	if d := rec.Describe(); d.BlindRuns != 1 {
		t.Errorf("%d blind runs", d.BlindRuns)
	}
}

// lookups makes a run of one tool call from a time, with a request of 10 ms every 100 ms.
func lookups(from int, statuses ...int) *run.Run {
	root := audittest.Root(1_000_000)
	tool := root.Tool("get_order", "{}", from, from+100*len(statuses))
	for i, status := range statuses {
		tool.HTTP("GET", "http://shop.test/orders", status, from+100*i, from+100*i+10)
	}
	if statuses[len(statuses)-1] != 200 {
		tool.Fails("failed")
	}
	return root.Audit(nil)
}

func TestPermanentErrors(t *testing.T) {
	rec := whatif.Record([]*run.Run{lookups(0, 503, 404, 404, 404), lookups(0, 503, 200)}, "")
	expect(t, rec, whatif.Policy{StopOnPermanent: true}, outcome{2, "0", 200 * time.Millisecond, 0, 0})
	expect(t, rec, whatif.Policy{BreakerAfter: 3}, outcome{0, "0", 0, 0, 0})
}

func TestABreakerOutlivesRuns(t *testing.T) {
	runs := []*run.Run{lookups(0, 503, 503), lookups(1000, 503, 503), lookups(2000, 200), lookups(40_000, 503, 200), lookups(80_000, 200), lookups(81_000, 503, 200)}
	// It opens at 1 s, the probe at 40 s fails, and the one at 80 s closes it. A lone request lasts as long as its tool.
	expect(t, whatif.Record(runs, ""), whatif.Policy{BreakerAfter: 3}, outcome{3, "0", 300 * time.Millisecond, 1, 1})
	expect(t, whatif.Record(runs, "another"), whatif.Policy{BreakerAfter: 3}, outcome{0, "0", 0, 0, 0})
	runs[1].Service = "other"
	expect(t, whatif.Record(runs, ""), whatif.Policy{BreakerAfter: 3}, outcome{0, "0", 0, 0, 0})
}

func TestATurnGoesWithTheRepeatThatItAskedFor(t *testing.T) {
	root := audittest.Root(10_000)
	for i := range 3 {
		root.Turn(1000*i, 1000*i+300)
		root.Tool("get_order", "{}", 1000*i+400, 1000*i+410).Fails("HTTP 503")
	}
	root.Turn(3000, 3300)
	expect(t, whatif.Record([]*run.Run{root.Audit(nil)}, "get_order"), whatif.Policy{Budget: new(1)}, outcome{2, "0.0028", 310 * time.Millisecond, 0, 0})
}

func TestTheRecommendedBudgetIsTheLeastThatKeepsItsShare(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "27"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var runs []*run.Run
		for _, failures := range rapid.SliceOfN(rapid.IntRange(1, 8), 1, 45).Draw(t, "failures") {
			statuses := slices.Repeat([]int{503}, failures)
			runs = append(runs, lookups(0, append(statuses, 200)...))
		}
		rec := whatif.Record(runs, "")
		keeps := func(limit int) bool {
			return 100*(int64(len(runs))-rec.Replay(whatif.Policy{Budget: &limit}).CallsLost) >= whatif.KeptPercent*int64(len(runs))
		}
		if advice := rec.Describe().Budget.Retries; !keeps(advice) || keeps(advice-1) {
			t.Errorf("it recommends %d", advice)
		}
	})
}
