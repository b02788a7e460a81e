package tracefile

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// langSmith is a run of LangSmith's API or SDK, with any child runs that it holds.
var langSmith = format{
	name:  "LangSmith",
	marks: [][]string{{"id", "run_type", "start_time"}},
	read: func(d *decoder, row Row) error {
		readRun(d, row, "", "", 0)
		return nil
	},
}

// readRun writes a run as LangSmith's OpenTelemetry export does.
func readRun(d *decoder, row Row, trace, parent string, depth int) {
	s := newSpan(row.text("name"))
	id, extra := row.text("id"), row.under("extra")
	metadata := extra.under("metadata")
	// A dotted order begins with the root's start and id.
	root, _, _ := strings.Cut(row.text("dotted_order"), ".")
	_, root, _ = strings.Cut(root, "Z")
	parent = cmp.Or(row.text("parent_run_id"), parent)
	trace = cmp.Or(metadata.text("OTEL_TRACE_ID"), trace, row.text("trace_id"), root)
	if trace == "" && parent == "" {
		trace = id
	}
	s.identifyLoosely(trace, id, parent)
	s.Start, s.End = s.timeAt(row, "start_time"), s.timeAt(row, "end_time")
	if s.Message = row.text("error"); s.Message != "" {
		s.Status = evidence.Error
	}
	// That export makes up new span ids. Under a scope of their own, these runs are its twins and not its repeats.
	s.Origin.Scope = "langsmith.runs"
	s.resource = attrsOf(Row{}.with("service.name", row.get("session_name")), "")
	s.Attrs = attrsOf(metadata, "langsmith.metadata.")
	kind := strings.ToLower(strings.TrimSpace(row.text("run_type")))
	s.set("langsmith.span.kind", kind)
	s.set("gen_ai.prompt", textOf(structured(row.get("inputs"))))
	s.set("gen_ai.completion", textOf(structured(row.get("outputs"))))
	s.set("session.id", metadata.text("thread_id", "session_id", "conversation_id"))
	s.set("user.id", metadata.text("user_id"))
	switch kind {
	case "tool":
		s.set("gen_ai.tool.call.id", extra.text("tool_call_id", "metadata.tool_call_id"))
	case "llm", "embedding":
		s.takeModelRun(row, extra)
	}
	const deepest = 200
	children := row.list("child_runs")
	if depth == deepest && len(children) > 0 {
		s.failf("its runs are nested more than %d deep", deepest)
		children = nil
	}
	d.add(s)
	for _, child := range children {
		readRun(d, child, trace, id, depth+1)
	}
}

func (s *span) takeModelRun(row, extra Row) {
	outputs := row.under("outputs")
	s.set("gen_ai.request.model", cmp.Or(extra.text("metadata.ls_model_name", "invocation_params.model", "invocation_params.model_name"), row.text("inputs.model")))
	s.set("gen_ai.response.model", outputs.text("model", "llm_output.model_name"))
	s.set("gen_ai.response.id", outputs.text("id"))
	s.set("langsmith.metadata.usage_metadata", outputs.text("usage_metadata"))
	// LangSmith estimates the prompt of a run that reported no usage, also of one that was refused.
	if s.Status == evidence.Error {
		return
	}
	s.set("gen_ai.usage.input_tokens", row.text("prompt_tokens", "outputs.usage.prompt_tokens", "outputs.llm_output.token_usage.prompt_tokens"))
	s.set("gen_ai.usage.output_tokens", row.text("completion_tokens", "outputs.usage.completion_tokens", "outputs.llm_output.token_usage.completion_tokens"))
	s.set("gen_ai.usage.cache_read.input_tokens", row.text("prompt_token_details.cache_read"))
	s.set("gen_ai.usage.cache_creation.input_tokens", row.text("prompt_token_details.cache_creation"))
}
