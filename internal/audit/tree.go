package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// A node is a record in its place in the trace. A model or tool node is called an operation.
type node struct {
	dialect.Facts
	record *evidence.Record
	end    int64
	parent *node
	// standIn marks an operation made up for a request that no model or tool span describes.
	standIn bool
	// adopted marks a request that was given to its operation by time.
	adopted bool
	// guessed marks a model node that has the name of another, and untimed one whose end is only a bound.
	guessed, untimed bool
	// aliased marks a model node that names the model otherwise than the tap saw it asked for.
	aliased bool
	// accounted marks a span that is no operation, and whose usage is counted elsewhere or was not billed.
	accounted bool

	place
	// lines are the retry log lines written during the operation.
	lines []*retryLine
	// messages are the log records that hold the operation's prompt and completion.
	messages []*node
	// breakerChanges are the breaker events sent during the operation.
	breakerChanges []run.BreakerChange
	unit           *unit
}

// A place is what follows from a node's ancestors. It is worked out anew when a node moves.
type place struct {
	placed bool
	depth  int
	// operation and tool are the nearest ancestors of their kind.
	operation, tool *node
	// carrier is the nearest request above the node and below its operation.
	carrier *node
	// downstream marks a node in a service that the carrier called.
	downstream bool
	// wrapper is the operation that describes the same work from further out; inner is its inverse.
	wrapper *node
	inner   []*node
	// requests are those of an operation, or those beneath a request.
	requests []*node
	// holdsDetached marks an operation that inherits the requests of a detached one below it.
	holdsDetached bool
}

func (n *node) isOperation() bool { return n.Role == dialect.Model || n.Role == dialect.Tool }
func (n *node) isTap() bool       { return n.record.Kind == evidence.Tap && !n.standIn }
func (n *node) id() string        { return n.record.ID.String() }

// A trace is the state of one audit.
type trace struct {
	scratch *scratch
	id      evidence.TraceID
	// nodes are ordered by start.
	nodes    []*node
	evidence int
	// looseLines are retry lines written between operations, by time.
	looseLines []*retryLine
	units      []*unit
	calls      []*call
	written    []run.Call
	skipped    []run.Skipped
	breakers   []run.BreakerEvent
	// sendsRequests holds the tools of which some try has a request in the evidence.
	sendsRequests map[string]bool
	// hasModelSpan says that the application reports its model calls at all.
	hasModelSpan bool
	// summed says that only an agent's span reports usage, and overwritten that a model call may have replaced others on one span.
	summed, overwritten bool
	// counting holds the sources that state cache counts. It is made when first needed.
	counting map[source]bool
	// isHooked says that some record is of the hooks of `retrylens run`.
	isHooked bool

	history
}

func newTrace(records []evidence.Record) *trace {
	t := &trace{sendsRequests: map[string]bool{}}
	latest := t.distinct(records)
	t.scratch, _ = scratches.Get().(*scratch)
	t.nodes = make([]*node, 0, len(latest))
	spans := make(map[evidence.SpanID]*node, len(latest))
	for _, record := range latest {
		t.id = record.Trace
		if record.Kind == evidence.Tap && record.Attrs.Get(evidence.TapState) == evidence.TapMoved {
			continue
		}
		n := t.scratch.nodes.next()
		n.record = record
		n.Read(record)
		n.end = max(n.End, n.Start)
		t.nodes = append(t.nodes, n)
		t.hasModelSpan = t.hasModelSpan || n.Role == dialect.Model
		if record.Kind == evidence.Span {
			spans[record.ID] = n
		}
	}
	for _, n := range t.nodes {
		if !n.record.Parent.IsZero() {
			n.parent = spans[n.record.Parent]
		}
	}
	t.arrange()
	return t
}

// distinct keeps one record of each identity: the highest revision.
func (t *trace) distinct(records []evidence.Record) []*evidence.Record {
	sorted := make([]*evidence.Record, len(records))
	for i := range records {
		sorted[i] = &records[i]
	}
	identity := func(a, b *evidence.Record) int {
		return cmp.Or(bytes.Compare(a.ID[:], b.ID[:]), cmp.Compare(a.Kind, b.Kind))
	}
	slices.SortFunc(sorted, func(a, b *evidence.Record) int {
		if order := identity(a, b); order != 0 {
			return order
		}
		return compareCopies(a, b)
	})
	sorted = slices.CompactFunc(sorted, func(a, b *evidence.Record) bool {
		return identity(a, b) == 0 && a.Revision == b.Revision
	})
	t.evidence = len(sorted)
	return slices.CompactFunc(sorted, func(a, b *evidence.Record) bool { return identity(a, b) == 0 })
}

