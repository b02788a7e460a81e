package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
)

// geminiUsage reads generateContent. The prompt includes the cache; tools' results and thoughts stand beside the rest.
func geminiUsage(reported gjson.Result) run.Usage {
	thoughts := reported.Get("thoughtsTokenCount").Int()
	usage := run.Usage{
		Input:     reported.Get("promptTokenCount").Int() + reported.Get("toolUsePromptTokenCount").Int(),
		Output:    reported.Get("candidatesTokenCount").Int() + thoughts,
		CacheRead: reported.Get("cachedContentTokenCount").Int(),
		Reasoning: thoughts,
		// The second is Vertex's.
		Tier: cmp.Or(run.TierName(reported.Get("serviceTier").Str), run.TierName(reported.Get("trafficType").Str)),
	}
	usage.InputAudio, usage.InputImage = byModality(reported.Get("promptTokensDetails"), "tokenCount")
	usage.CacheReadAudio, usage.CacheReadImage = byModality(reported.Get("cacheTokensDetails"), "tokenCount")
	usage.OutputAudio, usage.OutputImage = byModality(reported.Get("candidatesTokensDetails"), "tokenCount")
	return usage
}

// interactionUsage reads the Interactions API, which counts in the same way under other names.
func interactionUsage(reported gjson.Result) run.Usage {
	thoughts := reported.Get("total_thought_tokens").Int()
	usage := run.Usage{
		Input:       reported.Get("total_input_tokens").Int() + reported.Get("total_tool_use_tokens").Int(),
		Output:      reported.Get("total_output_tokens").Int() + thoughts,
		CacheRead:   reported.Get("total_cached_tokens").Int(),
		Reasoning:   thoughts,
		WebSearches: reported.Get(`grounding_tool_count.#(type=="google_search").count`).Int(),
	}
	if reported.Get(`grounding_tool_count.#(type=="google_maps").count`).Int() > 0 {
		usage.OtherTools = "grounding with Google Maps"
	}
	usage.InputAudio, usage.InputImage = byModality(reported.Get("input_tokens_by_modality"), "tokens")
	usage.CacheReadAudio, usage.CacheReadImage = byModality(reported.Get("cached_tokens_by_modality"), "tokens")
	usage.OutputAudio, usage.OutputImage = byModality(reported.Get("output_tokens_by_modality"), "tokens")
	return usage
}

func byModality(details gjson.Result, count string) (audio, image int64) {
	for _, detail := range details.Array() {
		switch strings.ToLower(detail.Get("modality").Str) {
		case "audio":
			audio += detail.Get(count).Int()
		case "image":
			image += detail.Get(count).Int()
		}
	}
	return audio, image
}
