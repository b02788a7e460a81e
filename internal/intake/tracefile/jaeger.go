package tracefile

import (
	"slices"

	"github.com/retrylens/retrylens/internal/evidence"
)

// jaeger is a trace as Jaeger's page downloads it and its /api/traces answers.
var jaeger = format{name: "Jaeger", marks: [][]string{{"traceID", "spans", "processes"}}, read: readJaeger}

func readJaeger(d *decoder, trace Row) error {
	processes := trace.under("processes")
	for _, row := range trace.list("spans") {
		s := newSpan(row.text("operationName"))
		references, parent := row.list("references"), row.text("parentSpanID")
		isParent := func(reference Row) bool {
			return reference.text("refType") == "CHILD_OF" && reference.text("traceID") == row.text("traceID")
		}
		if at := slices.IndexFunc(references, isParent); at >= 0 {
			parent = references[at].text("spanID")
		}
		s.identify(row.text("traceID"), row.text("spanID"), parent)
		s.lasted(row, "startTime")
		process := rowOf(processes.get(row.text("processID")))
		s.resource = append(evidence.Attrs{{Key: "service.name", Value: process.text("serviceName")}}, jaegerTags(process.list("tags"))...)
		s.takeTags(jaegerTags(row.list("tags")))
		s.link(slices.DeleteFunc(references, isParent))
		for _, log := range row.list("logs") {
			at, _ := instant(log.get("timestamp"))
			fields := jaegerTags(log.list("fields"))
			event := annotation(fields.First("event", "message"), at)
			event.Attrs = append(event.Attrs, slices.DeleteFunc(fields, func(f evidence.Attr) bool { return f.Key == "event" })...)
			s.Events = append(s.Events, event)
		}
		d.add(s)
	}
	return nil
}

func jaegerTags(tags []Row) (attrs evidence.Attrs) {
	for _, tag := range tags {
		attrs = append(attrs, evidence.Attr{Key: tag.text("key"), Value: tag.text("value")})
	}
	return attrs
}
