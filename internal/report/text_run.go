package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// shownCalls is how many calls of a run are listed before healthy ones are left out.
const shownCalls = 12

var steps = map[run.Step]string{
	run.SameKey:    "It was sent again with the same idempotency key.",
	run.ReadBack:   "The agent looked it up afterwards.",
	run.Stopped:    "It was neither sent again nor looked up.",
	run.BlindRetry: "It was sent again with neither the same key nor a read-back.",
}

func words[T ~string](name T) string { return strings.ReplaceAll(string(name), "_", " ") }

func (p printer) run(r *run.Run) {
	p.line(0, "Run %s of %s: %s", r.ID, r.Service, r.Name)
	p.line(1, "%s UTC, %s, %s", r.Start.UTC().Format(time.DateTime), format.Duration(r.End.Sub(r.Start)), words(r.Outcome))
	p.line(1, "%s", counts(&r.Totals, len(r.Visibility.Blind) > 0 || r.Cut))
	p.cost(&r.Totals)
	p.blank()
	healthy := 0
	for i := range r.Calls {
		switch call := &r.Calls[i]; {
		case call.Retries() > 0 || call.Failure != "":
			p.call(i+1, call)
		case call.Loop > 0: // The loop's own line stands for it.
		case len(r.Calls) <= shownCalls:
			p.call(i+1, call)
		default:
			healthy++
		}
	}
	if healthy > 0 {
		p.line(1, "%s succeeded at the first attempt seen.", format.Plural(healthy, "call"))
	}
	ofWaste := run.Figures{Totals: &r.Totals}.Waste().Bound
	for i := range r.Loops {
		p.loop(&r.Loops[i], ofWaste)
	}
	for i := range r.Passes {
		p.pass(&r.Passes[i], ofWaste)
	}
	for _, skipped := range r.Skipped {
		p.line(1, "Never sent: %s %s (%s)", skipped.Target.Kind, skipped.Target.Name, words(skipped.Reason))
	}
	for _, block := range r.Blocks {
		p.line(1, "%s. %s", block.Words(), block.Why)
	}
	for i := range r.Findings {
		p.finding(&r.Findings[i], ofWaste)
	}
	for i := range r.Cases {
		p.openCase(&r.Cases[i])
	}
}

func (p printer) call(number int, c *run.Call) {
	attempts := format.Plural(len(c.Attempts), "attempt")
	if c.Blind {
		attempts = "at least " + attempts
	}
	parts := []string{"1 call", attempts}
	if factors := c.Factors(); len(c.Layers) > 1 && factors != "" {
		parts = append(parts, factors)
	}
	if c.CostUSD.IsPositive() {
		parts = append(parts, c.CostBound().Words(format.Money(c.CostUSD)))
	}
	if c.Failure != "" {
		parts = append(parts, "failed ("+words(c.Failure)+")")
	}
	if at := slices.IndexFunc(c.Attempts, func(a run.Attempt) bool { return a.Refused != nil }); at >= 0 {
		parts = append(parts, "answer refused ("+words(c.Attempts[at].Refused.Cause)+")")
	}
	if c.Redone {
		parts = append(parts, "thrown away")
	}
	p.line(1, "%d. %s %s: %s", number, c.Target.Kind, c.Target.Name, strings.Join(parts, ", "))
	if c.Retries() == 0 {
		return
	}
	layers := make([]string, len(c.Layers))
	for i, layer := range c.Layers {
		layers[i] = string(layer.Name)
		if layer.Library != "" {
			layers[i] += fmt.Sprintf(" (%s)", layer.Library)
		}
	}
	between := " × "
	if c.Factors() == "" {
		between = ", then "
	}
	p.line(3, "retried by: %s; %d of %d with their own span; %s lost",
		strings.Join(layers, between), c.LoggedAttempts(), len(c.Attempts), format.Duration(c.TimeLost))
	for i, layer := range c.Layers {
		if where := layer.Where(); where != "" {
			p.line(4, "%s: %s", layers[i], where)
		}
	}
}

func (p printer) loop(l *run.Loop, bound run.Bound) {
	text := fmt.Sprintf("Loop: %s, %s", strings.Join(l.Tools, " then "), format.Plural(l.Rounds, "round"))
	if l.CostUSD.IsPositive() {
		text += ", " + bound.Words(format.Money(l.CostUSD)) + " for the repeats"
	}
	p.line(1, "%s", text)
}

func (p printer) pass(pass *run.Pass, bound run.Bound) {
	parts := []string{words(pass.Ended) + " after " + format.Duration(pass.End.Sub(pass.Start))}
	if pass.Layer != "" {
		parts = append(parts, "begun again by: "+string(pass.Layer))
	}
	if pass.WastedUSD.IsPositive() {
		parts = append(parts, bound.Words(format.Money(pass.WastedUSD))+" thrown away")
	}
	if pass.PreviousRun != "" {
		parts = append(parts, "follows run "+pass.PreviousRun)
	}
	if pass.NextRun != "" {
		parts = append(parts, "started over in run "+pass.NextRun)
	}
	p.line(1, "Pass: %s", strings.Join(parts, "; "))
}

func (p printer) finding(f *run.Finding, ofRun run.Bound) {
	label := string(f.Severity)
	if f.Grade == run.GradeInferred {
		label += ", inferred"
	}
	title := f.Rule
	if known := rule.ByID(f.Rule); known != nil {
		title = fmt.Sprintf("%s [%s]", known.Title, f.Rule)
	}
	p.blank()
	p.line(1, "Finding (%s): %s", label, title)
	p.line(2, "%s", f.Message)
	if f.WastedUSD.IsPositive() {
		p.line(2, "Wasted: %s", f.WasteBound(ofRun).Words(format.Money(f.WastedUSD)))
	}
	p.line(2, "Fix: %s", f.Fix)
}

func (p printer) openCase(c *run.Case) {
	p.blank()
	switch {
	case c.Kind == run.FailedCompensationCase:
		p.line(1, "Case: the compensation %s failed (%s), so the write that it should undo may stand.", c.Tool, c.Cause)
	case c.Kind == run.DuplicateWriteCase:
		p.line(1, "Case: %s happened %d times, as it was %s.", c.Tool, c.AtLeast, c.Cause)
	case c.Deduplicated:
		p.line(1, "Case, closed: %s happened once, as its target deduplicates by key.", c.Tool)
		return
	case c.AtMost > 1:
		p.line(1, "Case: %s may have happened up to %d times (%s). %s", c.Tool, c.AtMost, c.Cause, steps[c.Step])
	default:
		p.line(1, "Case: %s may or may not have happened (%s). %s", c.Tool, c.Cause, steps[c.Step])
	}
	if c.ByName {
		p.line(2, "The tool is undeclared; it counts as a write for its name.")
	} else if c.Undeclared {
		p.line(2, "The tool is undeclared; it counts as a write for the HTTP method it sent.")
	}
	if c.Reference != "" {
		p.line(2, "Look up %s in the target.", c.Reference)
	} else if c.Arguments != "" {
		p.line(2, "Look it up in the target by its arguments: %s", c.Arguments)
	}
}
