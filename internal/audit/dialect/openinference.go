package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

const openInferenceKind = "openinference.span.kind"

var openInference = sender{
	marks: []string{openInferenceKind},
	names: names{
		Prompt:     {"llm.prompts", "llm.prompts.", "llm.input_messages."},
		Completion: {"llm.output_messages.", "llm.completions.", "llm.choices."},
		Input:      {"input.value"},
		Output:     {"output.value"},
		Parameters: {"llm.invocation_parameters", "embedding.invocation_parameters"},
		Bulk: {
			"input.images.", "output.images.", "tool.parameters", "llm.function_call", "llm.tools.", "llm.prompt_template.template",
			"llm.prompt_template.variables", "embedding.embeddings.", "retrieval.documents.",
			"reranker.query", "reranker.input_documents.", "reranker.output_documents.",
		},

		providerName:     {"llm.provider", "llm.system"},
		finishReason:     {"llm.finish_reason"},
		agentName:        {"agent.name"},
		toolCallID:       {"tool.id", "tool_call.id"},
		inputTokens:      {"llm.token_count.prompt"},
		outputTokens:     {"llm.token_count.completion"},
		totalTokens:      {"llm.token_count.total"},
		cacheReadTokens:  {"llm.token_count.prompt_details.cache_read"},
		cacheWriteTokens: {"llm.token_count.prompt_details.cache_write"},
		reasoningTokens:  {"llm.token_count.completion_details.reasoning"},
		Text:             {"tool.name", "llm.model_name", "embedding.model_name"},
	},
	role: func(record *evidence.Record) (Role, bool) {
		switch strings.ToUpper(record.Attrs.Get(openInferenceKind)) {
		case "LLM", "EMBEDDING":
			return Model, true
		case "TOOL":
			return Tool, true
		case "UNKNOWN":
			return Other, false
		}
		return Other, true
	},
	read: readOpenInference,
}

func readOpenInference(record *evidence.Record, facts *Facts) {
	attrs, scope := record.Attrs, record.Origin.Scope
	// These instrumentations listen to a framework's callbacks, and so cannot set the context.
	facts.Detached = strings.Contains(scope, "openinference") && evidence.HoldsAny(scope, []string{"langchain", "agents", "llama"})
	switch facts.Role {
	case Model:
		// llm.model_name is the answering model in some instrumentations, and absent on a failure.
		named := attrs.First("llm.model_name", "embedding.model_name")
		requested := gjson.Get(attrs.First("llm.invocation_parameters", "embedding.invocation_parameters"), "model").Str
		facts.Target.Name = cmp.Or(requested, gjson.Get(attrs.Get("metadata"), "ls_model_name").Str, named, facts.Target.Name)
		facts.Turn.ResponseModel = cmp.Or(named, facts.Turn.ResponseModel)
		facts.Turn.Embedding = strings.EqualFold(attrs.Get(openInferenceKind), "EMBEDDING")
	case Tool:
		facts.Target.Name = cmp.Or(attrs.First("gen_ai.tool.name", "tool.name"), record.Name)
	}
}
