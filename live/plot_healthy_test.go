package live

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// A writer makes up healthy plots that look like repeated work.
type writer struct {
	*rand.Rand
	// name is that of the plot being written.
	name string
	// lastOrder keeps each write of a take apart from the others.
	lastOrder int
}

var habits = []struct {
	name  string
	write func(*writer) plot
}{
	{"samples", (*writer).samples},
	{"votes", (*writer).votes},
	{"same-question", (*writer).sameQuestion},
	{"short-poll", (*writer).shortPoll},
	{"poll-in-tool", (*writer).pollInTool},
	{"pages", (*writer).pages},
	{"conversation", (*writer).conversation},
	{"asked-again-later", (*writer).askedAgainLater},
	{"approval", (*writer).approval},
	{"sub-agents", (*writer).subAgents},
	{"map-reduce", (*writer).mapReduce},
	{"read-write-read", (*writer).readWriteRead},
	{"batch", (*writer).batch},
	{"draft-and-review", (*writer).draftAndReview},
	{"progress-poll", (*writer).progressPoll},
	{"same-read-at-once", (*writer).sameReadAtOnce},
	{"one-sample-fails", (*writer).oneSampleFails},
	{"one-item-fails", (*writer).oneItemFails},
}

// healthy writes each habit so many times. The same seed gives the same plots.
func healthy(seed string, rounds int) (all []plot) {
	hash := fnv.New64()
	hash.Write([]byte(seed))
	w := &writer{Rand: rand.New(rand.NewPCG(hash.Sum64(), 0)), lastOrder: 10}
	for round := range rounds {
		for _, habit := range habits {
			w.name = fmt.Sprint(habit.name, "-", round+1)
			p := habit.write(w)
			p.name = w.name
			all = append(all, p)
		}
	}
	return all
}

func (w *writer) between(least, most int) int { return least + w.IntN(most-least+1) }
func (w *writer) oneIn(n int) bool            { return w.IntN(n) == 0 }

func (w *writer) order() string {
	w.lastOrder++
	return orderID(w.lastOrder)
}

// ask picks a wire. Plots share their opening words, as an application's runs do.
func (w *writer) ask(tools ...string) request {
	wire := w.IntN(3)
	return request{Instructions: instructions, Prompt: prompt, Tools: tools, Stream: wire == 1, Responses: wire == 2}
}

// job has a root span, with or without a task, or none.
func (w *writer) job(steps [][]request) job {
	j := job{Steps: steps, Root: !w.oneIn(4)}
	if j.Root && !w.oneIn(3) {
		j.Task = w.name
	}
	return j
}

// alone is a plot of one agent that makes these calls and then answers.
func (w *writer) alone(r request, calls ...scripted.Reply) plot {
	return plot{steps: inTurn(w.job(inTurn(r))), model: inOrder(append(calls, says)...)}
}

// wordings are n answers, all the same in one plot of three.
func (w *writer) wordings(n int, format string) (replies []scripted.Reply) {
	same := w.oneIn(3)
	for i := range n {
		if same {
			i = 0
		}
		replies = append(replies, scripted.Say(fmt.Sprintf(format, i+1)))
	}
	return replies
}

func (w *writer) samples() plot {
	n := w.between(3, 8)
	all := slices.Repeat([]request{w.ask()}, n)
	return plot{steps: inTurn(w.job(together(all...))), model: inOrder(w.wordings(n, "It will come in %d days.")...)}
}

// votes are a judge's, taken one after another.
func (w *writer) votes() plot {
	n, judge := w.between(2, 5), w.ask()
	judge.Verdict, judge.Stream = "native", false
	all := slices.Repeat([]request{judge}, n)
	model := inOrder(w.wordings(n, `{"label":"helpful","score":%d}`)...)
	return plot{steps: inTurn(w.job(inTurn(all...))), model: model}
}

