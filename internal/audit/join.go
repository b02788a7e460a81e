package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// recentCalls bounds how many failed calls are considered for one try.
const recentCalls = 256

// A call is the units that tried to get one thing done.
type call struct {
	*run.Call
	units []*unit
	tries []*try
	// number is the position in the run's calls, from 1.
	number int
}

func (c *call) last() *unit { return c.units[len(c.units)-1] }

// awaitsRetry reports whether u began after the call's last try had failed.
func (c *call) awaitsRetry(u *unit) bool {
	last := c.last()
	return last.failure != nil && follows(u.Start, last.end)
}

// An agent is one sequence of turns: the run's own, or that of a sub-agent within a tool call.
type agent struct {
	// turn is the latest model answer, and before is the one before it.
	turn, before *unit
	failedModels []*call
	// tools holds the calls of each tool and arguments that may yet be retried.
	tools map[[2]string][]*call
	// unanswered holds the tools that have run since the model was last asked.
	unanswered []*unit
	// refused holds, for each tool, the last turn whose arguments were wrong.
	refused  map[string]refusal
	requests map[string]request
	replied  map[string]bool
	// answers holds the last few answers to each prompt.
	answers map[string][]*unit
}

type refusal struct {
	turn          *unit
	argumentsHash string
}

// A request is a tool call as the model wrote it.
type request struct {
	evidence.Mention
	turn *unit
}

// joinCalls walks the units in order and starts a call for each that repeats no failed one.
func (t *trace) joinCalls() {
	agents := map[*call]*agent{}
	t.markHedgedModels()
	t.explainFailures()
	t.findSetbacks()
	t.findDeliveries()
	for _, u := range t.units {
		u.delivery = t.deliveryOf(u)
		var enclosing *call
		if u.within != nil {
			enclosing = u.within.call
		}
		a := agents[enclosing]
		if a == nil {
			a = &agent{tools: map[[2]string][]*call{}, refused: map[string]refusal{}, requests: map[string]request{}, replied: map[string]bool{}}
			agents[enclosing] = a
		}
		if u.Role == dialect.Model {
			t.joinModel(a, u)
		} else {
			t.joinTool(a, u)
		}
	}
}

func (t *trace) addToCall(c *call, u *unit) *call {
	if c == nil {
		c = t.newCall()
	}
	c.units, u.call = append(c.units, u), c
	return c
}

// newCall writes straight into what will be the run's calls, which has room for one a unit.
func (t *trace) newCall() *call {
	if t.written == nil {
		t.written = make([]run.Call, 0, len(t.units))
	}
	c := t.scratch.calls.next()
	t.written, t.calls = append(t.written, run.Call{}), append(t.calls, c)
	c.Call = &t.written[len(t.written)-1]
	return c
}

// markHedgedModels finds model spans that were cancelled when an overlapping twin was answered.
func (t *trace) markHedgedModels() {
	const nearby = 8
	for i, u := range t.units {
		if u.Role != dialect.Model || u.failure == nil || u.failure.Cause != failure.Cancelled && u.failure.Cause != failure.Timeout {
			continue
		}
		u.lostRace = slices.ContainsFunc(t.units[max(0, i-nearby):min(len(t.units), i+nearby)], func(twin *unit) bool {
			return twin.Role == dialect.Model && twin.failure == nil && !differ(twin.Turn.PromptHash, u.Turn.PromptHash) &&
				lostRace(u.Start, u.end, twin.Start, twin.end)
		})
	}
}

