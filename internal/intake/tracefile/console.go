package tracefile

import "github.com/retrylens/retrylens/internal/evidence"

// consoleSpan and consoleLog are what Python's console exporters print, and to_json returns.
var (
	consoleSpan = format{name: "Python", marks: [][]string{{"context", "kind", "start_time"}}, read: readConsoleSpan}
	consoleLog  = format{name: "Python", marks: [][]string{{"body", "severity_number", "timestamp", "trace_id"}}, read: readConsoleLog}
)

func readConsoleSpan(d *decoder, row Row) error {
	s := newSpan(row.text("name"))
	s.identify(row.text("context.trace_id"), row.text("context.span_id"), row.text("parent_id"))
	s.Start, s.End = s.timeAt(row, "start_time"), s.timeAt(row, "end_time")
	s.SpanKind = spanKinds[lastWord(row.text("kind"))]
	s.Status, s.Message = statuses[lastWord(row.text("status.status_code"))], row.text("status.description")
	s.Attrs, s.resource = attrsOf(row.under("attributes"), ""), attrsOf(row.under("resource.attributes"), "")
	s.addEvents(row.list("events"))
	s.link(row.list("links"))
	s.guessScope()
	d.add(s)
	return nil
}

func readConsoleLog(d *decoder, row Row) error {
	d.add(newLog(row, "timestamp", "observed_timestamp"))
	return nil
}

// newLog reads a log record whose fields have OTLP's names, but for its two times.
func newLog(row Row, at, observed string) *span {
	s := &span{Record: evidence.Record{Kind: evidence.Log, Name: row.text("event_name"), Message: row.text("body")}}
	s.identify(row.text("trace_id"), "", row.text("span_id"))
	if s.Start = s.timeAt(row, at); s.Start == 0 {
		s.Start = s.timeAt(row, observed)
	}
	s.Origin.Scope, s.Origin.ScopeVersion = row.text("scope.name"), row.text("scope.version")
	s.Attrs, s.resource = attrsOf(row.under("attributes"), ""), attrsOf(row.under("resource.attributes"), "")
	return s
}
