package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

var vercelSDK = Retrier{run.SDKLayer, run.VercelAI}

// vercel is the Vercel AI SDK. Up to version 6 it has names of its own, and from 7 on it speaks gen_ai.
var vercel = sender{
	entries: []entry{
		{
			name: "Vercel AI 6 and 7", ran: true,
			shows:  "Model and tool calls. Version 6 has a span for each try.",
			tokens: "Complete.",
		},
		{
			name: "Vercel AI 5", ran: true,
			shows:  "Each try of a model, and tool calls.",
			tokens: "The provider's own counts, completed from `providerMetadata`. For Bedrock, `generateText` does not count cache reads.",
		},
	},
	marks: []string{"ai.operationId"},
	sent:  func(record *evidence.Record) bool { return record.Origin.Scope == "gen_ai" },
	names: names{
		finishReason: {"ai.response.finishReason"},
		Prompt:       {"ai.prompt", "ai.prompt.messages", "ai.value", "ai.values"},
		Completion: {
			"ai.response.text", "ai.response.object", "ai.response.reasoning", "ai.response.toolCalls", "ai.result.text", "ai.result.object",
		},
		Arguments: {"ai.toolCall.args", "ai.toolCall.input"},
		Result:    {"ai.toolCall.result", "ai.toolCall.output"},
		Bulk:      {"ai.prompt.tools", "ai.embedding", "ai.embeddings", "ai.documents"},
		Figures:   {"ai.response.providerMetadata"},

		providerName:     {"ai.model.provider"},
		requestModel:     {"ai.model.id"},
		responseModel:    {"ai.response.model"},
		responseID:       {"ai.response.id"},
		toolName:         {"ai.toolCall.name"},
		toolCallID:       {"ai.toolCall.id"},
		inputTokens:      {"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"},
		outputTokens:     {"ai.usage.outputTokens", "ai.usage.completionTokens"},
		totalTokens:      {"ai.usage.totalTokens"},
		cacheReadTokens:  {"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"},
		cacheWriteTokens: {"ai.usage.inputTokenDetails.cacheWriteTokens"},
		reasoningTokens:  {"ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"},
	},
	role: func(record *evidence.Record) (Role, bool) {
		switch operation := record.Attrs.Get("ai.operationId"); {
		case operation == "ai.toolCall":
			return Tool, true
		case strings.Contains(operation, ".do"):
			return Model, true
		default:
			return Other, operation != ""
		}
	},
	read: func(record *evidence.Record, facts *Facts) {
		switch operation := record.Attrs.Get("ai.operationId"); {
		case facts.Role != Model:
		case operation == "":
			facts.Inside = vercelSDK
		default:
			facts.Turn.Embedding = strings.HasSuffix(operation, ".doEmbed")
			facts.TryOf, facts.ShowsTries, facts.Inside = vercelSDK, true, Retrier{}
		}
	},
	count: countVercel,
}

// countVercel mends versions 4 and 5, which pass on each provider's own counts, and the rest only in providerMetadata.
func countVercel(record *evidence.Record, facts *Facts, c *counts) {
	metadata := gjson.Parse(record.Attrs.Get("ai.response.providerMetadata"))
	for _, provider := range metadata.ForEach {
		c.take("usageMetadata", provider.Get("usageMetadata").Raw)
	}
	c.take("usage", metadata.Get("anthropic.usage").Raw)
	if record.Attrs.Get("ai.operationId") == "" || record.Attrs.First("ai.usage.inputTokenDetails.noCacheTokens", "ai.usage.inputTokenDetails.cacheReadTokens") != "" {
		return
	}
	// A stream's span has these as attributes, whenever the provider counts them.
	c.cacheRead = max(c.cacheRead, tokensAt(metadata, "anthropic.cacheReadInputTokens", "bedrock.usage.cacheReadInputTokens", "openai.cachedPromptTokens"))
	if written := tokensAt(metadata, "anthropic.cacheCreationInputTokens", "bedrock.usage.cacheWriteInputTokens"); written > 0 {
		c.cacheWrite = written
	}
	c.cacheApart = evidence.HoldsAny(facts.Target.Provider, []string{"anthropic", "bedrock"})
	if c.reasoningApart = strings.HasPrefix(facts.Target.Provider, "google") && !c.cacheApart; c.reasoningApart && c.answered == nil && max(c.reasoning, c.total) == absent {
		c.omits = "thinking"
	}
}
