package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// describe fills in what is true of the run as a whole.
func (t *trace) describe(naming scope.Scope) *run.Run {
	audited := &run.Run{ID: t.id.String(), Outcome: run.Unfinished, Evidence: t.evidence, Start: evidence.Time(0), End: evidence.Time(0)}
	if len(t.nodes) == 0 {
		return audited
	}
	root := t.root()
	first := cmp.Or(root, t.firstReported())
	audited.Service, audited.Instance = first.record.Origin.Service, first.record.Origin.Instance
	audited.Name = first.record.Name
	audited.Start, audited.End = t.extent()
	if root != nil {
		audited.Outcome = run.Succeeded
		if root.Error.Failed {
			audited.Outcome = run.Failed
		}
	}
	labels := t.labels()
	audited.Task = cmp.Or(labels.Task, labels.Conversation)
	found, cut := t.scope(root, audited.Service, naming)
	audited.User, audited.Tags, audited.TagsCut = found.User, found.Tags, cut
	audited.Outcome = cmp.Or(labels.Outcome, audited.Outcome)
	audited.Handoff, audited.Drill = labels.Handoff, labels.Drill
	audited.Visibility = t.visibility(root, labels.Sampled)
	audited.Visibility.Language = first.record.Origin.Language

	slices.SortStableFunc(t.breakers, func(a, b run.BreakerEvent) int { return a.At.Compare(b.At) })
	slices.SortStableFunc(t.skipped, func(a, b run.Skipped) int { return a.At.Compare(b.At) })
	audited.BreakerEvents, audited.Skipped = t.breakers, t.skipped
	return audited
}

// root returns the span that began the run. A server or consumer span whose caller exports elsewhere is one too.
func (t *trace) root() *node {
	var entry *node
	for _, n := range t.nodes {
		if n.record.Kind != evidence.Span || n.standIn {
			continue
		}
		if n.record.Parent.IsZero() {
			return t.lastInvocation(n)
		}
		if entry == nil && n.parent == nil && (n.Hook == evidence.HookRun || n.record.SpanKind == evidence.Server || n.record.SpanKind == evidence.Consumer) && !n.isOperation() {
			entry = n
		}
	}
	return entry
}

// firstReported prefers the application's own records to the tap's, which knows no service.
func (t *trace) firstReported() *node {
	at := slices.IndexFunc(t.nodes, func(n *node) bool { return n.record.Kind != evidence.Tap })
	return t.nodes[max(at, 0)]
}

func (t *trace) extent() (start, end time.Time) {
	// A span with no start must not move the run to 1970.
	at := slices.IndexFunc(t.nodes, func(n *node) bool { return n.Start > 0 })
	first := t.nodes[max(at, 0)]
	last := first.end
	for _, n := range t.nodes {
		last = max(last, n.end)
	}
	return evidence.Time(first.Start), evidence.Time(last)
}

// scope takes each part from the root, else from the earliest record that has it.
func (t *trace) scope(root *node, service string, naming scope.Scope) (_ scope.Scope, cut bool) {
	finder := scope.NewFinder(service, naming)
	if root != nil {
		finder.Read(root.record)
	}
	for _, n := range t.nodes {
		finder.Read(n.record)
	}
	return finder.Scope()
}

// labels takes each label from the earliest record that has it.
func (t *trace) labels() (all dialect.Labels) {
	for _, n := range t.nodes {
		l := dialect.ReadLabels(n.record)
		if l == (dialect.Labels{}) {
			continue
		}
		all.Task, all.Conversation = cmp.Or(all.Task, l.Task), cmp.Or(all.Conversation, l.Conversation)
		all.Outcome = cmp.Or(all.Outcome, l.Outcome)
		all.Handoff, all.Drill = cmp.Or(all.Handoff, l.Handoff), cmp.Or(all.Drill, l.Drill)
		all.Sampled = all.Sampled || l.Sampled
	}
	return all
}