func (w *writer) sameQuestion() plot {
	r, root := w.ask("search_docs"), !w.oneIn(3)
	var jobs []job
	for user := range w.between(3, 6) {
		jobs = append(jobs, job{Steps: inTurn(r), Root: root, User: fmt.Sprint("user-", user), Task: fmt.Sprint(w.name, "-", user)})
	}
	p := plot{steps: inTurn(jobs...), model: scripted.Turns(uses("search_docs", "topic", "returns"), says)}
	if w.oneIn(2) {
		p.steps = together(jobs...)
	}
	return p
}

func notReady(times int) routes {
	return routes{"GET /exports": scripted.Status(http.StatusNotFound).Times(times)}
}

func (w *writer) shortPoll() plot {
	pending := w.between(1, 4)
	p := w.alone(w.ask("check_export"), slices.Repeat([]scripted.Reply{uses("check_export", "export_id", "X-1")}, pending+1)...)
	p.backend = notReady(pending)
	return p
}

func (w *writer) pollInTool() plot {
	p := w.alone(w.ask("wait_for_export"), uses("wait_for_export", "export_id", "X-1"))
	p.backend = notReady(w.between(2, 9))
	return p
}

func (w *writer) pages() plot {
	var calls []scripted.Reply
	for page := range w.between(3, 8) {
		calls = append(calls, uses("list_invoices", "cursor", strconv.Itoa(page*scripted.PageSize)))
	}
	return w.alone(w.ask("list_invoices"), calls...)
}

// conversation has a user who says the same thing again and again, and an agent that looks each time.
func (w *writer) conversation() plot {
	r, order := w.ask("get_order"), w.order()
	r.Thread = w.name
	var turns []request
	var replies []scripted.Reply
	for range w.between(3, 6) {
		turns, replies = append(turns, r), append(replies, uses("get_order", "order_id", order), says)
		r.Prompt = "Is there any news?"
	}
	return plot{steps: w.inOneJobOrMany(turns...), model: inOrder(replies...)}
}

func (w *writer) inOneJobOrMany(turns ...request) [][]job {
	whole := w.job(inTurn(turns...))
	if w.oneIn(3) {
		return inTurn(whole)
	}
	var jobs []job
	for _, turn := range turns {
		jobs = append(jobs, job{Steps: inTurn(turn), Root: whole.Root, Task: whole.Task})
	}
	return inTurn(jobs...)
}

// askedAgainLater is one user who gets an answer twice in one session, from an agent with no memory.
func (w *writer) askedAgainLater() plot {
	j := job{Steps: inTurn(w.ask("get_order")), Root: true, Task: w.name, User: "user-1"}
	return plot{steps: inTurn(j, j), model: scripted.Turns(uses("get_order", "order_id", w.order()), says)}
}

func (w *writer) approval() plot {
	r, order := w.ask("get_order", "issue_refund"), w.order()
	r.Thread, r.Gated = w.name, "issue_refund"
	approved := r
	approved.Prompt, approved.Approves = "", true
	return plot{
		steps: w.inOneJobOrMany(r, approved),
		model: inOrder(uses("get_order", "order_id", order), uses("issue_refund", "order_id", order), says),
	}
}

// subAgents all begin with the same instructions, and some are started at once.
func (w *writer) subAgents() plot {
	r := w.ask("research")
	r.Responses = false // That wire carries one call a turn.
	var turns []scripted.Reply
	for range w.between(1, 3) {
		var turn scripted.Reply
		for range w.between(1, 3) {
			turn.Calls = append(turn.Calls, uses("research", "order_id", w.order()).Calls...)
		}
		turns = append(turns, turn)
	}
	lead, helper := scripted.Turns(append(turns, says)...), scripted.Turns(uses("get_order", "order_id", "A-1001"), scripted.Say("It has shipped."))
	return plot{steps: inTurn(w.job(inTurn(r))), model: func(c scripted.Conversation) scripted.Reply {
		if slices.Contains(c.Offered, "research") {
			return lead(c)
		}
		return helper(c)
	}}
}

