package tracefile

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/otlp"
)

// A span is a record in the making. It keeps its first fault, which rejects only itself.
type span struct {
	evidence.Record
	resource evidence.Attrs
	fault    error
}

func newSpan(name string) *span {
	return &span{Record: evidence.Record{Kind: evidence.Span, Name: name}}
}

func (s *span) failf(format string, args ...any) {
	s.fault = cmp.Or(s.fault, fmt.Errorf(format, args...))
}

func (d *decoder) add(s *span) {
	if s.Start <= 0 {
		s.failf("it has no start time")
	}
	if s.Kind == evidence.Span && (s.Trace.IsZero() || s.ID.IsZero()) {
		s.failf("it has no trace id or no id of its own")
	}
	if s.fault != nil {
		d.export.Add(otlp.Rejections{Rejected: 1, Reason: fmt.Sprintf("%s's %.80q: %v", d.format.name, scrub.Text(s.Name), s.fault)})
		return
	}
	s.End = max(s.Start, s.End)
	s.Attrs.Set(evidence.ImportedFrom, d.format.name)
	d.export.Adopt(s.Record, s.resource)
}

// identify takes ids in hex, which some tools write without their leading zeros.
func (s *span) identify(trace, id, parent string) {
	if !setHex(s.Trace[:], trace) || !setHex(s.ID[:], id) || !setHex(s.Parent[:], parent) {
		s.failf("an id is not in hex, or is too long")
	}
}

// identifyLoosely takes any text for an id. One that came from OpenTelemetry stays what it was.
func (s *span) identifyLoosely(trace, id, parent string) {
	setAny(s.Trace[:], trace)
	setAny(s.ID[:], id)
	setAny(s.Parent[:], parent)
}

func setHex(id []byte, text string) bool {
	digits := strings.TrimLeft(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"), "0")
	missing := hex.EncodedLen(len(id)) - len(digits)
	if missing < 0 {
		return false
	}
	_, err := hex.Decode(id, []byte(strings.Repeat("0", missing)+digits))
	return err == nil
}

// setAny hashes what does not fit. Half of a UUID would not do: those of version 7 begin with the time.
func setAny(id []byte, text string) {
	if !setHex(id, strings.ReplaceAll(text, "-", "")) {
		hash := xxh3.HashString128(strings.TrimSpace(text)).Bytes()
		copy(id, hash[:])
	}
}

// set leaves an attribute that the span has as it is.
func (s *span) set(key, value string) {
	if value != "" && s.Attrs.Get(key) == "" {
		s.Attrs.Set(key, value)
	}
}

func attrsOf(members Row, prefix string) (attrs evidence.Attrs) {
	for _, member := range members {
		if !isEmpty(member.value) && member.name != "" {
			attrs = append(attrs, evidence.Attr{Key: prefix + member.name, Value: textOf(member.value)})
		}
	}
	return attrs
}

var spanKinds = map[string]evidence.SpanKind{
	"internal": evidence.Internal, "server": evidence.Server, "client": evidence.Client, "producer": evidence.Producer, "consumer": evidence.Consumer,
}

var statuses = map[string]evidence.Status{"ok": evidence.OK, "1": evidence.OK, "error": evidence.Error, "2": evidence.Error}

// lastWord reduces SpanKind.CLIENT and SPAN_KIND_CLIENT to client.
func lastWord(text string) string {
	return strings.ToLower(strings.TrimSpace(text[strings.LastIndexAny(text, "._")+1:]))
}

// addEvents takes events that have a name, a time and an object of attributes.
func (s *span) addEvents(events []Row) {
	for _, event := range events {
		at, _ := instant(event.get("timestamp", "timeUnixNano"))
		s.Events = append(s.Events, evidence.Event{Name: event.text("name"), Time: at, Attrs: attrsOf(event.under("attributes"), "")})
	}
}

// link keeps a span's only link, as the reader of OTLP does.
func (s *span) link(links []Row) {
	if len(links) != 1 {
		return
	}
	var trace evidence.TraceID
	if setHex(trace[:], links[0].text("traceId", "context.trace_id")) && !trace.IsZero() && trace != s.Trace {
		s.set(evidence.LinkedTrace, trace.String())
	}
	s.set(evidence.LinkedMessage, links[0].under("attributes").text("messaging.message.id"))
}
