package audit_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// waste writes a run's waste in turns, then its passes and findings, as in "retry 2 | failed app:finished | work-redone".
func waste(r *run.Run) string {
	var money, passes, findings []string
	for i, usd := range []decimal.Decimal{r.RetryCostUSD, r.LoopCostUSD, r.Inferred.RepeatedCostUSD} {
		if !usd.IsZero() {
			money = append(money, []string{"retry ", "loop ", "repeated "}[i]+usd.Div(decimal.New(28, -4)).String())
		}
	}
	for _, pass := range r.Passes {
		passes = append(passes, strings.TrimPrefix(string(pass.Layer)+":"+string(pass.Ended), ":"))
	}
	for _, found := range r.Findings {
		findings = append(findings, found.Rule+map[run.Grade]string{run.GradeInferred: "?"}[found.Grade])
	}
	parts := []string{strings.Join(money, " "), strings.Join(passes, " "), strings.Join(findings, " ")}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " | ")
}

type story struct {
	name  string
	build func(root span)
	want  string
}

func checkStories(t *testing.T, stories []story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			root := audittest.Root(100_000)
			s.build(root)
			if got := waste(root.Audit(run.ToolTable{"refund": {Effect: run.Write}})); got != s.want {
				t.Errorf("got %q, want %q", got, s.want)
			}
		})
	}
}

// answers asks the same question once for each answer, one after another.
func answers(root span, texts ...string) (turns []span) {
	for i, text := range texts {
		turns = append(turns, root.Ask("Count", 100*i).Answers(text))
	}
	return turns
}

func TestReasks(t *testing.T) {
	complains := func(complaint string) func(span) {
		return func(root span) {
			c := root.Ask("Count", 0)
			c.Answers("three")
			c.Says("user", complaint).Answers("3")
		}
	}
	checkStories(t, []story{
		{"a parser fails beside the model", func(root span) {
			answers(root, "three", "3")
			root.Child("parse", 11, 12).Fails("JSONDecodeError: Expecting value")
		}, "retry 1 | answer-reasked"},
		{"the agent's span notes the exception", func(root span) {
			turns := answers(root, "three", "3")
			root.Events = []evidence.Event{{Name: "exception", Time: turns[0].End + 5, Attrs: evidence.Attrs{{Key: "exception.type", Value: "ValidationError"}}}}
		}, "retry 1 | answer-reasked"},
		{"a complaint is added", complains("That is not valid JSON."), "retry 1 | answer-reasked"},
		{"a person asks about a validation error", complains("My form shows a validation error."), ""},
		{"a validation error about JSON", func(root span) {
			c := root.Ask("Count", 0)
			c.Answers(`{"count":"three"}`)
			c.Says("user", "1 validation error for Count").Answers(`{"count":3}`)
		}, "retry 1 | answer-reasked"},
		{"a follow-up question", complains("And yesterday?"), ""},
		{"a complaint without the answer, twice", func(root span) {
			root.Ask("Count", 0).Answers("three")
			root.Ask("Count", 100).Says("user", "Invalid JSON: three").Answers("3.")
			root.Ask("Count", 200).Says("user", "Invalid JSON: 3.").Answers("3")
		}, "retry 2 | answer-reasked"},
		{"a user asks about a validation error in another conversation", func(root span) {
			root.Ask("Count", 0).Answers("3")
			root.Ask("What is a validation error?", 100).Answers("A check that failed.")
		}, ""},
		{"the next item after one that did not parse", func(root span) {
			root.Ask("Count A", 0).Answers("three")
			root.Child("parse", 11, 12).Fails("JSONDecodeError")
			root.Ask("Count B", 100).Answers("3")
		}, ""},
		{"a re-ask that the SDK retries is not nested", func(root span) {
			turns := answers(root, "three", "3")
			root.Child("parse", 11, 12).Fails("JSONDecodeError")
			turns[1].Chat(500, 101, 103)
			turns[1].Chat(200, 105, 109)
		}, "retry 1 | answer-reasked"},
		{"cut at the limit", func(root span) {
			answers(root, "There", "There are 3")[0].With("gen_ai.response.finish_reasons", `["length"]`)
		}, "retry 1 | answer-reasked"},
		{"votes of one token", func(root span) {
			for _, turn := range answers(root, "y", "n") {
				turn.Usage(1000, 1).With("gen_ai.response.finish_reasons", `["length"]`)
			}
		}, ""},
		{"no prompts on record", func(root span) {
			root.Turn(0, 10)
			root.Child("parse", 11, 12).Fails("JSONDecodeError")
			root.Turn(20, 30)
		}, "retry 1 | answer-reasked?"},
		{"no prompts on record, and another length", func(root span) {
			root.Turn(0, 10)
			root.Child("parse", 11, 12).Fails("JSONDecodeError")
			root.Model(20, 30).Usage(1001, 100)
		}, ""},
		{"three equal prompts", func(root span) { answers(root, "three", "3.", "3") }, "repeated 2 | answer-reasked?"},
		{"two equal prompts", func(root span) { answers(root, "three", "3") }, ""},
		{"a judge's votes", func(root span) { answers(root, "yes", "no", "yes") }, ""},
		{"a judge's scores", func(root span) { answers(root, `{"score":1}`, `{"score":2}`, `{"score":3}`) }, ""},
		{"scores of the wrong type", func(root span) { answers(root, `{"score":"a"}`, `{"score":"b"}`, `{"score":3}`) }, "repeated 2 | answer-reasked?"},
		{"parallel samples", func(root span) {
			for i := range 5 {
				root.Ask("Count", 4*i).Answers(strconv.Itoa(i))
			}
		}, ""},
		{"three users", func(root span) {
			for i, turn := range answers(root, "1", "2", "3") {
				turn.With("user.id", strconv.Itoa(i))
			}
		}, ""},
	})
}

