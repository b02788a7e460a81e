package crossrun_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

var refunds = run.ToolTable{"refund": {Effect: run.Write, Reference: "id", Compensation: "recharge"}, "notify": {Effect: run.Write}}

// A trait adds something to a run, whose conversation it is given.
type trait func(root audittest.Span, c *audittest.Conversation)

func goes(traits ...trait) func(audittest.Span, int) {
	return func(root audittest.Span, at int) {
		c := root.Ask("Refund ORD-1", at)
		for _, add := range traits {
			add(root, c)
		}
	}
}

func with(attrs ...string) trait {
	return func(root audittest.Span, _ *audittest.Conversation) { root.With(attrs...) }
}

func calls(tool, arguments string, attrs ...string) trait {
	return func(_ audittest.Span, c *audittest.Conversation) { c.Calls(tool, arguments, "ok").With(attrs...) }
}

func later(by time.Duration) trait {
	return func(_ audittest.Span, c *audittest.Conversation) { c.At += int(by.Milliseconds()) }
}

func answers(_ audittest.Span, c *audittest.Conversation)  { c.Answers("Done.") }
func fails(root audittest.Span, _ *audittest.Conversation) { root.Fails("OSError") }
func dies(root audittest.Span, _ *audittest.Conversation)  { root.Parent = evidence.SpanID{9} }
func asksMore(_ audittest.Span, c *audittest.Conversation) { c.Says("user", "And ORD-2") }

var (
	inTask    = with("retrylens.task.id", "t1")
	looks     = calls("get_order", `{"id":"ORD-1"}`)
	refundsIt = calls("refund", `{"id":"ORD-1","amount":20}`)
	notifies  = calls("notify", `{"to":"anna@example.com"}`)
)