// compareCopies puts the most complete copy first. A faulty sender can reuse an id for another
// span, and which one counts must not depend on which came first.
func compareCopies(a, b *evidence.Record) int {
	order := cmp.Or(cmp.Compare(b.Revision, a.Revision), cmp.Compare(a.Losses(), b.Losses()), cmp.Compare(b.End, a.End), cmp.Compare(a.Start, b.Start),
		cmp.Compare(len(b.Attrs), len(a.Attrs)), cmp.Compare(len(b.Events), len(a.Events)), cmp.Compare(b.Status, a.Status),
		strings.Compare(a.Name, b.Name), strings.Compare(a.Message, b.Message), bytes.Compare(a.Parent[:], b.Parent[:]))
	if order != 0 || slices.Equal(a.Attrs, b.Attrs) {
		return order
	}
	return strings.Compare(fmt.Sprint(a.Attrs), fmt.Sprint(b.Attrs))
}

// arrange sorts the nodes and works out their places. It cuts parent cycles.
func (t *trace) arrange() {
	slices.SortStableFunc(t.nodes, func(a, b *node) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Compare(b.end, a.end)
	})
	for _, n := range t.nodes {
		n.place = place{}
	}
	const onPath = -1
	var path []*node
	for _, n := range t.nodes {
		for up := n; up != nil && !up.placed; up = up.parent {
			up.depth = onPath
			path = append(path, up)
			if up.parent != nil && up.parent.depth == onPath {
				up.parent = nil
			}
		}
		for _, down := range slices.Backward(path) {
			down.inherit()
		}
		path = path[:0]
	}
	for _, n := range t.nodes {
		n.register()
	}
}

func (n *node) inherit() {
	n.placed, n.depth = true, 0
	p := n.parent
	if p == nil {
		return
	}
	n.depth, n.operation, n.tool = p.depth+1, p.operation, p.tool
	switch {
	case p.isOperation():
		n.operation = p
		if p.Role == dialect.Tool {
			n.tool = p
		}
	case p.Role == dialect.Request:
		n.carrier, n.downstream = p, p.downstream
	default:
		n.carrier = p.carrier
		n.downstream = p.downstream || p.carrier != nil && p.record.SpanKind == evidence.Server
	}
}

// register enters a node in the lists of what is above it.
func (n *node) register() {
	if n.isOperation() && n.Detached && n.operation != nil {
		n.operation.holdsDetached = true
	}
	switch {
	case n.isOperation() && n.operation != nil && n.operation.wraps(n):
		n.wrapper = n.operation
		n.wrapper.inner = append(n.wrapper.inner, n)
	case n.Role != dialect.Request:
	case n.carrier != nil:
		// What a backend fetches is its own affair, but a gateway's requests are the model's attempts.
		if !n.downstream || n.isModelRequest() && n.carrier.isModelRequest() {
			n.carrier.requests = append(n.carrier.requests, n)
		}
	case n.operation != nil:
		n.operation.requests = append(n.operation.requests, n)
	}
}

// wraps reports whether inner, an operation below n, is the same work seen by another library.
func (n *node) wraps(inner *node) bool {
	if n.Role != inner.Role {
		return false
	}
	if n.Role == dialect.Model {
		return n.Turn.Embedding == inner.Turn.Embedding && !n.isOtherRequest(inner)
	}
	callsItself := n.record.Origin.Scope == inner.record.Origin.Scope && differ(n.Tool.ArgumentsHash, inner.Tool.ArgumentsHash)
	return sameTool(n.Target.Name, inner.Target.Name) && !callsItself
}

// sameTool allows for the server's name that frameworks put before an MCP tool's.
func sameTool(outer, inner string) bool {
	return outer == inner || outer == "" || inner == "" ||
		strings.HasSuffix(outer, "__"+inner) || strings.HasSuffix(outer, "."+inner)
}

// differ reports whether two values are both known and not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// isModelRequest reports whether a request goes to a model, by its path or by what the tap read.
func (n *node) isModelRequest() bool {
	return n.Target.Kind == run.ModelTarget || n.HTTP.IsModelAPI() ||
		slices.ContainsFunc(n.requests, func(below *node) bool { return below.Target.Kind == run.ModelTarget })
}

// isBelow reports whether ancestor is above n.
func (n *node) isBelow(ancestor *node) bool {
	for n != nil && n.depth > ancestor.depth {
		if n = n.parent; n == ancestor {
			return true
		}
	}
	return false
}

// fork returns where the paths to a and b part, and the two children of it that lead to them.
// It is nil when they share no ancestor.
func fork(a, b *node) (at, toA, toB *node) {
	toA, toB = a, b
	for a != b {
		if b == nil || a != nil && a.depth >= b.depth {
			toA, a = a, a.parent
		} else {
			toB, b = b, b.parent
		}
	}
	return a, toA, toB
}