// lookUp is a whole job of two turns. If it fails, that is at the second.
func lookUp(under span, at int, fails bool) {
	c := under.Ask("Where is ORD-1?", at)
	if c.Calls("get_order", order, "shipped"); fails {
		c.Fails()
	} else {
		c.Answers("Shipped.")
	}
}

func delivery(root span, message string, start, end int) span {
	return root.Child("process", start, end, "messaging.system", "aws_sqs", "messaging.message.id", message)
}

func TestPassesWithinARun(t *testing.T) {
	checkStories(t, []story{
		{"a plain loop, three times", func(root span) {
			lookUp(root, 0, true)
			lookUp(root, 1000, true)
			lookUp(root, 3000, false)
		}, "retry 2 | failed app:failed app:finished | work-redone"},
		{"the code after the agent fails", func(root span) {
			lookUp(root.Child("job", 0, 100).Fails("OSError: disk full"), 0, false)
			lookUp(root.Child("job", 200, 300), 200, false)
		}, "retry 2 | failed app:finished | work-redone"},
		{"two samples of a whole agent", func(root span) {
			lookUp(root.Child("job", 0, 100), 0, false)
			lookUp(root.Child("job", 200, 300), 200, false)
		}, ""},
		{"another user asks the same after a failure", func(root span) {
			lookUp(root.Child("job", 0, 100, "user.id", "anna").Fails("failed"), 0, true)
			lookUp(root.Child("job", 200, 300, "user.id", "ben"), 200, false)
		}, ""},
		{"the time in the system prompt", func(root span) {
			for i := range 2 {
				c := (&audittest.Conversation{Under: root, At: 1000 * i}).Says("system", fmt.Sprintf("It is 12:0%d.", i)).Says("user", "Go")
				if c.Calls("get_order", order, "shipped"); i == 0 {
					c.Fails()
				}
			}
		}, "retry 1 | failed app:finished | work-redone"},
		{"a planner and an executor, with no span around them", func(root span) {
			root.Ask("Plan", 0).Answers("A")
			root.Ask("Do A", 100).Answers("Done")
			root.Ask("Check A", 200).Fails()
			root.Ask("Plan", 1000).Answers("B")
			root.Ask("Do B", 1100).Answers("Done")
		}, "retry 2 | failed app:finished | work-redone"},
		{"one of three parallel jobs starts over", func(root span) {
			lookUp(root, 0, true)
			for i := range 2 {
				c := root.Ask("Another "+strconv.Itoa(i), 1+i)
				c.Calls("get_policy", `{"n":`+strconv.Itoa(i)+`}`, "30 days")
				c.Answers("30 days")
			}
			lookUp(root, 1000, false)
		}, "retry 1 | failed app:finished | work-redone"},
		{"a resume repeats nothing", func(root span) {
			c := root.Child("job", 0, 100).Fails("failed").Ask("Go", 0)
			c.Calls("get_order", order, "shipped")
			resumed := c.Checkpoint(root.Child("job", 1000, 1100), 1000)
			c.Fails()
			resumed.Answers("Shipped.")
		}, ""},
		{"a resume repeats one turn", func(root span) {
			c := root.Child("job", 0, 200).Fails("OSError").Ask("Go", 0)
			c.Calls("get_order", order, "shipped")
			resumed := c.Checkpoint(root.Child("job", 1000, 1200), 1000)
			c.Calls("get_policy", "{}", "30 days")
			c.Fails()
			resumed.Answers("Shipped.")
		}, "retry 1 | failed app:finished | work-redone"},
		{"a message comes again", func(root span) {
			lookUp(delivery(root, "m1", 0, 100), 0, false)
			lookUp(delivery(root, "m1", 200, 300), 200, false)
		}, "retry 2 | finished queue:finished | work-redone"},
		{"baggage puts the message's id on every step", func(root span) {
			job := delivery(root, "m1", 0, 300)
			lookUp(job.Child("sample", 0, 100, "messaging.message.id", "m1"), 0, false)
			lookUp(job.Child("sample", 200, 300, "messaging.message.id", "m1"), 200, false)
		}, ""},
		{"two messages with one prompt", func(root span) {
			lookUp(delivery(root, "m1", 0, 100), 0, false)
			lookUp(delivery(root, "m2", 200, 300), 200, false)
		}, ""},
		{"a message comes again, with no prompts on record", func(root span) {
			first, second := delivery(root, "m1", 0, 100), delivery(root, "m1", 1000, 1100)
			first.Turn(0, 10)
			first.Tool("get_order", order, 20, 30)
			first.Model(40, 50).Fails("Error code: 500")
			second.Turn(1000, 1010)
		}, "retry 1 | failed queue:finished | work-redone"},
		{"the worker dies", func(root span) {
			lost := root.Child("process", 0, 100)
			lookUp(lost, 0, false)
			lost.ID[0] = 1
			lookUp(delivery(root, "m1", 200, 300), 200, false)
		}, "retry 2 | died queue:finished | work-redone"},
		{"a refund in other words", func(root span) {
			for i, reason := range []string{"it came broken", "the item was damaged"} {
				c := root.Ask("Refund ORD-1", 1000*i)
				if c.Calls("refund", `{"id":"ORD-1","reason":"`+reason+`"}`, "ok"); i == 0 {
					c.Fails()
				}
			}
		}, "retry 1 | failed app:finished | work-redone duplicate-write?"},
		{"a loop in a lost pass counts once", func(root span) {
			c := root.Ask("Find it", 0)
			for range 6 {
				c.Calls("search", order, "nothing")
			}
			c.Fails()
			root.Ask("Find it", 1000).Answers("No.")
		}, "retry 6 | failed app:finished | work-redone no-progress-loop"},
	})
}