func (t *trace) joinModel(a *agent, u *unit) {
	if u.takeIfBlocked() {
		return
	}
	if t.noteBreaker(u) && len(u.exchanges) == 0 {
		t.skip(u, run.BreakerOpen)
		return
	}
	u.readPrompt()
	at := a.retriedModel(u)
	var c *call
	if at >= 0 {
		c = a.failedModels[at]
		c.ByOrder = c.ByOrder || u.Turn.PromptHash == "" || u.Turn.PromptHash != c.last().Turn.PromptHash
		a.failedModels = slices.Delete(a.failedModels, at, at+1)
		c.last().refuseInSDK()
	} else if !u.Turn.Embedding {
		if c = t.reasked(a, u); c == nil {
			t.readReplies(a, u)
		}
	}
	c = t.addToCall(c, u)
	switch {
	case u.failure != nil && !u.lostRace:
		a.failedModels = append(a.failedModels[max(0, len(a.failedModels)-recentCalls):], c)
	case u.failure == nil && !u.Turn.Embedding:
		a.before, a.turn = a.turn, u
		a.noteAnswer(u)
		for _, asked := range u.Turn.Requests {
			a.requests[asked.ID] = request{asked, u}
		}
		delete(a.requests, "")
	}
}

// retriedModel returns the position of the failed call that u tries again, or -1.
func (a *agent) retriedModel(u *unit) int {
	best, bestScore := -1, 0
	for i, c := range a.failedModels {
		last := c.last()
		if !c.awaitsRetry(u) || last.Turn.Embedding != u.Turn.Embedding || differ(last.Agent, u.Agent) {
			continue
		}
		samePrompt := u.Turn.PromptHash != "" && u.Turn.PromptHash == last.Turn.PromptHash
		sameModel := sameModel(u.Target.Name, last.Target.Name)
		// A fallback's prompt can be recorded in another provider's shape, and the tap's
		// fingerprint covers the model's name.
		otherShape := !sameModel && (u.Target.Provider != last.Target.Provider || u.leaf.standIn)
		if !samePrompt && (differ(u.Turn.PromptHash, last.Turn.PromptHash) && !otherShape || a.movedOn(last, u) || a.startsOver(last, u)) {
			continue
		}
		at, _, _ := fork(last.leaf, u.leaf)
		score := 1
		if at != nil {
			score += 2 * (1 + at.depth) // Of parallel branches, the nearest.
		}
		if sameModel {
			score++
		}
		if samePrompt {
			score += 1 << 30
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// movedOn reports whether the agent did something else, beside a failed model try, before next.
func (a *agent) movedOn(failed, next *unit) bool {
	between := func(u *unit) bool {
		return u != nil && u.top.parent == failed.top.parent && follows(u.Start, failed.end) && follows(next.Start, u.end)
	}
	return between(a.turn) && !a.turn.wasRetry() || len(a.unanswered) > 0 && between(a.unanswered[len(a.unanswered)-1])
}

// startsOver reports whether next goes back to the start of the work in whose middle a model try failed.
// Some libraries record no prompt for a failed try.
func (a *agent) startsOver(failed, next *unit) bool {
	if a.turn == nil || a.turn.asked == 0 || a.turn.delivery != failed.delivery || next.prompt.Resumes {
		return false
	}
	return failed.delivery != next.delivery || next.prompt.Opening != "" && next.prompt.Opening == a.turn.prompt.Opening
}

func (u *unit) wasRetry() bool { return u.call.units[0] != u }

func (t *trace) joinTool(a *agent, u *unit) {
	u.turn = a.turn
	if asked, ok := a.requestFor(u); ok {
		u.turn = asked.turn
		if u.Tool.ArgumentsHash == "" {
			u.Tool.Arguments, u.Tool.ArgumentsHash = asked.Arguments, asked.ArgumentsHash
		}
	}
	if t.paused(u) {
		u.reply = nil
		t.skip(u, run.Paused)
		return
	}
	a.unanswered = append(a.unanswered, u)
	key := [2]string{u.Target.Name, u.Tool.ArgumentsHash}
	c := retriedTool(a.tools[key], u)
	corrects := a.corrects(u.turn, u.Target.Name)
	if u.turn != nil && (c == nil || c.last().turn != u.turn) {
		u.turn.asked++
		if corrects || c != nil && askedByModel(c.last(), u) {
			u.turn.askedAgain++
		}
	}
	rejected := t.noteBreaker(u)
	switch {
	case len(u.exchanges) == 0 && rejected:
		t.skip(u, run.BreakerOpen)
		return
	case len(u.exchanges) == 0 && !u.holdsUnits && u.failure != nil &&
		(u.failure.Class == run.ModelError || u.Error.Class == "" && failure.IsBadArguments(u.Target.Name, errorText(u.Error))):
		t.skip(u, run.BadArguments)
		a.refuse(u.turn, u.Target.Name, u.Tool.ArgumentsHash, u.Error.Message)
		return
	case len(u.exchanges) == 0 && !u.holdsUnits && u.Error.Opaque() && t.sendsRequests[u.Target.Name]:
		t.skip(u, run.NotSent)
		return
	case c == nil:
		c = t.addToCall(nil, u)
		c.Correction = corrects && a.refused[u.Target.Name].argumentsHash != u.Tool.ArgumentsHash
		a.tools[key] = append(a.tools[key][max(0, len(a.tools[key])-recentCalls):], c)
	default:
		t.addToCall(c, u)
		c.ByOrder = u.Tool.ArgumentsHash == ""
	}
	if u.failure != nil && u.failure.Class == run.InvalidInput {
		a.refuse(u.turn, u.Target.Name, u.Tool.ArgumentsHash, "")
	}
}

// requestFor finds where the model asked for a tool try: by id, else as the latest turn's only
// call of that tool.
func (a *agent) requestFor(u *unit) (request, bool) {
	if asked, ok := a.requests[u.Tool.CallID]; ok || a.turn == nil {
		return asked, ok
	}
	asked, ok := only(a.turn.Turn.Requests, func(m evidence.Mention) bool { return m.Tool == u.Target.Name })
	return request{asked, a.turn}, ok
}

// only returns the item that matches, if exactly one does.
func only[T any](items []T, matches func(T) bool) (found T, ok bool) {
	at := slices.IndexFunc(items, matches)
	if at < 0 || slices.ContainsFunc(items[at+1:], matches) {
		return found, false
	}
	return items[at], true
}

// retriedTool returns the failed call, among those of the same tool and arguments, that u tries again.
func retriedTool(calls []*call, u *unit) *call {
	var oldest *call
	for _, c := range calls {
		last := c.last()
		if !c.awaitsRetry(u) {
			continue
		}
		if u.Tool.CallID != "" && u.Tool.CallID == last.Tool.CallID {
			return c
		}
		// With no arguments to go by, another id in the same turn or another URL is another call.
		another := differ(u.Tool.CallID, last.Tool.CallID) && u.turn != nil && u.turn == last.turn ||
			differ(u.firstAddress(), last.firstAddress())
		if u.Tool.ArgumentsHash != "" || !another {
			oldest = cmp.Or(oldest, c)
		}
	}
	return oldest
}

func (u *unit) firstAddress() string {
	for _, x := range u.exchanges {
		switch {
		case x.IsLogin():
		case x.tap != nil && !x.Unsafe():
			return x.address() + x.Body // The tap masks the query, but its fingerprint covers it.
		default:
			return x.address()
		}
	}
	return ""
}

// askedByModel reports whether the model, and not some code, repeated a tool call.
func askedByModel(before, after *unit) bool {
	if before.Tool.CallID != "" && before.Tool.CallID == after.Tool.CallID {
		return false
	}
	turn := after.turn
	if turn == nil {
		return differ(before.Tool.CallID, after.Tool.CallID)
	}
	// A turn that is known to have asked for other tools only belongs to a parallel branch.
	askedForIt := len(turn.Turn.Requests) == 0 ||
		slices.ContainsFunc(turn.Turn.Requests, func(m evidence.Mention) bool { return sameTool(m.Tool, after.Target.Name) })
	if !follows(turn.Start, before.end) || !askedForIt {
		return false
	}
	// When a failed agent is started afresh, its new model asks for the first time.
	_, first, second := fork(before.leaf, after.leaf)
	return !first.Error.Failed || first == before.top || !turn.leaf.isBelow(second)
}
