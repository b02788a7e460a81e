package tracefile

import "github.com/retrylens/retrylens/internal/evidence"

// zipkin is a span of Zipkin's v2 API, which its page also downloads.
var zipkin = format{
	name:  "Zipkin",
	marks: [][]string{{"traceId", "id", "localEndpoint"}, {"traceId", "id", "timestamp", "duration"}},
	read:  readZipkin,
}

func readZipkin(d *decoder, row Row) error {
	s := newSpan(row.text("name"))
	s.identify(row.text("traceId"), row.text("id"), row.text("parentId"))
	if row.get("shared").Bool() {
		// A server's span can have the id of the client's.
		s.Parent = s.ID
		s.ID[0] ^= 0xff
	}
	s.lasted(row, "timestamp")
	s.SpanKind = spanKinds[lastWord(row.text("kind"))]
	tags := row.under("tags")
	if tags.hasAll([]string{"error"}) && tags.text("error") == "" {
		s.Status = evidence.Error
	}
	s.takeTags(attrsOf(tags, ""))
	s.resource = append(s.resource, evidence.Attr{Key: "service.name", Value: row.text("localEndpoint.serviceName")})
	for _, note := range row.list("annotations") {
		at, _ := instant(note.get("timestamp"))
		s.Events = append(s.Events, annotation(note.text("value"), at))
	}
	d.add(s)
	return nil
}
