package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
)

// anthropicCounts is a usage object and those before it in the stream. A later one overwrites
// only the fields that it names.
type anthropicCounts []gjson.Result

func (c anthropicCounts) get(path string) gjson.Result {
	for _, reported := range c {
		if value := reported.Get(path); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// step adds up the input, whose counts are disjoint.
func (c anthropicCounts) step() run.Inference {
	read, written := c.get("cache_read_input_tokens").Int(), c.get("cache_creation_input_tokens").Int()
	return run.Inference{
		Input: c.get("input_tokens").Int() + read + written, Output: c.get("output_tokens").Int(), CacheRead: read, CacheWrite: written,
		CacheWrite1h: min(c.get("cache_creation.ephemeral_1h_input_tokens").Int(), written),
	}
}

func (k kept) anthropicUsage(a *Answer) run.Usage {
	counts := anthropicCounts{k.get("usage"), gjson.Parse(k["message.usage"])}
	answering, others := iterations(counts.get("iterations").Array(), a.Model)
	if answering.Model == "" {
		answering = counts.step()
	}
	// A stream names the model that was asked, and not the one that took over.
	a.Model = cmp.Or(answering.Model, a.Model)
	usage := run.Usage{
		Input: answering.Input, Output: answering.Output,
		CacheRead: answering.CacheRead, CacheWrite: answering.CacheWrite, CacheWrite1h: answering.CacheWrite1h,
		Reasoning:   counts.get("output_tokens_details.thinking_tokens").Int(),
		WebSearches: counts.get("server_tool_use.web_search_requests").Int(),
		Tier:        cmp.Or(run.TierName(counts.get("speed").Str), run.TierName(counts.get("service_tier").Str)),
		Waived:      a.Stop == "refusal" && answering.Output == 0,
		LowerBound:  k["message.usage"] != "" && a.Stop == "" && k.get("type").Str != "message_stop",
	}
	if geo := strings.ToLower(counts.get("inference_geo").Str); geo != "global" && geo != "not_available" {
		usage.Geo = geo
	}
	for _, step := range others {
		usage.Include(step)
	}
	return usage
}

// iterations returns the steps that the top-level counts leave out. Where a fallback model
// answered, it also returns that model's name and share.
func iterations(listed []gjson.Result, named string) (fallback run.Inference, others []run.Inference) {
	last := slices.IndexFunc(listed, func(i gjson.Result) bool { return i.Get("type").Str == "fallback_message" })
	if last >= 0 {
		fallback.Model = cmp.Or(listed[last].Get("model").Str, named)
	}
	for _, iteration := range listed {
		step := anthropicCounts{iteration}.step()
		step.Kind, step.Model = strings.TrimSuffix(iteration.Get("type").Str, "_message"), iteration.Get("model").Str
		switch previous := len(others) - 1; {
		case step.Kind != "message" && step.Kind != "fallback":
			others = append(others, step)
		case last < 0:
			// The top-level counts are the sum of these.
		case step.Kind == "fallback" || step.Model == fallback.Model:
			fallback = plus(fallback, step)
		case previous >= 0 && others[previous].Kind == run.Declined && others[previous].Model == step.Model:
			// A model can take several turns with the provider's tools before it declines.
			others[previous] = plus(others[previous], step)
		default:
			step.Kind = run.Declined
			others = append(others, step)
		}
	}
	return fallback, others
}

func plus(a, b run.Inference) run.Inference {
	a.Input, a.Output = a.Input+b.Input, a.Output+b.Output
	a.CacheRead, a.CacheWrite, a.CacheWrite1h = a.CacheRead+b.CacheRead, a.CacheWrite+b.CacheWrite, a.CacheWrite1h+b.CacheWrite1h
	return a
}
