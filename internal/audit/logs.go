package audit

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// A retryLine is one announced retry, from a log record or a span event.
type retryLine struct {
	dialect.RetryLine
	at   int64
	text string
	// node is the log record, or the span that holds the event.
	node *node
	// request is the HTTP span beneath which the line was written, if there is one.
	request *node
	// counted is set once the line is matched to a resend that other evidence shows.
	counted bool
}

// placeLogs gives log records and span events to the operations that they are about.
func (t *trace) placeLogs() {
	var lines []*retryLine
	read := func(n *node, at int64, text, logger string) {
		if line, ok := dialect.ReadRetryLine(text, logger); ok {
			lines = append(lines, &retryLine{RetryLine: line, at: at, text: text, node: n, request: n.enclosingRequest()})
		}
	}
	for _, n := range t.nodes {
		if n.standIn {
			continue
		}
		record := n.record
		if record.Kind == evidence.Log && !n.isOperation() {
			read(n, n.Start, record.Message, record.Origin.Scope)
			t.readBreakerEvent(n, dialect.EventName(record), n.Start, record.Attrs)
			if n.parent != nil && n.parent.Role == dialect.Model {
				n.parent.messages = append(n.parent.messages, n)
			}
		}
		for _, event := range record.Events {
			text := cmp.Or(event.Attrs.First("message", "log.message", "body"), event.Name)
			read(n, event.Time, text, event.Attrs.First("logger", "logger.name"))
			t.readBreakerEvent(n, event.Name, event.Time, event.Attrs)
		}
	}
	if len(lines) > 0 {
		t.placeLines(lines)
	}
}

func (t *trace) placeLines(lines []*retryLine) {
	slices.SortStableFunc(lines, func(a, b *retryLine) int { return cmp.Compare(a.at, b.at) })
	lines = withoutCopies(lines)
	innermost := indexBy(t.nodes, func(n *node) bool { return n.isOperation() && len(n.inner) == 0 && !n.standIn })
	for _, line := range lines {
		if owner := line.owner(innermost); owner != nil {
			owner.lines = append(owner.lines, line)
		} else {
			t.looseLines = append(t.looseLines, line)
		}
	}
}

func (n *node) enclosingRequest() *node {
	if n.record.Kind == evidence.Log {
		n = n.parent
	}
	if n == nil || n.Role != dialect.Request {
		return nil
	}
	return n
}

// withoutCopies keeps one of each line that was exported both as a log record and as a span event.
// Equal lines can follow each other quickly, so each has at most one copy.
func withoutCopies(lines []*retryLine) (kept []*retryLine) {
	const together = int64(250 * time.Millisecond)
	unpaired := map[string][]*retryLine{}
	for _, line := range lines {
		earlier := unpaired[line.text]
		for len(earlier) > 0 && line.at-earlier[0].at > together {
			earlier = earlier[1:]
		}
		if len(earlier) > 0 && earlier[0].node.record.Kind != line.node.record.Kind {
			unpaired[line.text] = earlier[1:]
			continue
		}
		unpaired[line.text], kept = append(earlier, line), append(kept, line)
	}
	return kept
}

// owner returns the operation within which the retry happened, or nil for one between operations.
func (line *retryLine) owner(innermost timeIndex) *node {
	if line.Layer == run.FrameworkLayer {
		return nil
	}
	under := line.node
	if !under.isOperation() {
		under = under.operation
	}
	isModelSDK := line.Layer == run.SDKLayer && line.Library != run.Botocore
	byTime := innermost.best(line.at, func(n *node) (int64, bool) {
		open := n.Start < line.at && line.at < n.end
		within := n != under && (under == nil || n.isBelow(under))
		return line.at - n.Start + penaltyIf(isModelSDK != (n.Role == dialect.Model)),
			open && within && (n.Detached || isModelSDK && n.Role == dialect.Model)
	})
	if byTime != nil || under == nil || len(under.inner) > 0 {
		return byTime
	}
	return under
}

// lineBetween returns the first line not yet counted that was written between two tries, else one nearly so.
func lineBetween(lines []*retryLine, end, start int64) *retryLine {
	from := sort.Search(len(lines), func(i int) bool { return lines[i].at >= end-slack })
	var near *retryLine
	for _, line := range lines[from:] {
		switch {
		case line.at > start+slack/2:
			return near
		case line.counted:
		case end <= line.at && line.at <= start:
			return line
		default:
			near = cmp.Or(near, line)
		}
	}
	return near
}

// readMessages adds what the log records and events of a model span say of its prompt and completion.
func readMessages(n *node, turn *dialect.Turn) {
	if turn.PromptHash != "" && n.record.Attrs.Get(evidence.CompletionHash) != "" {
		return // The span has both, and an event would only repeat them.
	}
	var hashes []string
	read := func(attrs evidence.Attrs) {
		if hash := attrs.Get(evidence.PromptHash); hash != "" {
			hashes = append(hashes, hash)
		}
		turn.Requests = append(turn.Requests, dialect.Mentions(attrs.Get(evidence.ToolRequests))...)
		turn.Replies = append(turn.Replies, dialect.Mentions(attrs.Get(evidence.ToolReplies))...)
	}
	for _, message := range n.messages {
		read(message.record.Attrs)
	}
	for _, event := range n.record.Events {
		read(event.Attrs)
	}
	slices.Sort(hashes)
	turn.PromptHash = cmp.Or(turn.PromptHash, strings.Join(hashes, ""))
}
