package tracefile

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/dialect"
)

// phoenix is a row of Phoenix's span dataframe, or a span of its API.
var phoenix = format{
	name:  "Phoenix",
	marks: [][]string{{"context.trace_id", "context.span_id", "span_kind"}, {"context", "span_kind", "start_time"}},
	read:  readPhoenix,
}

func readPhoenix(d *decoder, row Row) error {
	s := newSpan(row.text("name"))
	s.identify(row.text("context.trace_id"), row.text("context.span_id"), row.text("parent_id"))
	s.Start, s.End = s.timeAt(row, "start_time"), s.timeAt(row, "end_time")
	s.Status, s.Message = statuses[lastWord(row.text("status_code"))], row.text("status_message")
	attributes := row.under("attributes")
	s.set("metadata", objectOf(attributes.under("metadata")))
	for _, attribute := range attributes {
		if attribute.key != "metadata" && !strings.HasPrefix(attribute.key, "metadata.") {
			s.flatten(attribute.name, attribute.value, 0)
		}
	}
	if kind := strings.ToUpper(strings.TrimSpace(row.text("span_kind"))); kind != "UNKNOWN" {
		s.set("openinference.span.kind", kind)
	}
	s.addEvents(row.list("events"))
	s.guessScope()
	d.add(s)
	return nil
}

// flatten undoes the nesting that Phoenix gives to dotted names.
func (s *span) flatten(name string, value gjson.Result, depth int) {
	const deepest = 16
	field, indexed := dialect.FieldOf(name)
	// In a CSV file a nested value is text, like a value that was sent as JSON. Only the first has Python's quotes.
	if depth == 0 && field != dialect.Input && field != dialect.Output && !gjson.Valid(value.Str) {
		value = structured(value)
	}
	whole := field != dialect.Unknown && indexed == "" && !isIndexed(name) || depth > deepest
	switch {
	case value.IsObject() && !whole:
		for key, member := range value.ForEach {
			s.flatten(name+"."+key.Str, member, depth+1)
		}
	case value.IsArray() && value.Get("0").IsObject() && !whole:
		for i, item := range value.Array() {
			s.flatten(name+"."+strconv.Itoa(i), item, depth+1)
		}
	default:
		s.Attrs = append(s.Attrs, attrsOf(Row{{name: name, value: value}}, "")...)
	}
}

// isIndexed reports whether a list of messages is sent under name as one attribute for each of their fields.
func isIndexed(name string) bool {
	_, indexed := dialect.FieldOf(name + ".0")
	return indexed != ""
}

// objectOf writes a row as a JSON object, and an empty one as nothing.
func objectOf(members Row) string {
	var pairs []string
	for _, member := range members {
		if member.value.Raw != "" {
			pairs = append(pairs, string(gjson.AppendJSONString(nil, member.name))+":"+member.value.Raw)
		}
	}
	if len(pairs) == 0 {
		return ""
	}
	return "{" + strings.Join(pairs, ",") + "}"
}
