package crossrun_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/run"
)

const (
	stock  = "http://shop.test/stock"
	emails = "http://shop.test/emails"
	mail   = `{"to":"anna@example.com"}`
)

// amended audits one run for each builder, ten seconds apart, and checks across them in reverse order.
func amended(tools run.ToolTable, builders ...func(root audittest.Span, at int)) []*run.Run {
	var runs []*run.Run
	for i, build := range builders {
		root := audittest.Root(10_000*i + 9000)
		root.Start += int64(i) * 10e9
		build(root, 10_000*i)
		runs = append(runs, root.Audit(tools))
		runs[i].ID = fmt.Sprint(i)
	}
	reversed := slices.Clone(runs)
	slices.Reverse(reversed)
	crossrun.Amend(reversed)
	return runs
}

// firedIn lists the runs in which a rule fired.
func firedIn(runs []*run.Run, rule string) string {
	var ids []string
	for _, r := range runs {
		if slices.ContainsFunc(r.Findings, func(f run.Finding) bool { return f.Rule == rule }) {
			ids = append(ids, r.ID)
		}
	}
	return strings.Join(ids, " ")
}

// stockRuns makes a run of each letter: a 503, a success, a 404 or a rejection.
func stockRuns(script string) (builders []func(audittest.Span, int)) {
	for _, letter := range script {
		builders = append(builders, func(root audittest.Span, at int) {
			tool := root.Tool("get_stock", "{}", at, at+100)
			if message, fails := map[rune]string{'f': "HTTP 503", 'n': "HTTP 404", 'r': "circuit breaker is open"}[letter]; fails {
				tool.Fails(message)
			}
		})
	}
	return builders
}

func TestOneTripIsCountedOnceAcrossRuns(t *testing.T) {
	var trips []int64
	for _, r := range amended(nil, stockRuns("frrfrsfr")...) {
		trips = append(trips, r.BreakerTrips)
	}
	if want := []int64{0, 1, 0, 0, 0, 0, 0, 1}; !slices.Equal(trips, want) {
		t.Errorf("trips are %v, want %v", trips, want)
	}
}

func TestMissingBreaker(t *testing.T) {
	for script, want := range map[string]string{"fffffff": "5 6", "fffff": "", "ffffsfff": "", "nnnnnnn": "", "fffffffr": ""} {
		if got := firedIn(amended(nil, stockRuns(script)...), "missing-breaker"); got != want {
			t.Errorf("%s: fired in %q, want %q", script, got, want)
		}
	}
	burst := amended(nil, func(root audittest.Span, _ int) {
		for i := range 10 {
			root.Tool("get_stock", fmt.Sprintf(`{"sku":%d}`, i), i, 100).Fails("HTTP 503")
		}
	})
	if got := firedIn(burst, "missing-breaker"); got != "" {
		t.Error("a parallel burst fired the rule")
	}
}

func TestNoJitter(t *testing.T) {
	fired := func(status int, waits ...int) string {
		var builders []func(audittest.Span, int)
		for _, wait := range waits {
			builders = append(builders, func(root audittest.Span, at int) {
				tool := root.Tool("get_stock", "{}", at, at+5000)
				tool.HTTP("GET", stock, status, at, at+10)
				tool.HTTP("GET", stock, 200, at+10+wait, at+20+wait)
			})
		}
		return firedIn(amended(nil, builders...), "no-jitter")
	}
	if got := fired(503, 1000, 1003, 1001, 1009, 1002, 1004); got != "4 5" {
		t.Errorf("equal waits fired in %q", got)
	}
	if got := fired(503, 1000, 780, 910, 850, 990, 760) + fired(429, 1000, 1000, 1000, 1000, 1000); got != "" {
		t.Errorf("jittered or dictated waits fired in %q", got)
	}
}

func TestAWriteRepeatedInAnotherRunOfItsTask(t *testing.T) {
	send := func(task, key string, status int) func(audittest.Span, int) {
		return func(root audittest.Span, at int) {
			tool := root.With("session.id", task).Tool("send_email", mail, at+200, at+300)
			if status == 0 {
				tool.Fails("timeout")
			}
			tool.HTTP("POST", emails, status, at+201, at+299).With("http.request.header.idempotency-key", key)
		}
	}
	lookUpThenSend := func(root audittest.Span, at int) {
		root.Tool("outbox", "{}", at, at+100).HTTP("GET", emails+"?to=anna", 200, at+1, at+99)
		send("t", "b", 201)(root, at)
	}
	for name, c := range map[string]struct {
		second func(audittest.Span, int)
		want   string
	}{
		"under a new key": {send("t", "b", 201), "blind_retry 1-2 [1] false, blind in 1"},
		"the same key":    {send("t", "a", 201), "same_key 1-1 [1] true, blind in "},
		"after a lookup":  {lookUpThenSend, "read_back 1-2 [1] false, blind in "},
		"another task":    {send("u", "b", 201), "stopped 0-1 [] false, blind in "},
	} {
		runs := amended(run.ToolTable{"send_email": {Deduplicates: true}}, send("t", "a", 0), c.second)
		write := runs[0].Cases[0]
		got := fmt.Sprintf("%s %d-%d %v %v, blind in %s", write.Step, write.AtLeast, write.AtMost, write.RepeatedIn, write.Deduplicated,
			firedIn(runs, "blind-write-retry"))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if reworded := strings.Contains(runs[0].Findings[0].Message, "later run"); reworded != (len(write.RepeatedIn) > 0) {
			t.Errorf("%s: the finding reads %q", name, runs[0].Findings[0].Message)
		}
	}
}
