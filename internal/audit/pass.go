package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// history is what the search for re-asks and passes knows of a trace.
type history struct {
	// setbacks are ordered by time.
	setbacks   []setback
	deliveries map[*node]*delivery
	passes     []*pass
	// givenUp holds, by the span that held it, a pass and the one that started it over.
	givenUp map[evidence.SpanID][2]*pass
	// children is made when first needed. It also has the children of spans that never arrived.
	children map[evidence.SpanID][]*node
}

// A pass is one go at a job while the audit works on it.
type pass struct {
	run.Pass
	first *unit
	// scope is the span that holds the pass and no other, if there is one.
	scope  *node
	number int
}

// An ending is how the work that began with a turn was given up.
type ending struct {
	how  run.PassEnd
	text string
	// scope is the span that held the work. It may never have arrived, and is zero if there was none.
	scope evidence.SpanID
	// steps are the units of the work, where only their order shows them to belong together.
	steps []*unit
}

// findRestart checks whether the turn at a position of the units starts over from an earlier one.
func (t *trace) findRestart(w *weaver, position int) {
	next := t.units[position]
	candidates := w.starts[point{next.within, next.startingPoint()}]
	if d := next.delivery; d != nil && next.prompt.Hash == "" {
		// With no prompts on record, a resume shows by its longer prompt.
		if first := w.delivered[d.Message]; first != nil && first.delivery != d && first.inputTokens() == next.inputTokens() {
			candidates = []*unit{first}
		}
	}
	for _, first := range slices.Backward(candidates) {
		if first.redone || first.prompt.Resumes && first.thread != next.thread {
			continue
		}
		if end, ok := t.endingOf(first, position); ok && sameAsker(first, next) {
			t.startOver(first, next, end)
			return
		}
	}
}

// endingOf returns the sign, if there is one, that the work which began with first was given up before the unit at a position.
func (t *trace) endingOf(first *unit, position int) (ending, bool) {
	next := t.units[position]
	last := first.thread.units[len(first.thread.units)-1]
	if was := first.delivery; next.delivery.repeats(was) {
		end := ending{how: run.PassFailed, text: was.Error, scope: was.node.record.ID}
		if end.text = cmp.Or(end.text, last.errorAtEnd()); end.text == "" {
			end.how = run.PassFinished
		}
		return end, true
	}
	if !follows(next.Start, last.end) {
		return ending{}, false
	}
	if s, ok := failedAround(last, next.Start); ok && first.leaf.isBelow(s.scope) {
		return ending{how: run.PassFailed, text: s.text, scope: s.scope.record.ID}, true
	}
	if lost := first.leaf.missingAncestor(); next.delivery != nil && first.delivery == nil && !lost.IsZero() && lost != next.leaf.missingAncestor() {
		return ending{how: run.PassDied, scope: lost}, true
	}
	if text, ok := t.endedBadly(last, next); ok {
		return ending{how: run.PassFailed, text: text}, true
	}
	// A job of several steps with no span around them: the last step failed.
	if text, ok := t.endedBadly(t.units[position-1], next); ok {
		steps := t.stepsFrom(first, position)
		return ending{how: run.PassFailed, text: text, steps: steps}, steps != nil
	}
	return ending{}, false
}

// endedBadly reports whether a unit failed, or the code after it did, before next began.
func (t *trace) endedBadly(u, next *unit) (text string, ok bool) {
	if u.failure != nil && !u.lostRace {
		return errorText(u.Error), true
	}
	if s, ok := failedAround(u, next.Start); ok {
		return s.text, true
	}
	s, ok := t.failedAfter(u, next)
	return s.text, ok
}

// errorAtEnd is the failure, if any, of a unit that nothing followed, or of a span around it.
func (u *unit) errorAtEnd() string {
	const never = 1 << 62
	if s, ok := failedAround(u, never); ok {
		return cmp.Or(s.text, "failed")
	} else if u.failure != nil && !u.lostRace {
		return cmp.Or(errorText(u.Error), u.failure.Cause, "failed")
	}
	return ""
}

// stepsFrom returns the units from first up to a position, if they ran one after another.
func (t *trace) stepsFrom(first *unit, position int) (steps []*unit) {
	later := t.units[position]
	for _, u := range slices.Backward(t.units[max(0, position-recentCalls):position]) {
		if u.within != first.within {
			continue
		} else if u.redone || u.isTurn() && !follows(later.Start, u.end) {
			return nil
		} else if steps = append(steps, u); u == first {
			return steps
		}
		later = u
	}
	return nil
}

// missingAncestor returns the id of the span above n that is not in the evidence, or zero.
func (n *node) missingAncestor() evidence.SpanID {
	for level := 0; n.parent != nil; level++ {
		if n = n.parent; level == maxAncestors {
			return evidence.SpanID{}
		}
	}
	return n.record.Parent
}