func TestAQueueThatRetriesOneCallIsItsLayer(t *testing.T) {
	root := audittest.Root(1000)
	delivery(root, "m1", 0, 100).Ask("Go", 0).Fails()
	delivery(root, "m1", 200, 300).Ask("Go", 200).Answers("Done.")
	r := root.Audit(nil)
	if layers := r.Calls[0].Layers; len(layers) != 1 || layers[0].Name != run.QueueLayer || layers[0].Library != run.SQS || waste(r) != "" {
		t.Errorf("got %+v and %q", layers, waste(r))
	}
}

func TestLoops(t *testing.T) {
	rounds := func(n int, round func(c *audittest.Conversation, i string)) func(span) {
		return func(root span) {
			c := root.Ask("Find it", 0)
			for i := range n {
				round(c, strconv.Itoa(i))
			}
			c.Answers("No.")
		}
	}
	search := func(c *audittest.Conversation, _ string) { c.Calls("search", order, "nothing") }
	then := func(tool string, arguments, result func(i string) string) func(*audittest.Conversation, string) {
		return func(c *audittest.Conversation, i string) {
			search(c, i)
			c.Calls(tool, arguments(i), result(i))
		}
	}
	same, varies := func(string) string { return `{"n":0}` }, func(i string) string { return `{"n":` + i + `}` }
	checkStories(t, []story{
		{"five", rounds(5, search), "loop 4 | no-progress-loop"},
		{"four", rounds(4, search), ""},
		{"a cycle of two", rounds(5, then("read", same, same)), "loop 8 | no-progress-loop"},
		{"something new each round", rounds(8, then("read", varies, same)), ""},
		{"another result each round", rounds(8, then("read", same, varies)), ""},
		{"a write each round", rounds(8, then("update_file", same, same)), ""},
		{"long results that differ", rounds(8, func(c *audittest.Conversation, i string) {
			c.Calls("next_page", "{}", `{"rows":[`+strings.Repeat(i+",", 2000)+`0]}`)
		}), ""},
		{"results that differ in their time", rounds(5, func(c *audittest.Conversation, i string) {
			c.Calls("search", order, `{"hits":[],"took_ms":`+i+`}`)
		}), "loop 4 | no-progress-loop"},
		{"tools with no spans", rounds(6, func(c *audittest.Conversation, _ string) { c.Asks("search", order, "nothing") }), "loop 5 | no-progress-loop"},
		{"a question each round", rounds(8, func(c *audittest.Conversation, i string) {
			search(c, i)
			c.Answers("No.")
			c.Says("user", "And now?")
		}), ""},
		{"agents that each look once", func(root span) {
			for i := range 8 {
				root.Ask("Job "+strconv.Itoa(i), 100*i).Calls("get_policy", "{}", "30 days")
			}
		}, ""},
		{"no prompts on record", func(root span) {
			for at := 0; at < 500; at += 100 {
				root.Turn(at, at+10)
				root.Tool("search", order, at+20, at+30).Returns("nothing")
			}
		}, "loop 4 | no-progress-loop"},
		{"code that polls", func(root span) {
			root.Turn(0, 10)
			for at := 100; at < 900; at += 100 {
				root.Tool("job_status", order, at, at+10).Returns("running")
			}
		}, ""},
		{"still running", func(root span) {
			rounds(5, search)(root)
			root.ID[0] = 1
		}, "loop 4 | no-progress-loop"},
	})
}

