package wire

import (
	"math"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
)

// openAIUsage reads OpenAI's APIs and the servers that copy them. The input includes the cache.
func openAIUsage(reported gjson.Result, input, output string) run.Usage {
	var usage run.Usage
	var total int64
	reported.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case input:
			usage.Input = value.Int()
		case output:
			usage.Output = value.Int()
		case "total_tokens":
			total = value.Int()
		case "prompt_tokens_details", "input_tokens_details":
			usage.CacheRead = max(usage.CacheRead, value.Get("cached_tokens").Int())
			usage.CacheWrite12h = value.Get("cache_write_tokens_details.ttl_12h_tokens").Int()
			usage.CacheWrite1h = value.Get("cache_creation_token_details.ephemeral_1h_input_tokens").Int() // LiteLLM
			usage.CacheWrite = max(usage.CacheWrite, value.Get("cache_write_tokens").Int(), usage.CacheWrite12h, usage.CacheWrite1h)
			usage.InputAudio, usage.InputImage = value.Get("audio_tokens").Int(), value.Get("image_tokens").Int()
		case "completion_tokens_details", "output_tokens_details":
			usage.Reasoning = value.Get("reasoning_tokens").Int()
			usage.OutputAudio, usage.OutputImage = value.Get("audio_tokens").Int(), value.Get("image_tokens").Int()
		case "prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens": // DeepSeek, Moonshot and LiteLLM
			usage.CacheRead = max(usage.CacheRead, value.Int())
		case "cache_creation_input_tokens": // LiteLLM in front of Anthropic
			usage.CacheWrite = max(usage.CacheWrite, value.Int())
		case "server_tool_use": // OpenRouter and LiteLLM
			usage.WebSearches = value.Get("web_search_requests").Int()
		case "num_search_queries": // Perplexity
			usage.WebSearches = value.Int()
		}
		return true
	})
	switch {
	case usage.Input+usage.Output == 0:
		// Some embedding servers give only the total.
		usage.Input = total
	case usage.Reasoning > 0 && total == usage.Input+usage.Output+usage.Reasoning:
		// The total shows that this server counts reasoning beside the output, not inside it.
		usage.Output += usage.Reasoning
	}
	return usage
}

// statedCharge returns the dollars that OpenRouter, Perplexity or xAI say they charged, or nil.
func statedCharge(reported gjson.Result) *decimal.Decimal {
	cost, ownKey := reported.Get("cost"), reported.Get("is_byok")
	if cost.IsObject() {
		cost = cost.Get("total_cost")
	}
	charge, stated := dollars(cost, 0)
	if !stated {
		const tickPlaces = 10
		charge, stated = dollars(reported.Get("cost_in_usd_ticks"), tickPlaces)
	}
	if ownKey.Bool() {
		// The cost is then only OpenRouter's fee, and the model's maker bills the rest.
		upstream, known := dollars(reported.Get("cost_details.upstream_inference_cost"), 0)
		charge, stated = charge.Add(upstream), known
	}
	// A gateway writes 0 for a model whose price it lacks. From OpenRouter it means free.
	if !stated || charge.IsZero() && !ownKey.Exists() {
		return nil
	}
	return &charge
}

// dollars reads an amount in units of 10^-places dollars.
func dollars(amount gjson.Result, places int32) (_ decimal.Decimal, valid bool) {
	const mostDollars, keptPlaces = 100_000, 12
	if amount.Type != gjson.Number || !(amount.Num >= 0 && amount.Num < mostDollars*math.Pow10(int(places))) {
		return decimal.Zero, false
	}
	return decimal.NewFromFloat(amount.Num).Shift(-places).Round(keptPlaces), true
}
