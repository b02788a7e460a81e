package dialect

import (
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// maxTokens is ten times the largest context window on offer. A count above it is a fault of
// the sender, and the attempt's usage is missing rather than a figure that swamps all totals.
const maxTokens = 100_000_000

type tokenCounts struct {
	input, output, cacheRead, cacheWrite, cacheWrite1h, reasoning string
}

func readUsage(record *evidence.Record) (usage *run.Usage, cacheCounted bool) {
	attrs := record.Attrs
	counts := tokenCounts{
		input: attrs.First("gen_ai.usage.input_tokens", "llm.token_count.prompt", "gen_ai.usage.prompt_tokens",
			"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens", "llm.usage.prompt_tokens"),
		output: attrs.First("gen_ai.usage.output_tokens", "llm.token_count.completion", "gen_ai.usage.completion_tokens",
			"ai.usage.outputTokens", "ai.usage.completionTokens", "llm.usage.completion_tokens"),
	}
	if counts.input == "" && counts.output == "" {
		return nil, false
	}
	counts.cacheRead = attrs.First("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read",
		"gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.details.cache_read_tokens",
		"gen_ai.usage.details.cache_read_input_tokens", "gen_ai.usage.input_tokens.cached",
		"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens")
	counts.cacheWrite = attrs.First("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_write.input_tokens",
		"llm.token_count.prompt_details.cache_write", "gen_ai.usage.cache_creation_input_tokens",
		"gen_ai.usage.cache_write_input_tokens", "gen_ai.usage.details.cache_write_tokens",
		"gen_ai.usage.details.cache_creation_input_tokens", "ai.usage.inputTokenDetails.cacheWriteTokens")
	counts.cacheWrite1h = attrs.Get(evidence.CacheWrite1hTokens)
	counts.reasoning = attrs.First("gen_ai.usage.reasoning.output_tokens", "llm.token_count.completion_details.reasoning",
		"gen_ai.usage.reasoning_tokens", "gen_ai.usage.details.reasoning_tokens", "ai.usage.reasoningTokens")
	excludesCache := record.Origin.Scope == "@traceloop/instrumentation-anthropic"
	tier := attrs.First("openai.response.service_tier", "gen_ai.openai.response.service_tier",
		"openai.request.service_tier", "gen_ai.openai.request.service_tier")
	return counts.usage(excludesCache, tier), counts.cacheRead != ""
}

// usage returns nil when the counts are absent or cannot be true.
func (c tokenCounts) usage(excludesCache bool, tier string) *run.Usage {
	sound := true
	count := func(text string) int64 {
		value := number(text)
		sound = sound && (text == "" || value >= 0 && value <= maxTokens)
		return max(value, 0)
	}
	usage := run.Usage{
		Input: count(c.input), Output: count(c.output), Reasoning: count(c.reasoning),
		CacheRead: count(c.cacheRead), CacheWrite: count(c.cacheWrite), CacheWrite1h: count(c.cacheWrite1h),
	}
	// Input cannot be smaller than a part of it, so such a sender leaves the cache out.
	if cached := usage.CacheRead + usage.CacheWrite; excludesCache || usage.Input < cached {
		usage.Input += cached
	}
	if usage.Output < usage.Reasoning {
		usage.Output += usage.Reasoning
	}
	// No served request has zero tokens: libraries write zeros where they know nothing.
	if !sound || usage.Input+usage.Output == 0 {
		return nil
	}
	usage.CacheWrite1h = min(usage.CacheWrite1h, usage.CacheWrite)
	switch tier {
	case "batch", "flex", "priority", "fast":
		usage.Tier = tier
	}
	return &usage
}
