package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

// maxWrappers is far more than any stack of libraries puts around one request.
const maxWrappers = 16

// A unit is one logged try: an innermost operation, with what its wrappers add.
type unit struct {
	// Facts are the leaf's own, unless other records add to them. Error is settled apart, as the leaf's is still needed.
	*dialect.Facts
	Error dialect.Error
	leaf  *node
	// top is the outermost wrapper that holds no other unit.
	top     *node
	end     int64
	spanIDs []string
	// tool joins the tool table's entry with what the span declares.
	tool      run.Tool
	exchanges []*exchange
	tapped    bool
	// final is the exchange that decided the outcome, if any did.
	final *exchange
	// failure is nil for a success.
	failure *failure.Failure
	reply   *run.Reply

	// within is the tool that made this call; holdsUnits is its inverse.
	within     *unit
	holdsUnits bool
	// failedInside marks a tool whose last nested call failed.
	failedInside bool
	lostRace     bool
	// skipped is the position in the run's skipped tries, from 1, of a unit that is no attempt.
	skipped int
	// blocked holds the requests of the unit that a budget or a stop refused, one each.
	blocked []run.Block
	call    *call
	// turn is the model answer that asked for this tool.
	turn *unit
	// asked and askedAgain count, for a model answer, the tool calls in it and the repeats among them.
	asked, askedAgain int

	repetition
}

func (t *trace) buildUnits(tools run.ToolTable) {
	reportsStatus := t.scopesWithStatus()
	for _, n := range t.nodes {
		if n.isOperation() && len(n.inner) == 0 {
			u := t.newUnit(n)
			u.declare(tools)
			u.collectExchanges(reportsStatus)
			u.tapped = slices.ContainsFunc(u.exchanges, func(x *exchange) bool { return x.tap != nil })
			t.units = append(t.units, u)
			if u.Role == dialect.Tool && len(u.exchanges) > 0 {
				t.sendsRequests[u.Target.Name] = true
			}
		}
	}
	for _, u := range t.units {
		outermost := u.leaf
		for range maxWrappers {
			outermost = cmp.Or(outermost.wrapper, outermost)
		}
		if outermost.tool != nil && outermost.tool.unit != nil {
			u.within = outermost.tool.unit
			u.within.holdsUnits = true
		}
		// Google ADK runs tools under the model span, and a tool's exception fails that span too.
		if above := outermost.operation; above != nil && above.Role == dialect.Model && u.Error.Failed {
			if above.unit != nil && above.unit.Turn.Usage != nil {
				above.unit.Error = dialect.Error{}
			}
		}
	}
	for _, u := range t.units {
		u.settleOutcome()
		if u.within != nil {
			u.within.failedInside = u.failure != nil
		}
	}
	t.nameModels()
}

func (t *trace) newUnit(leaf *node) *unit {
	u := t.scratch.units.next()
	u.Facts, u.Error, u.leaf, u.top, u.end, leaf.unit = &leaf.Facts, leaf.Error, leaf, leaf, leaf.end, u
	if leaf.wrapper != nil || len(leaf.messages) > 0 {
		u.Facts = new(leaf.Facts)
	}
	if !leaf.standIn {
		u.spanIDs = []string{leaf.id()}
		readMessages(leaf, &u.Turn)
	}
	isLast, isOnly := true, true
	for inner, level := leaf, 0; inner.wrapper != nil && level < maxWrappers; inner, level = inner.wrapper, level+1 {
		wrapper := inner.wrapper
		isLast = isLast && wrapper.inner[len(wrapper.inner)-1] == inner
		isOnly = isOnly && len(wrapper.inner) == 1
		u.takeRequest(wrapper, isOnly)
		if isLast {
			u.takeAnswer(wrapper)
			wrapper.unit = u
		}
		if isOnly {
			u.top = wrapper
		}
	}
	return u
}

