package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// framed is added to the position of a frame to give a repeat's depth: below any that the trace's shape gives.
const framed = 1 << 20

// A site is the user's code behind a layer. See run.Layer.
type site struct{ code, wraps *run.Code }

// stack is the frames at a unit's start. A tool that only the model's traffic shows has those of its first request.
func (u *unit) stack() dialect.Stack {
	for n, level := u.leaf, 0; n != nil && level < maxWrappers; n, level = n.wrapper, level+1 {
		if n.Hook != "" {
			return dialect.ReadStack(n.record)
		}
	}
	if len(u.exchanges) > 0 {
		return u.exchanges[0].stack()
	}
	return nil
}

func (x *exchange) stack() dialect.Stack {
	if x == nil || x.node.Hook == "" {
		return nil
	}
	return dialect.ReadStack(x.node.record)
}

// caller returns the user's innermost frame in a stack or else, as a framework's thread has none, in the spans above it.
func (u *unit) caller(stack dialect.Stack) *run.Code {
	code := stack.Caller()
	for n, level := u.leaf, 0; code == nil && n != nil && level < maxAncestors; n, level = n.parent, level+1 {
		if n.Hook != "" && n.Role != dialect.Model {
			code = dialect.ReadStack(n.record).Caller()
		}
	}
	return code
}

// code is where the user's own code made a try.
func (t *try) code() *run.Code {
	u := t.unit
	stack := u.stack()
	switch {
	case u.Role != dialect.Tool:
	case len(u.exchanges) > 0:
		stack = cmp.Or(t.exchange, u.exchanges[0]).stack()
	case stack == nil && u.turn != nil:
		stack = u.turn.stack() // Only the model's traffic shows the tool, so the loop that ran it is the nearest.
	}
	return u.caller(stack)
}

// nameLayers overrules the trace's shape wherever stacks show who retried: the innermost invocation that two tries share.
func nameLayers(tries []*try) {
	type identity struct {
		dialect.Retrier
		file, function string
	}
	named, depths := map[*try]identity{}, map[identity]int{}
	for i, next := range tries[1:] {
		last := tries[i]
		if !last.readStacks(next) {
			continue
		}
		// One loop is one layer, though its frame moves, as when it is written as recursion.
		id := identity{Retrier: last.then.by}
		if code := last.then.code; code != nil && id.Layer != run.ModelLayer {
			id.file, id.function = code.File, code.Function
		}
		if depth, known := depths[id]; !known || last.then.depth < depth {
			depths[id] = last.then.depth
		}
		named[last] = id
	}
	for last, id := range named {
		last.then.depth = depths[id]
	}
}

// readStacks names the repeat that led to the next try. It reports false if the stacks do not show it.
func (t *try) readStacks(next *try) bool {
	step, u := &t.then, next.unit
	before, after, depth := t.exchange.stack(), next.exchange.stack(), withinUnit+framed
	if t.unit != u {
		before, after, depth = t.unit.stack(), u.stack(), framed
	}
	if after == nil {
		return false
	}
	at := sharedFrame(t.unit, u, before, after)
	switch {
	case t.exchange != nil && next.exchange != nil && t.exchange.SDKRetry >= 0 && next.exchange.SDKRetry > t.exchange.SDKRetry:
		// The SDK's own count is sure, whatever became of the frames.
		if at = after.Innermost(run.SDKLayer); at < 0 {
			step.by, step.depth, step.code = u.sdk(), depth+len(after), u.caller(after)
			return true
		}
	case t.failure == nil && u.leaf.record.Origin.Language == "nodejs":
		at = -1 // Node's hooks follow invocations only after a failure.
	case at >= 0 && next.exchange != nil && next.exchange.SDKRetry == 0 && after.Retrier(at).Layer == run.SDKLayer:
		at = -1 // The SDK counts from 0 again, so the code that retried is missing from the stack.
	}
	switch {
	case step.by.Layer == run.ModelLayer && u.turn != nil:
		step.code = u.turn.caller(u.turn.stack())
	case at < 0:
		step.code = u.caller(after)
	default:
		step.by, step.site = after.Retrier(at), u.siteOf(after, at)
		// A framework runs a tool's function inside the tool's span.
		if step.wraps == nil && t.unit != u && u.Role == dialect.Tool && step.by.Library != "" {
			step.wraps = next.exchange.stack().Inside(after).Callee()
		}
	}
	if at >= 0 {
		step.depth = depth + at
	}
	return at >= 0
}

// sharedFrame returns -1 for the stacks of two processes, whose numbers do not compare.
func sharedFrame(a, b *unit, before, after dialect.Stack) int {
	if a.leaf.record.Origin.Instance != b.leaf.record.Origin.Instance && a.leaf.Hook != "" && b.leaf.Hook != "" {
		return -1
	}
	return after.Shared(before)
}

func (u *unit) siteOf(stack dialect.Stack, at int) site {
	found := site{code: u.caller(stack[:at+1])}
	if layer := stack.Retrier(at).Layer; stack[at].Library != "" && layer != run.SDKLayer && layer != run.HTTPLayer {
		found.wraps = stack[at:].Callee()
	}
	return found
}

// whoStartedOver names the code that began a job anew with next, where the stacks show it.
func whoStartedOver(first, next *unit, by dialect.Retrier) (dialect.Retrier, *run.Code) {
	// Node's hooks know which invocations go on only from the try that failed.
	last := first.thread.units[len(first.thread.units)-1]
	before, after := slices.Concat(first.stack(), last.stack()), next.stack()
	// Where each pass is a framework's invocation, its caller is on the stack of that.
	if _, was, is := fork(first.leaf, next.leaf); was.Hook == evidence.HookRun && is.Hook == evidence.HookRun {
		before, after = dialect.ReadStack(was.record), dialect.ReadStack(is.record)
	}
	at := sharedFrame(first, next, before, after)
	if at < 0 || by.Layer == run.QueueLayer {
		return by, nil
	}
	return after.Retrier(at), next.caller(after[:at+1])
}
