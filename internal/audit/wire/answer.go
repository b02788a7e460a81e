package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

// Answer is what a model's answer said of itself.
type Answer struct {
	ID, Model string
	// Stop is why the answer ended, in the provider's word, and empty if it gave none.
	Stop string
	// Background marks an answer that the provider works out after the request has ended.
	Background bool
	// Usage is nil when the answer reported none.
	Usage *run.Usage
}

// Read interprets the attribute evidence.Answer. It tells the providers' formats apart by their
// shape, since a gateway can serve any of them under any path.
func Read(attribute string) Answer { return parseKept(attribute).answer() }

func (k kept) answer() Answer {
	a := Answer{
		ID:    k.get("id", "responseId").Str,
		Model: k.get("model", "modelVersion").Str,
		Stop: k.get("delta.stop_reason", "stop_reason", "stopReason", "choices.0.finish_reason", "candidates.0.finishReason",
			"promptFeedback.blockReason", "incomplete_details.reason").Str,
	}
	switch status := k.get("status").Str; status {
	case "queued", "in_progress":
		a.Background = status == "queued"
	default:
		a.Stop = cmp.Or(a.Stop, status)
	}
	a.Background = a.Background || k.get("background").Raw == "true"

	usage := k.tokens(&a)
	// Compatible servers send zeros until they know.
	if usage.Input+usage.Output == 0 || !plausible(&usage) {
		return a
	}
	// A stream opens with the tier that was asked for and ends with the one it got.
	tier := k.get("service_tier", "serviceTier", bedrockHeaders+"service-tier")
	usage.Tier = cmp.Or(usage.Tier, run.TierName(cmp.Or(tier.Str, tier.Get("type").Str)))
	usage.StatedUSD = statedCharge(k.get("usage"))
	k.countTools(&usage)
	a.Usage = &usage
	return a
}

func (k kept) tokens(a *Answer) run.Usage {
	reported := k.get("usage", "x_groq.usage")
	has := func(field string) bool { return reported.Get(field).Exists() }
	switch metadata := k.get("usageMetadata"); {
	case metadata.Exists():
		usage := geminiUsage(metadata)
		usage.LowerBound = a.Stop == "" && a.ID != ""
		return usage
	case has("total_input_tokens"), has("total_output_tokens"):
		return interactionUsage(reported)
	case has("inputTokens"):
		return converseUsage(reported)
	case has("prompt_tokens"), has("completion_tokens"):
		return openAIUsage(reported, "prompt_tokens", "completion_tokens")
	case k["message.usage"] != "", has("input_tokens") && !has("input_tokens_details") && !has("output_tokens_details.reasoning_tokens"):
		return k.anthropicUsage(a)
	case reported.IsObject():
		return openAIUsage(reported, "input_tokens", "output_tokens")
	}
	return k.invocationUsage()
}

// countTools counts the uses of built-in tools that the usage object leaves out.
func (k kept) countTools(usage *run.Usage) {
	var searches int64
	var others []string
	for _, item := range k.get("output.#.type").Array() {
		switch item.Str {
		case "web_search_call":
			searches++
		case "file_search_call":
			usage.FileSearches++
		case "code_interpreter_call", "image_generation_call":
			// One is billed by the container, and the other at the rates of a model that the answer does not name.
			if name := strings.ReplaceAll(strings.TrimSuffix(item.Str, "_call"), "_", " "); !slices.Contains(others, name) {
				others = append(others, name)
			}
		}
	}
	for _, action := range k.get("output.#.action.type").Array() {
		if action.Str == "open_page" || action.Str == "find_in_page" || action.Str == "find" {
			searches--
		}
	}
	if billed := k.get("tool_usage").Get("web_search.num_requests"); billed.Exists() {
		searches = billed.Int()
	}
	searches = max(searches, k.get("candidates.0.groundingMetadata.webSearchQueries.#").Int())
	usage.WebSearches = min(max(usage.WebSearches, searches), run.MaxTokens)
	usage.OtherTools = cmp.Or(usage.OtherTools, strings.Join(others, " and "))
}

func plausible(u *run.Usage) bool {
	counts := []int64{
		u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWrite1h, u.CacheWrite12h, u.Reasoning,
		u.InputAudio, u.InputImage, u.CacheReadAudio, u.CacheReadImage, u.OutputAudio, u.OutputImage,
	}
	return slices.Min(counts) >= 0 && slices.Max(counts) <= run.MaxTokens
}
