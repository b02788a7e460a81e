package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

func readOpenLLMetry(record *evidence.Record, facts *Facts) bool {
	attrs := record.Attrs
	kind, request := attrs.Get("traceloop.span.kind"), attrs.Get("llm.request.type")
	switch {
	case kind == "tool":
		readTool(record, facts, cmp.Or(attrs.Get("traceloop.entity.name"), strings.TrimSuffix(record.Name, ".tool")))
		facts.Tool.OverMCP = strings.Contains(record.Origin.Scope, "mcp") && record.SpanKind == evidence.Client
	case request != "":
		readModel(record, facts, "", attrs.Get("llm.request.model"))
		facts.Turn.Embedding = request == "embedding"
	default:
		return kind != "" && attrs.Get("gen_ai.operation.name") == ""
	}
	return true
}

// endedEarly recognises a stream that broke, whose span OpenLLMetry for Python closes as a success.
func endedEarly(record *evidence.Record, facts *Facts) bool {
	attrs := record.Attrs
	return !facts.Error.Failed && isTrue(attrs.Get("gen_ai.is_streaming")) && facts.Turn.ResponseID != "" &&
		facts.Turn.Usage == nil && attrs.Get("gen_ai.response.finish_reasons") == ""
}
