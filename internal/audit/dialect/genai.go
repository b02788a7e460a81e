package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// genAI is OpenTelemetry's gen_ai convention, under its old and new names.
var genAI = sender{
	entries: []entry{{
		name: "OpenTelemetry's gen_ai convention, old and new names", ran: true,
		shows:  "Model and tool calls.",
		tokens: "Complete where it has cache counts.",
	}},
	sent: always,
	names: names{
		Prompt:       {"gen_ai.input.messages", "gen_ai.content.prompt", "gen_ai.prompt."},
		Instructions: {"gen_ai.system_instructions"},
		Completion:   {"gen_ai.output.messages", "gen_ai.content.completion", "gen_ai.completion."},
		Input:        {"gen_ai.prompt"},
		Output:       {"gen_ai.completion"},
		Arguments:    {"gen_ai.tool.call.arguments"},
		Result:       {"gen_ai.tool.call.result"},
		Bulk: {
			"gen_ai.prompt.variable.", "gen_ai.tool.definitions", "gen_ai.retrieval.documents", "gen_ai.retrieval.query.text",
			"gen_ai.task.input", "gen_ai.task.output",
		},
		Text: {"gen_ai.conversation.id"},

		providerName:  {"gen_ai.provider.name", "gen_ai.system"},
		requestModel:  {"gen_ai.request.model"},
		responseModel: {"gen_ai.response.model"},
		responseID:    {"gen_ai.response.id"},
		finishReason:  {"gen_ai.response.finish_reasons"},
		serviceTier: {
			"openai.response.service_tier", "gen_ai.openai.response.service_tier", "openai.request.service_tier", "gen_ai.openai.request.service_tier",
		},
		agentName:       {"gen_ai.agent.name"},
		toolName:        {"gen_ai.tool.name"},
		toolCallID:      {"gen_ai.tool.call.id"},
		inputTokens:     {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"},
		outputTokens:    {"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"},
		totalTokens:     {"gen_ai.usage.total_tokens"},
		cacheReadTokens: {"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.input_tokens.cached"},
		cacheWriteTokens: {
			"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens",
			"gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.cache_write_input_tokens",
		},
		inputAudioTokens:     {"gen_ai.usage.audio.input_tokens"},
		cacheReadAudioTokens: {"gen_ai.usage.audio.cache_read.input_tokens"},
		outputAudioTokens:    {"gen_ai.usage.audio.output_tokens"},
		reasoningTokens:      {"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"},
	},
	role: genAIRole,
	read: readGenAI,
}

func genAIRole(record *evidence.Record) (Role, bool) {
	attrs := record.Attrs
	switch operation := attrs.Get("gen_ai.operation.name"); operation {
	case "chat", "generate_content", "text_completion", "completion", "responses", "embeddings", "embedding":
		return Model, true
	case "execute_tool":
		return Tool, true
	case "":
		// These spans are from before gen_ai.operation.name was required.
		if attrs.Get("gen_ai.tool.name") != "" && !isHTTPClient(record) {
			return Tool, true
		}
		return Model, describesRequest(record) && !strings.HasPrefix(record.Name, "invoke_agent")
	default:
		// An operation that the convention does not name is a model's if it has an answer, and is no agent's.
		answered := attrs.First("gen_ai.response.id", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens") != ""
		return Model, answered && describesRequest(record) && !evidence.HoldsAny(operation, outerOperations)
	}
}

// outerOperations are parts of the names of operations that hold model calls, and repeat their usage.
var outerOperations = []string{"agent", "invoke_", "workflow", "chain", "step", "turn", "cycle", "task", "session", "framework", "retriev", "eval"}

// describesRequest wants more than a model's name, which baggage copies onto every span of a trace.
func describesRequest(record *evidence.Record) bool {
	model := record.Attrs.First("gen_ai.request.model", "gen_ai.response.model")
	if model == "" || record.SpanKind == evidence.Server || record.Attrs.First("db.system", "db.system.name") != "" {
		return false
	}
	said := valuesOf(record.Attrs)
	return cmp.Or(said[providerName], said[responseModel], said[responseID], said[inputTokens], said[outputTokens]) != "" ||
		record.Attrs.Get(evidence.PromptHash) != "" || evidence.HoldsAny(strings.ToLower(record.Name), []string{model, "chat", "llm", "completion", "generat"})
}

func readGenAI(record *evidence.Record, facts *Facts) {
	operation := record.Attrs.Get("gen_ai.operation.name")
	if facts.Role == Tool && operation == "execute_tool" {
		facts.Target.Name = cmp.Or(facts.Target.Name, strings.TrimPrefix(record.Name, "execute_tool "))
	}
	if facts.Role != Model {
		return
	}
	facts.Turn.Embedding = strings.HasPrefix(operation, "embedding")
	// An instrumentation wraps a call of the provider's SDK, which retries within it.
	if strings.Contains(record.Origin.Scope, "instrumentation") {
		facts.Inside = facts.providerSDK()
	}
}

func (f *Facts) providerSDK() Retrier { return Retrier{run.SDKLayer, ProviderSDK(f.Target.Provider)} }

// ProviderSDK returns the official SDK of a provider, where it is one that the audit knows.
func ProviderSDK(provider string) run.Library {
	switch {
	case strings.Contains(provider, "openai"), provider == "azure":
		return run.OpenAISDK
	case provider == "anthropic":
		return run.AnthropicSDK
	}
	return ""
}

// messageRoles maps the events of the older convention to the role of their message.
var messageRoles = map[string]string{
	"gen_ai.system.message":    "system",
	"gen_ai.user.message":      "user",
	"gen_ai.assistant.message": "assistant",
	"gen_ai.tool.message":      "tool",
	"gen_ai.choice":            "choice",
}

// MessageRole says whose message an event holds: "system", "user", "assistant" or "tool" in a
// prompt, and "choice" for the completion. It is "" for any other event.
func MessageRole(event string) string { return messageRoles[event] }
