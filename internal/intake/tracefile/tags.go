package tracefile

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// resourceNamespaces are those whose attributes describe a process. Zipkin has them among each span's tags.
var resourceNamespaces = []string{"service", "telemetry", "deployment", "host", "process", "os", "cloud", "container", "k8s", "vcs"}

// takeTags undoes OpenTelemetry's mapping to Jaeger and Zipkin, which puts into tags what these have no field for.
func (s *span) takeTags(tags evidence.Attrs) {
	cut := slices.ContainsFunc(tags, isCutContent)
	for _, tag := range tags {
		// Without the messages, the system's instructions would stand for the whole prompt.
		if field, _ := dialect.FieldOf(tag.Key); cut && field == dialect.Instructions {
			continue
		}
		switch namespace, _, dotted := strings.Cut(tag.Key, "."); {
		case s.takeField(tag), isCutContent(tag):
		case dotted && slices.Contains(resourceNamespaces, namespace):
			s.resource = append(s.resource, tag)
		default:
			s.Attrs = append(s.Attrs, tag)
		}
	}
	if s.Status == evidence.Error {
		s.Message = cmp.Or(s.Message, s.Attrs.Get("error.message"))
	}
}

// isCutContent recognises what Python's Zipkin exporter leaves of a prompt or result by default. Different ones
// begin alike, so it would make a conversation look like one prompt that was sent again and again.
func isCutContent(tag evidence.Attr) bool {
	const defaultLimit = 128
	field, indexed := dialect.FieldOf(tag.Key)
	return field != dialect.Unknown && field < dialect.Bulk && indexed == "" && utf8.RuneCountInString(tag.Value) == defaultLimit
}

func (s *span) takeField(tag evidence.Attr) bool {
	switch tag.Key {
	case "otel.scope.name", "otel.library.name":
		s.Origin.Scope = tag.Value
	case "otel.scope.version", "otel.library.version":
		s.Origin.ScopeVersion = tag.Value
	case "otel.status_code":
		s.Status = max(s.Status, statuses[lastWord(tag.Value)])
	case "otel.status_description":
		s.Message = tag.Value
	case "error":
		if tag.Value != "false" {
			s.Status = evidence.Error
		}
		if tag.Value != "false" && tag.Value != "true" {
			s.Message = cmp.Or(s.Message, tag.Value)
		}
	case "span.kind":
		s.SpanKind = spanKinds[lastWord(tag.Value)]
	case "w3c.tracestate":
		s.TraceState = tag.Value
	case "otel.dropped_attributes_count":
		s.set(evidence.DroppedAttributes, tag.Value)
	default:
		return false
	}
	return true
}

// annotation reads an event that was written as one text. Each exporter has its own way to put the name before the JSON:
// {"name": {...}} in Python, "name":{...} in Java, name: {...} in Go and name|{...}|0 in the collector.
func annotation(text string, at int64) evidence.Event {
	if whole := rowOf(gjson.Result{Type: gjson.String, Str: text}); len(whole) == 1 {
		return evidence.Event{Name: whole[0].name, Time: at, Attrs: attrsOf(rowOf(whole[0].value), "")}
	}
	name, _, _ := strings.Cut(text, "{")
	return evidence.Event{Name: strings.Trim(name, `":| `), Time: at, Attrs: attrsOf(rowOf(gjson.Parse(text[len(name):])), "")}
}
