package wire

import (
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
)

// readUsage replaces the usage so far: every format that repeats it gives running totals.
func (a *Answer) readUsage(reported gjson.Result) {
	if !reported.IsObject() {
		return
	}
	var usage run.Usage
	switch a.api.format {
	case chatFormat:
		usage = openAIUsage(reported, "prompt_tokens", "completion_tokens")
	case responsesFormat:
		usage = openAIUsage(reported, "input_tokens", "output_tokens")
	case anthropicFormat:
		a.anthropic.update(reported)
		usage = a.anthropic.total()
	case geminiFormat:
		usage = geminiUsage(reported)
	}
	// Compatible servers send zeros until they know.
	if usage.Input+usage.Output > 0 {
		a.Usage = &usage
	}
}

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
			usage.CacheWrite = max(usage.CacheWrite, value.Get("cache_write_tokens").Int())
		case "completion_tokens_details", "output_tokens_details":
			usage.Reasoning = value.Get("reasoning_tokens").Int()
		case "prompt_cache_hit_tokens": // DeepSeek
			usage.CacheRead = max(usage.CacheRead, value.Int())
		case "cache_creation_input_tokens": // LiteLLM in front of Anthropic
			usage.CacheWrite = max(usage.CacheWrite, value.Int())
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

func geminiUsage(reported gjson.Result) run.Usage {
	thoughts := reported.Get("thoughtsTokenCount").Int()
	return run.Usage{
		Input:     reported.Get("promptTokenCount").Int() + reported.Get("toolUsePromptTokenCount").Int(),
		Output:    reported.Get("candidatesTokenCount").Int() + thoughts,
		CacheRead: reported.Get("cachedContentTokenCount").Int(),
		Reasoning: thoughts,
	}
}

// anthropicUsage holds disjoint counts. A later event overwrites only those that it names.
type anthropicUsage struct {
	uncached, cacheRead, cacheWrite, cacheWrite1h, output, thinking int64
	// compaction is billed, but left out of the counts above.
	compaction         run.Usage
	serviceTier, speed string
}

func (u *anthropicUsage) update(reported gjson.Result) {
	overwrite := func(count *int64, path string) {
		if value := reported.Get(path); value.Type == gjson.Number {
			*count = value.Int()
		}
	}
	overwrite(&u.uncached, "input_tokens")
	overwrite(&u.cacheRead, "cache_read_input_tokens")
	overwrite(&u.cacheWrite, "cache_creation_input_tokens")
	overwrite(&u.cacheWrite1h, "cache_creation.ephemeral_1h_input_tokens")
	overwrite(&u.output, "output_tokens")
	overwrite(&u.thinking, "output_tokens_details.thinking_tokens")
	keepFirst(&u.serviceTier, reported.Get("service_tier"))
	keepFirst(&u.speed, reported.Get("speed"))
	if iterations := reported.Get("iterations"); iterations.IsArray() {
		u.compaction = run.Usage{}
		for _, iteration := range iterations.Get(`#(type=="compaction")#`).Array() {
			step := anthropicUsage{compaction: u.compaction}
			step.update(iteration)
			u.compaction = step.total()
		}
	}
}

func (u *anthropicUsage) total() run.Usage {
	total := u.compaction
	total.Input += u.uncached + u.cacheRead + u.cacheWrite
	total.Output += u.output
	total.CacheRead += u.cacheRead
	total.CacheWrite += u.cacheWrite
	total.CacheWrite1h += u.cacheWrite1h
	total.Reasoning += u.thinking
	return total
}

func (u *anthropicUsage) tier() string {
	if u.speed == "fast" {
		return u.speed
	}
	return u.serviceTier
}
