package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

const openInferenceKind = "openinference.span.kind"

var openInference = sender{
	entries: []entry{
		{
			name: "OpenInference", ran: true,
			shows:  "Spans of the kinds `LLM`, `EMBEDDING` and `TOOL`.",
			tokens: "Complete. Its double count of the cache for Gemini's Interactions API is undone.",
		},
		{
			name:   "The Claude Agent SDK through OpenInference",
			shows:  "Tool calls. All of an agent's model requests count as one, and the run is blind.",
			tokens: "The sum on the agent's span.",
		},
	},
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

		providerName:      {"llm.provider", "llm.system"},
		finishReason:      {"llm.finish_reason"},
		agentName:         {"agent.name"},
		toolCallID:        {"tool.id", "tool_call.id"},
		inputTokens:       {"llm.token_count.prompt"},
		outputTokens:      {"llm.token_count.completion"},
		totalTokens:       {"llm.token_count.total"},
		cacheReadTokens:   {"llm.token_count.prompt_details.cache_read"},
		cacheWriteTokens:  {"llm.token_count.prompt_details.cache_write"},
		reasoningTokens:   {"llm.token_count.completion_details.reasoning"},
		inputAudioTokens:  {"llm.token_count.prompt_details.audio"},
		outputAudioTokens: {"llm.token_count.completion_details.audio"},
		Text:              {"tool.name", "llm.model_name", "embedding.model_name"},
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
	prepare: func(record *evidence.Record) {
		if answer := record.Attrs.Get("output.value"); record.Attrs.Get(openInferenceKind) == "LLM" && strings.HasPrefix(answer, "{") {
			derive(record, evidence.ResponseID, cmp.Or(gjson.Get(answer, "id").Str, gjson.Get(answer, "response_id").Str))
		}
	},
	read: readOpenInference,
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		scope := record.Origin.Scope
		c.countsCache = strings.Contains(scope, "openinference") && evidence.HoldsAny(scope, countingCache) &&
			record.Name != "generation" // Under the Agents SDK, only the Responses API gets cache counts.
		// For Gemini's Interactions API it adds the cached tokens to an input that has them already.
		if strings.HasSuffix(scope, "google_genai") && strings.Contains(record.Name, "Interactions") && c.cacheRead > 0 && c.input >= 2*c.cacheRead {
			c.input, c.total = c.input-c.cacheRead, absent
		}
	},
}

// countingCache are the instrumentations that write a cache count whenever it is not zero.
var countingCache = []string{"openai", "anthropic", "langchain", "bedrock", "google_genai", "claude_agent_sdk"}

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