func (w *writer) mapReduce() plot {
	r := w.ask()
	var parts []request
	for part := range w.between(3, 8) {
		r.Prompt = fmt.Sprintf("%s Sum up part %d.", prompt, part)
		parts = append(parts, r)
	}
	steps := together(parts...)
	if w.oneIn(2) {
		steps = inTurn(parts...)
	}
	r.Prompt = prompt + " Join the parts."
	return plot{steps: inTurn(w.job(append(steps, []request{r}))), model: inOrder(w.wordings(len(parts)+1, "Summary %d.")...)}
}

// readWriteRead reads what its writes change, or else what they leave as it is.
func (w *writer) readWriteRead() plot {
	order, reader := w.order(), []string{"list_notes", "get_order"}[w.IntN(2)]
	calls := []scripted.Reply{uses(reader, "order_id", order)}
	for note := range w.between(4, 5) {
		calls = append(calls, uses("add_note", "order_id", order, "text", fmt.Sprint("Step ", note)), calls[0])
	}
	return w.alone(w.ask(reader, "add_note"), calls...)
}

// batch runs one agent over several orders. Each run consults the same page, and refunds its own order.
func (w *writer) batch() plot {
	r := w.ask("search_docs", "issue_refund")
	var all []request
	var replies []scripted.Reply
	for range w.between(3, 6) {
		order := w.order()
		r.Prompt = prompt + " It is " + order + "."
		all, replies = append(all, r), append(replies, uses("search_docs", "topic", "returns"), uses("issue_refund", "order_id", order), says)
	}
	return plot{steps: w.inOneJobOrMany(all...), model: inOrder(replies...)}
}

// draftAndReview has each prompt extend the last, as a complaint about an answer would.
func (w *writer) draftAndReview() plot {
	r := w.ask()
	r.Thread = w.name
	var turns []request
	for _, next := range []string{"Make it shorter.", "Now in French.", "Add a greeting.", ""}[:w.between(3, 4)] {
		turns = append(turns, r)
		r.Prompt = next
	}
	return plot{steps: inTurn(w.job(inTurn(turns...))), model: inOrder(w.wordings(len(turns), "Draft %d.")...)}
}

func (w *writer) progressPoll() plot {
	return w.alone(w.ask("get_progress"), slices.Repeat([]scripted.Reply{uses("get_progress", "export_id", "X-1")}, w.between(5, 9))...)
}

// sameReadAtOnce costs one turn, however often that turn asks for the call.
func (w *writer) sameReadAtOnce() plot {
	r := w.ask("get_order")
	r.Responses = false // That wire carries one call a turn.
	return w.alone(r, scripted.Reply{Calls: slices.Repeat(uses("get_order", "order_id", w.order()).Calls, w.between(5, 7))})
}

var unprocessable = scripted.Fault{Status: http.StatusBadRequest, Message: "The request could not be processed."}

// oneSampleFails goes on with the samples that it got.
func (w *writer) oneSampleFails() plot {
	n, r := w.between(3, 6), w.ask()
	r.Optional, r.Stream = true, false
	return plot{
		steps: inTurn(w.job(together(slices.Repeat([]request{r}, n)...))), model: inOrder(w.wordings(n, "It will come in %d days.")...),
		provider: append(scripted.OK.Times(w.IntN(n)), unprocessable),
	}
}

// oneItemFails gives one order of a batch up after a paid turn. The next begins alike, but is another job.
func (w *writer) oneItemFails() plot {
	n, r := w.between(3, 5), w.ask("search_docs")
	r.Optional, r.Stream = true, false
	var all []request
	for range n {
		r.Prompt = prompt + " It is " + w.order() + "."
		all = append(all, r)
	}
	return plot{
		steps: w.inOneJobOrMany(all...), model: scripted.Turns(uses("search_docs", "topic", "returns"), says),
		provider: append(scripted.OK.Times(2*w.IntN(n-1)+1), unprocessable),
	}
}
