package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

var openLLMetry = sender{
	entries: []entry{{
		name: "OpenLLMetry", ran: true,
		shows:  "Model and tool calls.",
		tokens: "For Anthropic in Node, input leaves the cache out. For Gemini, output leaves the thinking out.",
	}},
	scopes: []string{"@traceloop/", "opentelemetry.instrumentation.anthropic"},
	marks:  []string{"traceloop.span.kind", "llm.request.type", "gen_ai.is_streaming"},
	names: names{
		Input:  {"traceloop.entity.input"},
		Output: {"traceloop.entity.output"},
		Bulk:   {"llm.headers", "llm.request.functions.", "traceloop.prompt.template", "traceloop.prompt.template_variables."},
		Text:   {"traceloop.entity.name"},

		requestModel: {"llm.request.model"},
		inputTokens:  {"llm.usage.prompt_tokens"},
		outputTokens: {"llm.usage.completion_tokens"},
		totalTokens:  {"llm.usage.total_tokens"},
	},
	role: func(record *evidence.Record) (Role, bool) {
		attrs := record.Attrs
		kind := attrs.Get("traceloop.span.kind")
		switch {
		case kind == "tool":
			return Tool, true
		case attrs.Get("llm.request.type") != "":
			return Model, true
		}
		return Other, kind != "" && attrs.Get("gen_ai.operation.name") == ""
	},
	read: readOpenLLMetry,
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		c.cacheApart = record.Origin.Scope == "@traceloop/instrumentation-anthropic"
	},
}

func readOpenLLMetry(record *evidence.Record, facts *Facts) {
	attrs, scope := record.Attrs, record.Origin.Scope
	facts.Detached = scope == "opentelemetry.instrumentation.anthropic"
	switch {
	case facts.Role == Tool && attrs.Get("traceloop.span.kind") == "tool":
		facts.Target.Name = cmp.Or(attrs.First("gen_ai.tool.name", "traceloop.entity.name"), strings.TrimSuffix(record.Name, ".tool"))
		facts.Tool.OverMCP = strings.Contains(scope, "mcp") && record.SpanKind == evidence.Client
	case facts.Role == Model:
		facts.Turn.Embedding = facts.Turn.Embedding || attrs.Get("llm.request.type") == "embedding"
		if endedEarly(attrs, facts) {
			facts.Error = Error{Failed: true, Message: "the stream ended before its last event"}
		}
	}
}

// endedEarly recognises a stream that broke, whose span OpenLLMetry for Python closes as a success.
func endedEarly(attrs evidence.Attrs, facts *Facts) bool {
	return !facts.Error.Failed && isTrue(attrs.Get("gen_ai.is_streaming")) && facts.Turn.ResponseID != "" &&
		attrs.Get("gen_ai.response.finish_reasons") == "" &&
		max(number(attrs.Get("gen_ai.usage.input_tokens")), number(attrs.Get("gen_ai.usage.output_tokens"))) <= 0
}