func TestWritesByNameAndPolls(t *testing.T) {
	twice := func(tool, arguments string) func(span) {
		return func(root span) {
			root.Tool(tool, arguments, 0, 10)
			root.Tool(tool, arguments, 20, 30)
		}
	}
	polls := func(statuses ...int) func(span) {
		return func(root span) {
			tool := root.Tool("wait_export", order, 0, 1000)
			for i, status := range statuses {
				tool.HTTP("GET", orders, status, 200*i+1, 200*i+10)
			}
			if statuses[len(statuses)-1] != 200 {
				tool.Fails("not found")
			}
		}
	}
	checkStories(t, []story{
		{"a name that writes", twice("send_email", mail), "duplicate-write?"},
		{"a name that sets", twice("update_order", order), ""},
		{"a name that reads", twice("refund_policy", order), ""},
		{"a handoff", twice("transfer_to_billing", "{}"), ""},
		{"a calculator", twice("add", `{"a":1,"b":2}`), ""},
		{"a poll that arrives", polls(404, 404, 404, 200), ""},
		{"a poll that never does", polls(404, 404), "permanent-retried"},
	})
}

// Release 1 kept one fingerprint of a whole prompt, and the replies in it.
func TestEvidenceOfRelease1StillShowsRepeats(t *testing.T) {
	root := audittest.Root(100_000)
	lookUp(root, 0, true)
	lookUp(root, 1000, false)
	c := root.Ask("Find it", 2000)
	for range 5 {
		c.Calls("search", order, "nothing")
	}
	records := root.Records()
	for i := range records {
		records[i].Attrs = slices.DeleteFunc(records[i].Attrs, func(attr evidence.Attr) bool {
			return strings.HasPrefix(attr.Key, "retrylens.prompt.") && attr.Key != evidence.PromptHash
		})
	}
	const want = "retry 1 loop 4 | failed app:finished | work-redone no-progress-loop"
	if got := waste(audit.Run(records, audit.Settings{Prices: audittest.Prices{}})); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACutStreamIsALowerBound(t *testing.T) {
	root := audittest.Root(1000)
	root.Model(0, 10).Usage(1000, 40).Fails("CancelledError").Prompt("Go")
	root.Turn(100, 110).Prompt("Go")
	r := root.Audit(nil)
	cut := r.Calls[0].Attempts[0]
	// The 40 tokens that arrived are observed, and the other 60 of a whole answer are the estimate.
	if !cut.Usage.LowerBound || r.Inferred.UnloggedCalls != 1 || r.Inferred.UnloggedCostHighUSD.String() != "0.00048" {
		t.Errorf("got %s", encoded(cut))
	}
}

// Each shape is what one search is slowest on. The time for a span must not grow with the run.
func BenchmarkRepeats(b *testing.B) {
	for _, shape := range []struct {
		name string
		add  func(root span, i int)
	}{
		{"reasks", func(root span, i int) {
			root.Child("try", 100*i, 100*i+20).Fails("JSONDecodeError").Ask("Count", 100*i).Answers("three")
		}},
		{"equal-prompts", func(root span, i int) { root.Ask("Count", 100*i).Answers(strconv.Itoa(i)) }},
		{"passes", func(root span, i int) { lookUp(root.Child("job", 100*i, 100*i+90).Fails("OSError"), 100*i, false) }},
		{"parallel-passes", func(root span, i int) {
			root.Child("job", i%2*100, i%2*100+90).Fails("OSError").Ask("Job "+strconv.Itoa(i/2), i%2*100).Calls("get", order, "ok")
		}},
		{"loop", func(root span, i int) {
			root.Turn(100*i, 100*i+10)
			root.Tool("search", order, 100*i+20, 100*i+30).Returns("nothing")
		}},
		{"duplicates", func(root span, i int) { root.Tool("send_email", `{"to":"u`+strconv.Itoa(i/2)+`"}`, 100*i, 100*i+10) }},
	} {
		for _, size := range []int{2000, 20_000} {
			root := audittest.Root(100 * size)
			for i := range size {
				shape.add(root, i)
			}
			records := root.Records()
			b.Run(shape.name+"/"+strconv.Itoa(len(records))+"-spans", func(b *testing.B) {
				for b.Loop() {
					audit.Run(records, audit.Settings{Prices: audittest.Prices{}})
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/span")
			})
		}
	}
}

func TestOnlyAnAnswerThatDidNotEndIsALowerBound(t *testing.T) {
	for reason, want := range map[string]bool{"": true, "stop": false} {
		root := audittest.Root(1000)
		root.Turn(0, 10).Fails("client disconnected").With("gen_ai.response.finish_reasons", reason)
		if got := root.Audit(nil).Calls[0].Last().Usage.LowerBound; got != want {
			t.Errorf("with the finish reason %q, lower bound is %v", reason, got)
		}
	}
}