// takeRequest adds what a wrapper says was asked. The outer word wins where it covers this unit
// alone, because a try that never reached the inner library has only that.
func (u *unit) takeRequest(wrapper *node, isOnly bool) {
	prefer := func(own *string, outer string) {
		if outer != "" && (isOnly || *own == "") {
			*own = outer
		}
	}
	if u.Role == dialect.Tool {
		prefer(&u.Target.Name, wrapper.Target.Name)
		prefer(&u.Tool.CallID, wrapper.Tool.CallID)
		prefer(&u.Tool.Arguments, wrapper.Tool.Arguments)
		prefer(&u.Tool.ArgumentsHash, wrapper.Tool.ArgumentsHash)
		u.HTTP.KeyHash = cmp.Or(u.HTTP.KeyHash, wrapper.HTTP.KeyHash)
		u.Tool.Declared = cmp.Or(wrapper.Tool.Declared, u.Tool.Declared)
		return
	}
	if u.Hook == "" {
		prefer(&u.Turn.PromptHash, wrapper.Turn.PromptHash)
	}
	u.Target.Name = cmp.Or(u.Target.Name, wrapper.Target.Name)
	u.Target.Provider = cmp.Or(u.Target.Provider, wrapper.Target.Provider)
	u.Turn.CallID, u.Turn.Fetch = cmp.Or(u.Turn.CallID, wrapper.Turn.CallID), u.Turn.Fetch || wrapper.Turn.Fetch
	u.Agent = cmp.Or(u.Agent, wrapper.Agent)
	if u.Inside.Layer == "" {
		u.Inside = wrapper.Inside
	}
	if len(u.Turn.Replies) == 0 {
		u.Turn.Replies = wrapper.Turn.Replies
	}
}

// takeAnswer adds what a wrapper says of the outcome to the last unit within it.
func (u *unit) takeAnswer(wrapper *node) {
	u.spanIDs = append(u.spanIDs, wrapper.id())
	if u.Role == dialect.Tool {
		u.Tool.Result = cmp.Or(wrapper.Tool.Result, u.Tool.Result)
		if wrapper.Error.Failed && (!u.Error.Failed || u.Error.Message == "") {
			u.Error, u.end = wrapper.Error, max(wrapper.end, u.Start)
		}
		return
	}
	own, outer := &u.Turn, &wrapper.Turn
	own.ResponseID = cmp.Or(own.ResponseID, outer.ResponseID)
	own.ResponseModel = cmp.Or(own.ResponseModel, outer.ResponseModel)
	if len(own.Requests) == 0 {
		own.Requests = outer.Requests
	}
	own.WantsTools = own.WantsTools || outer.WantsTools
	if u.Error.Failed && u.Error.Message == "" {
		u.Error.Message = wrapper.Error.Message
	}
	switch {
	case outer.Usage == nil:
		if own.Usage == nil && !u.Error.Failed {
			u.Error = wrapper.Error // A stream can break after the inner span has ended.
		}
	case own.Usage == nil && !slices.ContainsFunc(wrapper.inner, func(n *node) bool { return n.Turn.Usage != nil }),
		own.Usage != nil && len(wrapper.inner) == 1 && saysMore(outer, own):
		own.Usage, own.CacheCounted = outer.Usage, outer.CacheCounted
	}
}

// saysMore reports whether a's usage is b's, with parts that b's sender leaves out.
func saysMore(a, b *dialect.Turn) bool {
	x, y := a.Usage, b.Usage
	if x.Output != y.Output {
		return x.Input == y.Input && x.Output-x.Reasoning == y.Output && y.Reasoning == 0
	}
	return a.CacheCounted && !b.CacheCounted || x.Input == y.Input && x.CacheWrite1h > y.CacheWrite1h
}

// declare settles what is known of a tool. The owner's table overrules the span.
func (u *unit) declare(tools run.ToolTable) {
	if u.Role != dialect.Tool {
		return
	}
	declared := u.Tool.Declared
	u.tool = tools[u.Target.Name]
	if u.tool.Effect != run.Read && u.tool.Effect != run.Write {
		u.tool.Effect = cmp.Or(declared.Effect, run.Undeclared)
	}
	for name, tool := range tools {
		// Of several writes with one compensation, take the same one every time.
		if tool.Compensation == u.Target.Name && declared.Compensates == "" {
			u.Tool.Declared.Compensates = max(u.Tool.Declared.Compensates, name)
		}
	}
	u.tool.Optional = u.tool.Optional || declared.Optional
}