// outcomes writes each run's retry cost in turns, its passes, its findings and how often its cases say that a write happened.
func outcomes(runs []*run.Run) string {
	var lines []string
	for _, r := range runs {
		words := []string{strconv.FormatInt(r.RetryCostUSD.Shift(4).IntPart()/28, 10)}
		for _, pass := range r.Passes {
			words = append(words, strings.TrimPrefix(string(pass.Layer)+":"+string(pass.Ended), ":"))
		}
		for _, found := range r.Findings {
			words = append(words, found.Rule+map[run.Grade]string{run.GradeInferred: "?"}[found.Grade])
		}
		for _, c := range r.Cases {
			words = append(words, fmt.Sprint("×", c.AtLeast))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, " | ")
}

func TestPassesAndDuplicatesAcrossRuns(t *testing.T) {
	message := func(id, number string) trait { return with("messaging.message.id", id, "retrylens.delivery", number) }
	link := with(evidence.LinkedTrace, "producer")
	keyed := calls("refund", `{"id":"ORD-1"}`, "retrylens.idempotency_key", "k1")
	type runs = []func(audittest.Span, int)
	for _, c := range []struct {
		name string
		runs runs
		want string
	}{
		{"a task fails twice", runs{goes(inTask, looks, fails), goes(inTask, looks, answers, fails), goes(inTask, answers)},
			"1 failed work-redone | 2 app:failed work-redone | 0 app:finished"},
		{"two users ask the same", runs{goes(looks, fails), goes(looks, answers)}, "0 | 0"},
		{"a task's samples", runs{goes(inTask, looks, answers), goes(inTask, looks, answers)}, "0 | 0"},
		{"samples whose root spans go elsewhere", runs{goes(inTask, answers, dies), goes(inTask, answers, dies)}, "0 | 0"},
		{"a task goes on to something else", runs{goes(inTask, looks, fails), goes(inTask, asksMore, answers)}, "0 | 0"},
		{"a daily job", runs{goes(inTask, looks, fails), goes(inTask, later(24*time.Hour), answers)}, "0 | 0"},
		{"a worker dies", runs{goes(inTask, looks, answers, dies), goes(inTask, answers)}, "2 died work-redone | 0 app:finished"},
		{"a message comes again", runs{goes(message("m", ""), answers), goes(message("m", ""), answers)}, "1 finished work-redone | 0 queue:finished"},
		{"a new job under an old id", runs{goes(message("m", "1"), notifies), goes(message("m", "1"), notifies)}, "0 | 0"},
		{"links to one producer", runs{goes(link, looks, fails), goes(link, answers)}, "1 failed work-redone | 0 app:finished"},
		{"a link to the failed run", runs{goes(looks, fails), goes(with(evidence.LinkedTrace, "0"), answers)}, "1 failed work-redone | 0 app:finished"},

		{"a redelivered job writes again", runs{goes(inTask, notifies, fails), goes(inTask, notifies, answers)},
			"1 failed work-redone | 0 app:finished duplicate-write ×2"},
		{"a job that never finishes is half done", runs{goes(inTask, notifies, fails), goes(inTask, looks, fails)},
			"1 failed left-half-done work-redone | 0 app:failed"},
		{"only the reference ties a dead worker's run", runs{goes(refundsIt, answers, dies), goes(inTask, refundsIt, answers)},
			"2 died work-redone | 0 app:finished duplicate-write ×2"},
		{"one reference three times", runs{goes(refundsIt), goes(refundsIt), goes(refundsIt, refundsIt)},
			"0 | 0 duplicate-write ×2 | 0 duplicate-write duplicate-write ×4"},
		{"a reference that is the only argument", runs{goes(calls("refund", "ORD-1")), goes(calls("refund", "ORD-1"))}, "0 | 0 duplicate-write ×2"},
		{"one reference on another day", runs{goes(refundsIt), goes(later(25*time.Hour), refundsIt)}, "0 | 0"},
		{"one reference and another amount", runs{goes(refundsIt), goes(calls("refund", `{"id":"ORD-1","amount":5}`))}, "0 | 0"},
		{"one reference in other words", runs{goes(calls("refund", `{"id":"ORD-1","why":"it broke"}`)), goes(calls("refund", `{"id":"ORD-1","why":"it is late"}`))},
			"0 | 0 duplicate-write?"},
		{"one idempotency key", runs{goes(keyed), goes(keyed)}, "0 | 0"},
		{"undone in its run", runs{goes(refundsIt, calls("recharge", "{}")), goes(refundsIt)}, "0 | 0"},
		{"undone in a third run", runs{goes(refundsIt), goes(calls("recharge", `{"id":"ORD-1"}`)), goes(refundsIt)}, "0 | 0 | 0"},
		{"no reference and no task", runs{goes(notifies), goes(notifies)}, "0 | 0"},
	} {
		if got := outcomes(amended(refunds, c.runs...)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAResumeInALaterRunWastesWhatItRepeats(t *testing.T) {
	for turnsLost, want := range []string{"0 | 0", "1 failed work-redone | 0 app:finished", "2 failed work-redone | 0 app:finished"} {
		var saved *audittest.Conversation
		first := goes(inTask, notifies, func(root audittest.Span, c *audittest.Conversation) {
			saved = c.Checkpoint(root, 0)
			for range turnsLost {
				looks(root, c)
			}
		}, fails)
		resumes := func(root audittest.Span, at int) {
			saved.Checkpoint(root.With("retrylens.task.id", "t1"), at).Answers("Done.")
		}
		if got := outcomes(amended(refunds, first, resumes)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Every run fails after the same refund, in one task. The time for a run must not grow with the task.
func BenchmarkPassesOfOneTask(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(size)+"-runs", func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				runs := make([]*run.Run, size)
				for i := range runs {
					root := audittest.Root(1000*i + 900)
					goes(inTask, refundsIt, fails)(root, 1000*i)
					runs[i] = root.Audit(refunds)
					runs[i].ID = strconv.Itoa(i)
				}
				b.StartTimer()
				crossrun.Amend(slices.Clone(runs))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/run")
		})
	}
}
