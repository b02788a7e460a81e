package otlp

import (
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/retrylens/retrylens/internal/evidence"
)

// identityKey carries what OTLP has no field for: that a span is a tap record, its revision, and
// a log record's id, which was a hash of content that is no longer there.
const identityKey = "retrylens.evidence"

// recordsPerLine keeps a line far below the size that a reader takes.
const recordsPerLine = 2000

// Encode writes stored records as OTLP JSON lines that decode to the same records.
func Encode(w io.Writer, records []evidence.Record) error {
	for chunk := range slices.Chunk(records, recordsPerLine) {
		traces, logs := encodeSpans(chunk), encodeLogs(chunk)
		if traces.SpanCount() > 0 {
			if err := writeLine(w, new(ptrace.JSONMarshaler).MarshalTraces, traces); err != nil {
				return err
			}
		}
		if logs.LogRecordCount() > 0 {
			if err := writeLine(w, new(plog.JSONMarshaler).MarshalLogs, logs); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeLine[T any](w io.Writer, marshal func(T) ([]byte, error), export T) error {
	line, err := marshal(export)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

func encodeSpans(records []evidence.Record) ptrace.Traces {
	traces := ptrace.NewTraces()
	var scope ptrace.ScopeSpans
	var origin *evidence.Origin
	for i := range records {
		r := &records[i]
		if r.Kind == evidence.Log {
			continue
		}
		if !sameOrigin(origin, &r.Origin) {
			group := traces.ResourceSpans().AppendEmpty()
			origin, scope = &r.Origin, group.ScopeSpans().AppendEmpty()
			putOrigin(group.Resource(), scope.Scope(), origin)
		}
		span := scope.Spans().AppendEmpty()
		span.SetTraceID(pcommon.TraceID(r.Trace))
		span.SetSpanID(pcommon.SpanID(r.ID))
		span.SetParentSpanID(pcommon.SpanID(r.Parent))
		span.TraceState().FromRaw(r.TraceState)
		span.SetName(r.Name)
		span.SetKind(ptrace.SpanKind(r.SpanKind))
		span.SetStartTimestamp(pcommon.Timestamp(r.Start))
		span.SetEndTimestamp(pcommon.Timestamp(r.End))
		span.Status().SetCode(ptrace.StatusCode(r.Status))
		span.Status().SetMessage(r.Message)
		putAttrs(span.Attributes(), r.Attrs)
		putIdentity(span.Attributes(), r)
		for _, happened := range r.Events {
			event := span.Events().AppendEmpty()
			event.SetName(happened.Name)
			event.SetTimestamp(pcommon.Timestamp(happened.Time))
			putAttrs(event.Attributes(), happened.Attrs)
		}
	}
	return traces
}

func encodeLogs(records []evidence.Record) plog.Logs {
	logs := plog.NewLogs()
	var scope plog.ScopeLogs
	var origin *evidence.Origin
	for i := range records {
		r := &records[i]
		if r.Kind != evidence.Log {
			continue
		}
		if !sameOrigin(origin, &r.Origin) {
			group := logs.ResourceLogs().AppendEmpty()
			origin, scope = &r.Origin, group.ScopeLogs().AppendEmpty()
			putOrigin(group.Resource(), scope.Scope(), origin)
		}
		line := scope.LogRecords().AppendEmpty()
		line.SetTraceID(pcommon.TraceID(r.Trace))
		line.SetSpanID(pcommon.SpanID(r.Parent))
		line.SetEventName(r.Name)
		line.SetTimestamp(pcommon.Timestamp(r.Start))
		line.Body().SetStr(r.Message)
		putAttrs(line.Attributes(), r.Attrs)
		putIdentity(line.Attributes(), r)
	}
	return logs
}

func sameOrigin(a, b *evidence.Origin) bool {
	return a != nil && a.Service == b.Service && a.Instance == b.Instance && a.Language == b.Language &&
		a.Scope == b.Scope && a.ScopeVersion == b.ScopeVersion && slices.Equal(a.Resource, b.Resource)
}

func putOrigin(resource pcommon.Resource, scope pcommon.InstrumentationScope, origin *evidence.Origin) {
	putAttrs(resource.Attributes(), slices.DeleteFunc(evidence.Attrs{
		{Key: "service.name", Value: origin.Service},
		{Key: "service.instance.id", Value: origin.Instance},
		{Key: "telemetry.sdk.language", Value: origin.Language},
	}, func(attr evidence.Attr) bool { return attr.Value == "" }))
	putAttrs(resource.Attributes(), origin.Resource)
	scope.SetName(origin.Scope)
	scope.SetVersion(origin.ScopeVersion)
}

// putAttrs keeps the first of two values under one key, as the audit does.
func putAttrs(into pcommon.Map, attrs evidence.Attrs) {
	for _, attr := range attrs {
		if _, known := into.Get(attr.Key); !known {
			into.PutStr(attr.Key, attr.Value)
		}
	}
}

func putIdentity(into pcommon.Map, r *evidence.Record) {
	if r.Kind != evidence.Span {
		into.PutStr(identityKey, fmt.Sprintf("%02x%02x%s", uint8(r.Kind), r.Revision, r.ID))
	}
}

// restoreIdentity undoes putIdentity. It looks only at the last attribute, since every span passes here.
func restoreIdentity(r *evidence.Record) {
	last := len(r.Attrs) - 1
	if last < 0 || r.Attrs[last].Key != identityKey {
		return
	}
	identity, err := hex.DecodeString(r.Attrs[last].Value)
	if err != nil || len(identity) != 2+len(r.ID) {
		return
	}
	if kind := evidence.Kind(identity[0]); kind == r.Kind || kind == evidence.Tap && r.Kind == evidence.Span {
		r.Kind, r.Revision, r.ID, r.Attrs = kind, identity[1], evidence.SpanID(identity[2:]), r.Attrs[:last]
	}
}
