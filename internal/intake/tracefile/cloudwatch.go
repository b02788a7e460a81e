package tracefile

import "github.com/tidwall/gjson"

// cloudWatchRecord is a span in the log group aws/spans, or a log record, as CloudWatch flattens them.
var cloudWatchRecord = format{
	name:  "CloudWatch",
	marks: [][]string{{"traceId", "spanId", "startTimeUnixNano"}, {"timeUnixNano", "body"}},
	read:  readCloudWatchRecord,
}

// cloudWatchRow is a log event, as the console, the AWS command and the AgentCore toolkit save one.
var cloudWatchRow = format{
	name:  "CloudWatch",
	marks: [][]string{{"@message"}, {"raw_otel_json"}, {"timestamp", "message"}},
	read: func(d *decoder, row Row) error {
		// A log group holds other lines too.
		if record := rowOf(row.get("@message", "raw_otel_json", "message")); formatOf(record) == &cloudWatchRecord {
			return readCloudWatchRecord(d, record)
		}
		return nil
	},
}

func readCloudWatchRecord(d *decoder, row Row) error {
	if !row.hasAll([]string{"startTimeUnixNano"}) {
		d.add(newLog(row, "timeUnixNano", "observedTimeUnixNano"))
		return nil
	}
	s := newSpan(row.text("name"))
	s.identify(row.text("traceId"), row.text("spanId"), row.text("parentSpanId"))
	s.Start, s.End = s.timeAt(row, "startTimeUnixNano"), s.timeAt(row, "endTimeUnixNano")
	s.SpanKind, s.TraceState = spanKinds[lastWord(row.text("kind"))], row.text("traceState")
	s.Status, s.Message = statuses[lastWord(row.text("status.code"))], row.text("status.message")
	s.Origin.Scope, s.Origin.ScopeVersion = row.text("scope.name"), row.text("scope.version")
	s.Attrs, s.resource = attrsOf(row.under("attributes"), ""), attrsOf(row.under("resource.attributes"), "")
	if row.get("attributes").IsArray() {
		s.failf("its attributes are a list, as in OTLP, but it stands outside of resourceSpans")
	}
	s.addEvents(row.list("events"))
	s.link(row.list("links"))
	d.add(s)
	return nil
}

// isQueryResult recognises a row of `aws logs get-query-results`: a list of fields and their values.
func isQueryResult(list gjson.Result) bool {
	first := list.Get("0")
	return first.Get("field").Exists() && first.Get("value").Exists()
}

func queryResult(list gjson.Result) (row Row) {
	for _, cell := range list.ForEach {
		row = row.with(cell.Get("field").Str, cell.Get("value"))
	}
	return row
}
