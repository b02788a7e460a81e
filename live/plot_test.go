package live

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// A plot is what an application asks of its agents, what the servers do, and what of it is waste.
// Where a scene tries one fault on every stack, a plot tries a whole habit of work.
type plot struct {
	name string
	// steps follow one another, and the jobs of a step run at once.
	steps    [][]job
	model    scripted.Model
	provider script
	backend  routes

	// must are the findings that are required; "a|b" is either. A plot with none is healthy.
	must []string
	// retried and looped are the answers whose price is retry cost and loop cost, and repeated those that are only inferred to be waste.
	retried, looped, repeated []scripted.Reply
}

// job and request are the Job and the Ask of python/plots/plot.py.
type job struct {
	Steps [][]request `json:"steps"`
	Root  bool        `json:"root,omitempty"`
	Task  string      `json:"task,omitempty"`
	User  string      `json:"user,omitempty"`
	Queue string      `json:"queue,omitempty"`
}

type request struct {
	Instructions string   `json:"instructions"`
	Prompt       string   `json:"prompt,omitempty"`
	Tools        []string `json:"tools,omitempty"`
	Thread       string   `json:"thread,omitempty"`
	Stream       bool     `json:"stream,omitempty"`
	Responses    bool     `json:"responses,omitempty"`
	Verdict      string   `json:"verdict,omitempty"`
	Gated        string   `json:"gated,omitempty"`
	Approves     bool     `json:"approves,omitempty"`
	Tries        int      `json:"tries,omitempty"`
	Optional     bool     `json:"optional,omitempty"`
}

// inTurn makes a step of each.
func inTurn[T any](all ...T) [][]T { return slices.Collect(slices.Chunk(all, 1)) }

// together makes one step of all.
func together[T any](all ...T) [][]T { return [][]T{all} }

// inOrder is a model that gives one reply to each request, whatever it is shown.
func inOrder(replies ...scripted.Reply) scripted.Model {
	var asked atomic.Int64
	return func(scripted.Conversation) scripted.Reply { return replies[min(int(asked.Add(1)), len(replies))-1] }
}

// uses is a reply that calls a tool with arguments given as name, value, name, value.
func uses(tool string, pairs ...string) scripted.Reply {
	arguments := object{}
	for pair := range slices.Chunk(pairs, 2) {
		arguments[pair[0]] = pair[1]
	}
	return scripted.Call(tool, encode(arguments))
}

// billed gives the turns of one conversation their usage.
func billed(replies ...scripted.Reply) []scripted.Reply {
	replies = slices.Clone(replies)
	for turn := range replies {
		replies[turn].Usage = usageAt(turn)
	}
	return replies
}

const orders = 1000

func orderID(n int) string { return fmt.Sprint("A-", 1001+n) }

// warehouse is the backend's data at the start of each plot.
func warehouse() map[string][]scripted.Item {
	data := map[string][]scripted.Item{"exports": {{"id": "X-1", "rows": 40}}}
	for n := range orders {
		data["orders"] = append(data["orders"], scripted.Item{"id": orderID(n), "state": "shipped"})
	}
	for n := range 8 * scripted.PageSize {
		data["invoices"] = append(data["invoices"], scripted.Item{"id": fmt.Sprint("I-", n)})
	}
	data["docs"] = []scripted.Item{{"id": "D-1", "topic": "returns", "text": "Goods may be sent back within 30 days."}}
	return data
}
