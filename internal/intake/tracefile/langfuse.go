package tracefile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// langfuseObservation is a row of Langfuse's observations, from its table, its API or its export to blob storage.
var langfuseObservation = format{
	name:  "Langfuse",
	marks: [][]string{{"id", "traceId", "type", "startTime"}},
	read: func(d *decoder, row Row) error {
		d.add(observation(row, nil))
		return nil
	},
}

// langfuseTrace is a trace with its observations, as its page downloads it and its API answers.
var langfuseTrace = format{
	name:  "Langfuse",
	marks: [][]string{{"trace", "observations"}, {"id", "observations"}, {"id", "timestamp", "sessionId", "release"}},
	read:  readLangfuseTrace,
}

var errNoObservations = errors.New("this is Langfuse's list of traces, which holds no calls: export the observations, or download a trace from its page")

func readLangfuseTrace(d *decoder, row Row) error {
	trace := row
	if row.hasAll([]string{"trace"}) {
		trace = row.under("trace")
	}
	// The copies within a download's trace have no input and output.
	observations := row.list("observations")
	if len(observations) == 0 {
		observations = trace.list("observations")
	}
	if !row.hasAll([]string{"observations"}) || slices.ContainsFunc(observations, func(o Row) bool { return o == nil }) {
		return errNoObservations
	}
	for _, o := range observations {
		d.add(observation(o, trace))
	}
	return nil
}

func observation(row, trace Row) *span {
	s := newSpan(row.text("name"))
	both := slices.Concat(row, trace)
	s.identifyLoosely(cmp.Or(row.text("traceId"), trace.text("id")), row.text("id"), row.text("parentObservationId"))
	s.Start, s.End = s.timeAt(row, "startTime"), s.timeAt(row, "endTime")
	if strings.EqualFold(row.text("level"), "ERROR") {
		s.Status, s.Message = evidence.Error, row.text("statusMessage")
	}

	// Of a span that came by OpenTelemetry, Langfuse keeps the attributes, resource and scope in the metadata.
	metadata := row.under("metadata")
	s.Attrs = attrsOf(metadata.under("attributes"), "")
	s.resource = attrsOf(metadata.under("resourceAttributes"), "")
	if len(s.resource) == 0 {
		s.resource = attrsOf(trace.under("metadata").under("resourceAttributes"), "")
	}
	s.Origin.Scope, s.Origin.ScopeVersion = metadata.text("scope.name"), metadata.text("scope.version")
	// Langfuse's own reading takes more spans for calls, and works cached tokens out of the input.
	if strings.HasPrefix(s.Origin.Scope, "langfuse") || dialect.Read(&s.Record).Role == dialect.Other && s.Attrs.First(kindNames...) == "" {
		s.takeLangfuseFields(row, metadata)
	}
	s.set("langfuse.observation.input", langfuseContent(row.get("input")))
	s.set("langfuse.observation.output", langfuseContent(row.get("output")))
	s.set("langfuse.user.id", both.text("userId"))
	s.set("session.id", both.text("sessionId"))
	s.set("langfuse.release", both.text("release"))
	s.set("langfuse.version", both.text("version"))
	if environment := both.text("environment"); environment != "default" {
		s.set("langfuse.environment", environment)
	}
	return s
}

// kindNames are the attributes in which the conventions say what a span is.
var kindNames = []string{"gen_ai.operation.name", "openinference.span.kind", "langsmith.span.kind", "ai.operationId", "traceloop.span.kind"}

// takeLangfuseFields writes an observation as Langfuse's SDK sends one.
func (s *span) takeLangfuseFields(row, metadata Row) {
	s.Origin.Scope = cmp.Or(s.Origin.Scope, "langfuse-sdk")
	s.set("langfuse.observation.type", strings.ToLower(strings.TrimSpace(row.text("type"))))
	s.set("langfuse.observation.model.name", row.text("model", "providedModelName"))
	s.set("langfuse.observation.usage_details", langfuseUsage(row))
	own := slices.DeleteFunc(slices.Clone(metadata), func(f field) bool {
		first, _, _ := strings.Cut(f.key, ".")
		return first == "attributes" || first == "resourceattributes" || first == "scope"
	})
	s.Attrs = append(s.Attrs, attrsOf(own, "langfuse.observation.metadata.")...)
}

func langfuseUsage(row Row) string {
	// Where none was provided, usageDetails holds Langfuse's own estimate.
	if row.hasAll([]string{"providedUsageDetails"}) {
		return objectOf(row.under("providedUsageDetails"))
	}
	if details := objectOf(row.under("usageDetails")); details != "" {
		return details
	}
	var counts Row
	for _, name := range [][]string{
		{"input", "inputUsage", "promptTokens"}, {"output", "outputUsage", "completionTokens"}, {"total", "totalUsage", "totalTokens"},
	} {
		if count := gjson.Parse(row.text("usage."+name[0], name[1], name[2])); count.Type == gjson.Number {
			counts = counts.with(name[0], count)
		}
	}
	if unit := row.text("usage.unit", "unit"); unit != "" && unit != "TOKENS" {
		return ""
	}
	return objectOf(counts)
}

// langfuseContent takes off the second encoding that Langfuse gives to an input or output that is a string.
func langfuseContent(value gjson.Result) string {
	if strings.HasPrefix(value.Str, `"`) && gjson.Valid(value.Str) {
		value = gjson.Parse(value.Str)
	}
	return textOf(value)
}