// startOver ends the pass that holds first, whose work from there on is lost, and begins another with next.
func (t *trace) startOver(first, next *unit, end ending) {
	lost := slices.Clone(first.thread.units[len(first.thread.units)-unitsFrom(first):])
	// Parallel branches of one failed span start over one by one, and are one pass.
	if joint := t.givenUp[end.scope]; joint[0] != nil {
		joint[0].lose(lost)
		next.thread.pass = joint[1]
		return
	}
	lost = slices.Concat(lost, end.steps, t.unitsAfter(first, end.scope))
	if !slices.ContainsFunc(lost, func(u *unit) bool { return u.isTurn() && u.failure == nil }) {
		return // Nothing was paid for.
	}
	ended := first.thread.pass
	if ended == nil {
		ended = t.newPass(first.thread.units[0])
	}
	ended.Ended, ended.Error, ended.Redone = end.how, failure.WithoutStack(end.text), true
	ended.lose(lost)
	for _, u := range first.thread.units {
		u.pass = cmp.Or(u.pass, ended)
	}

	begun := t.newPass(next)
	begun.Job, next.thread.pass = ended.Job, begun
	at, before, after := fork(first.leaf, next.leaf)
	if after != next.top && after != next.leaf && at != nil {
		begun.scope = after
	}
	by := dialect.Retrier{Layer: run.AppLayer}
	switch d := next.delivery; {
	case end.how == run.PassDied, d.repeats(first.delivery):
		by, begun.scope = dialect.Retrier{Layer: run.QueueLayer, Library: d.Queue}, d.node
	case before.Step != "" && before.Step == after.Step:
		by = dialect.Retrier{Layer: run.FrameworkLayer, Library: run.LangGraph}
	case after.TryOf.Layer != "":
		by = after.TryOf
	case at != nil && at.Inside.Layer == run.FrameworkLayer:
		by = at.Inside
	}
	if t.isHooked {
		by, begun.Code = whoStartedOver(first, next, by)
	}
	begun.Layer, begun.Library = by.Layer, by.Library
	if !end.scope.IsZero() {
		if t.givenUp == nil {
			t.givenUp = map[evidence.SpanID][2]*pass{}
		}
		t.givenUp[end.scope] = [2]*pass{ended, begun}
	}
}

// unitsFrom counts the units of a thread from one of them on.
func unitsFrom(first *unit) (count int) {
	for _, u := range slices.Backward(first.thread.units) {
		if count++; u == first {
			break
		}
	}
	return count
}

func (t *trace) newPass(first *unit) *pass {
	p := &pass{Pass: run.Pass{Job: first.opening()}, first: first}
	t.passes = append(t.passes, p)
	return p
}

func (p *pass) lose(units []*unit) {
	for _, u := range units {
		if !u.redone {
			u.pass, u.redone = p, true
		}
	}
}

// unitsAfter returns the units beneath a span that can have built on the answer to first. Work that was
// under way beside it may have been saved, and a job that the span queued is another.
func (t *trace) unitsAfter(first *unit, scope evidence.SpanID) (found []*unit) {
	if scope.IsZero() {
		return nil
	}
	if t.children == nil {
		t.children = map[evidence.SpanID][]*node{}
		for _, n := range t.nodes {
			parent := n.record.Parent
			if n.parent != nil {
				parent = n.parent.record.ID
			}
			t.children[parent] = append(t.children[parent], n)
		}
	}
	seen := map[*node]bool{}
	for open := slices.Clone(t.children[scope]); len(open) > 0; {
		n := open[len(open)-1]
		if open = open[:len(open)-1]; t.deliveries[n] != nil || seen[n] {
			continue
		}
		seen[n] = true
		u := n.unit
		if u == nil || u.leaf != n {
			open = append(open, t.children[n.record.ID]...)
			continue
		}
		began := u
		if u.thread != nil && len(u.thread.units) > 0 {
			began = u.thread.units[0]
		}
		if follows(began.Start, first.end) {
			found = append(found, u)
		}
		if u.Role == dialect.Model {
			open = append(open, t.children[n.record.ID]...) // Some frameworks run tools under the model's span.
		}
	}
	return found
}

// closePasses gives the passes that nothing started over their units and their end.
func (t *trace) closePasses() {
	if len(t.passes) == 0 {
		return
	}
	for _, p := range slices.Backward(t.passes) {
		if p.scope != nil && !p.Redone {
			for _, u := range t.unitsAfter(p.first, p.scope.record.ID) {
				u.pass = cmp.Or(u.pass, p)
			}
		}
	}
	lasts := map[*pass]*unit{}
	for _, u := range t.units {
		if u.within != nil && (u.pass == nil || u.within.redone) {
			u.pass, u.redone = cmp.Or(u.pass, u.within.pass), u.within.redone
		}
		if u.thread != nil {
			u.pass = cmp.Or(u.pass, u.thread.pass)
		}
		if p := u.pass; p != nil {
			if lasts[p] == nil {
				p.Start = evidence.Time(u.Start)
			}
			if end := evidence.Time(u.end); end.After(p.End) {
				p.End = end
			}
			if lasts[p] == nil || u.within == p.first.within {
				lasts[p] = u
			}
		}
	}
	t.passes = slices.DeleteFunc(t.passes, func(p *pass) bool { return lasts[p] == nil })
	slices.SortStableFunc(t.passes, func(a, b *pass) int { return a.Start.Compare(b.Start) })
	for i, p := range t.passes {
		if p.number = i + 1; !p.Redone {
			p.close(lasts[p])
		}
	}
}

func (p *pass) close(last *unit) {
	p.Error = last.errorAtEnd()
	if last.delivery != nil {
		p.Error = cmp.Or(last.delivery.Error, p.Error)
	}
	switch p.Error = failure.WithoutStack(p.Error); {
	case p.Error != "":
		p.Ended = run.PassFailed
	case p.scope != nil, last.leaf.missingAncestor().IsZero(), last.isTurn() && !last.Turn.WantsTools:
		p.Ended = run.PassFinished
	default:
		p.Ended = run.PassOpen
	}
}
