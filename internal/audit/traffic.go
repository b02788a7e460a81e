package audit

import (
	"cmp"
	"net/http"
	"slices"
	"sort"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// An errand is a tool call that a model asked for, in an answer that a hook saw.
type errand struct {
	evidence.Mention
	turn *node
	// reply is nil when no later prompt holds the tool's result.
	reply *evidence.Mention
	// until is when the result was sent to the model, or else when the next turn began.
	until    int64
	requests []*node
}

// addTrafficTools makes a tool node of each tool call that no span reports, from the model's answer, the reply
// in a later prompt and the requests between. It reports whether it made any.
func (t *trace) addTrafficTools() (added bool) {
	errands := t.unreportedErrands()
	if len(errands) == 0 {
		return false
	}
	t.giveOutRequests(errands)
	for _, e := range errands {
		if len(e.requests) > 0 || e.reply != nil && !e.neverRan() {
			t.nodes, added = append(t.nodes, e.node()), true
		}
	}
	return added
}

// unreportedErrands returns them by the end of their turn.
func (t *trace) unreportedErrands() (errands []*errand) {
	// All three are ordered by start. A reply and a tool span are filed under their call's id, and under the tool's name.
	var turns []*node
	replying, tools := map[string][]*node{}, map[string][]*node{}
	for _, n := range t.nodes {
		if n.Role == dialect.Tool {
			key := cmp.Or(n.Tool.CallID, bareName(n.Target.Name))
			tools[key] = append(tools[key], n)
			if key != bareName(n.Target.Name) {
				tools[bareName(n.Target.Name)] = append(tools[bareName(n.Target.Name)], n)
			}
		} else if n.Role == dialect.Model && n.Hook != "" && !n.Turn.Embedding {
			turns = append(turns, n)
			for _, reply := range n.Turn.Replies {
				key := cmp.Or(reply.ID, reply.Tool)
				replying[key] = append(replying[key], n)
			}
		}
	}
	for _, turn := range turns {
		if turn.Error.Failed {
			continue
		}
		sameKey := map[string]int{}
		for _, asked := range turn.Turn.Requests {
			e, key := &errand{Mention: asked, turn: turn, until: 1 << 62}, cmp.Or(asked.ID, asked.Tool)
			if next := cmp.Or(firstAfter(replying[key], turn.end), firstAfter(replying[asked.Tool], turn.end)); next != nil {
				e.reply, e.until = replyTo(asked, next.Turn.Replies, sameKey[key]), next.Start
			} else if next := firstAfter(turns, turn.end); next != nil {
				e.until = next.Start
			}
			sameKey[key]++
			// A framework can start a tool while the answer is still streaming.
			reported := cmp.Or(firstAfter(tools[asked.ID], turn.Start), firstAfter(tools[bareName(asked.Tool)], turn.Start))
			if reported == nil || reported.Start > e.until {
				errands = append(errands, e)
			}
		}
	}
	slices.SortStableFunc(errands, func(a, b *errand) int { return cmp.Compare(a.turn.end, b.turn.end) })
	return errands
}

// bareName leaves out the server's name that frameworks put before an MCP tool's.
func bareName(tool string) string {
	if at := strings.LastIndex(tool, "__"); at >= 0 {
		tool = tool[at+2:]
	}
	return tool[strings.LastIndexByte(tool, '.')+1:]
}

func firstAfter(nodes []*node, at int64) *node {
	if i := sort.Search(len(nodes), func(i int) bool { return nodes[i].Start >= at }); i < len(nodes) {
		return nodes[i]
	}
	return nil
}

// replyTo goes by id. Gemini has none, so there the replies of one tool are in the order of its calls.
func replyTo(asked evidence.Mention, replies []evidence.Mention, earlier int) *evidence.Mention {
	for i, reply := range replies {
		if asked.ID != "" && reply.ID == asked.ID || reply.ID == "" && reply.Tool == asked.Tool {
			if earlier--; earlier < 0 {
				return &replies[i]
			}
		}
	}
	return nil
}

// giveOutRequests gives each of a hook's requests that has no tool to an errand that was open when it began.
func (t *trace) giveOutRequests(errands []*errand) {
	for _, n := range t.nodes {
		if n.Role != dialect.Request || n.Hook == "" || n.isModelRequest() || n.HTTP.IsTelemetry() || n.record.Attrs.Get(evidence.Answer) != "" {
			continue
		}
		after := sort.Search(len(errands), func(i int) bool { return errands[i].turn.end > n.Start })
		var best *errand
		var bestFit int64
		for _, e := range errands[max(0, after-recentCalls):after] {
			if n.Start >= e.until || n.tool != e.turn.tool {
				continue
			}
			if fit := e.fit(n); best == nil || fit > bestFit {
				best, bestFit = e, fit
			}
		}
		if best != nil {
			best.requests = append(best.requests, n)
		}
	}
}

// fit goes by what the request repeats of the call, and else takes the calls of a turn to run in their order.
func (e *errand) fit(request *node) int64 {
	asked := node{}
	asked.Target.Name, asked.Tool.Arguments = e.Tool, e.Arguments
	fit := 4 * affinity(&asked, request.HTTP.URL)
	if len(e.requests) == 0 {
		return fit + 1
	}
	if last := e.requests[len(e.requests)-1]; last.mayHaveBeenResent() && last.HTTP.Body == request.HTTP.Body && follows(request.Start, last.end) {
		fit += 100
	}
	return fit
}

// neverRan reports whether the reply only refused the call, or the call was a way to answer or to hand over.
func (e *errand) neverRan() bool {
	return e.Malformed || failure.IsBadArguments(e.Tool, e.reply.Reply) || failure.OutputRefusal(e.Tool, e.reply.Reply, false) != nil ||
		strings.HasPrefix(e.Tool, "transfer_to_")
}

func (e *errand) node() *node {
	asker := e.turn.record
	// It is cited under the id of the answer that asked for it.
	n := &node{record: &evidence.Record{Kind: evidence.Span, Trace: asker.Trace, ID: asker.ID, Parent: asker.Parent, Origin: asker.Origin}}
	n.parent = e.turn.parent
	for up := e.turn; up != nil; up = up.wrapper {
		n.parent = up.parent
	}
	n.Role, n.Target = dialect.Tool, run.Target{Kind: run.ToolTarget, Name: e.Tool}
	n.Tool = dialect.ToolUse{CallID: e.ID, Arguments: e.Arguments, ArgumentsHash: e.ArgumentsHash}
	n.Start, n.end = e.turn.end, e.until
	if e.reply != nil {
		n.Tool.Result, n.Error.Failed = e.reply.Reply, e.reply.IsError
	}
	if len(e.requests) > 0 {
		n.Start, n.end = e.requests[0].Start, 0
		for _, request := range e.requests {
			request.parent, n.end = n, max(n.end, request.end)
		}
		// An exception reaches the model as any text at all, so a tool whose requests all failed has failed.
		n.Error.Failed = n.Error.Failed || !slices.ContainsFunc(e.requests, func(request *node) bool {
			return !request.mayHaveBeenResent() || request.HTTP.Status == http.StatusNotFound
		})
	}
	if n.Error.Failed {
		n.Error.Message = n.Tool.Result
	}
	return n
}
