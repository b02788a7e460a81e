package live

import (
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

var (
	says        = scripted.Say(finalAnswer)
	goodVerdict = scripted.Say(`{"label":"late delivery","score":4}`)
)

// story is a plot of one job, which has a root span and a task of its own.
func story(name string, r request, replies ...scripted.Reply) plot {
	r.Instructions, r.Prompt = instructions, prompt+" "+name
	return plot{name: name, steps: inTurn(job{Root: true, Task: name, Steps: inTurn(r)}), model: inOrder(replies...)}
}

// stories are the ways in which paid work is done again, each followed by a healthy twin.
func stories(f *framework) []plot {
	all := slices.Concat(loops(), reasks(f), reruns())
	if f.celery {
		all = append(all, redeliveries()...)
	}
	return all
}

func loops() []plot {
	const searches = 12
	search := request{Tools: []string{"search_docs"}}
	same := billed(append(slices.Repeat([]scripted.Reply{uses("search_docs", "topic", "returns")}, searches), says)...)
	loop := story("same-search", search, same...)
	loop.must, loop.looped = []string{"no-progress-loop"}, same[1:searches]

	var varied []scripted.Reply
	for n := range searches {
		varied = append(varied, uses("search_docs", "topic", fmt.Sprint("returns-", n)))
	}
	return []plot{loop, story("other-searches", search, billed(append(varied, says)...)...)}
}

func reasks(f *framework) []plot {
	refused := func(name, how string, good scripted.Reply, bad ...scripted.Reply) plot {
		replies := append(slices.Clone(bad), good)
		for i := range replies {
			replies[i].Usage = usageAt(0)
		}
		p := story(name, request{Verdict: how}, replies...)
		p.must, p.retried = []string{"answer-reasked"}, replies[:len(bad)]
		if f.hidesRefusals && !bad[0].Truncated {
			p.retried, p.repeated = nil, p.retried
		}
		return p
	}
	all := []plot{
		refused("no-json", "native", goodVerdict, scripted.Say("I would call it a late delivery."), scripted.Say("Late delivery, four of five.")),
		refused("off-schema", "native", goodVerdict, scripted.Say(`{"label":"late delivery"}`), scripted.Say(`{"label":"late","score":"high"}`)),
		refused("cut-at-limit", "native", goodVerdict, scripted.Reply{Text: `{"label":"late deliv`, Truncated: true}),
	}
	if f.verdictTool {
		p := refused("off-schema-tool", "tool", scripted.Call("Verdict", goodVerdict.Text),
			scripted.Call("Verdict", `{"label":"late delivery"}`), scripted.Call("Verdict", `{"label":"late","score":"high"}`))
		// The answer is a tool's arguments, so either rule tells the truth.
		p.must = []string{"answer-reasked|bad-arguments-repeated"}
		all = append(all, p)
	}
	return append(all, story("parses-at-once", request{Verdict: "native"}, billed(goodVerdict)...))
}

func reruns() []plot {
	r := request{Tools: []string{"get_order", "search_docs", "list_notes"}, Tries: 2}
	order, docs, notes := uses("get_order", "order_id", "A-1001"), uses("search_docs", "topic", "returns"), uses("list_notes", "order_id", "A-1001")
	// A real model takes another way the second time.
	first, second := billed(order, docs, notes, says), billed(docs, order, notes, says)
	rerun := story("agent-rerun", r, slices.Concat(first, second)...)
	rerun.provider = append(scripted.OK.Times(3), unprocessable)
	rerun.must, rerun.retried = []string{"work-redone"}, first[:3]
	return []plot{rerun, story("agent-runs-once", r, first...)}
}

func redeliveries() []plot {
	queued := func(name, fate string, n int) plot {
		pass := billed(uses("get_order", "order_id", orderID(n)), uses("issue_refund", "order_id", orderID(n)), says)
		p := story(name, request{Tools: []string{"get_order", "issue_refund"}}, slices.Concat(pass, pass)...)
		// Nothing but Celery's own spans ties the deliveries together.
		p.steps[0][0].Root, p.steps[0][0].Task, p.steps[0][0].Queue = false, "", fate
		if fate != "finishes" {
			p.must, p.retried = []string{"work-redone", "duplicate-write"}, pass
		}
		return p
	}
	// One worker takes a job that refunds, and then three jobs that are all alike.
	healthy := queued("jobs-finish", "finishes", 3)
	lookup := job{Queue: "finishes", Steps: inTurn(request{Instructions: instructions, Prompt: prompt, Tools: []string{"get_order"}})}
	healthy.steps[0] = append(healthy.steps[0], lookup, lookup, lookup)
	refunds, looksUp := healthy.model, scripted.Turns(uses("get_order", "order_id", "A-1001"), says)
	healthy.model = func(c scripted.Conversation) scripted.Reply {
		if slices.Contains(c.Offered, "issue_refund") {
			return refunds(c)
		}
		return looksUp(c)
	}
	return []plot{queued("job-raises", "raises", 1), queued("worker-dies", "dies", 2), healthy}
}
