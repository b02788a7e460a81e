package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	langfuseType  = "langfuse.observation.type"
	langfuseUsage = "langfuse.observation.usage_details"
)

// langfuse is Langfuse's SDK, with its OpenAI wrapper and its handler for LangChain.
var langfuse = sender{
	entries: []entry{{
		name: "Langfuse's SDK, with its OpenAI wrapper and LangChain handler", ran: true,
		shows:  "Generations and tools.",
		tokens: "The provider's object, or parts that do not overlap and are added up.",
	}},
	marks: []string{langfuseType},
	names: names{
		Input:        {"langfuse.observation.input"},
		Output:       {"langfuse.observation.output"},
		Bulk:         {"langfuse.trace.input", "langfuse.trace.output", "langfuse.experiment.item.expected_output"},
		Figures:      {langfuseUsage, "langfuse.observation.cost_details"},
		Text:         {"langfuse.observation.status_message"},
		requestModel: {"langfuse.observation.model.name"},
	},
	role: func(record *evidence.Record) (Role, bool) {
		switch strings.ToLower(record.Attrs.Get(langfuseType)) {
		case "generation", "embedding":
			return Model, true
		case "tool":
			return Tool, true
		}
		// An application can put Langfuse's attributes on another library's span.
		return Other, strings.HasPrefix(record.Origin.Scope, "langfuse")
	},
	read:  readLangfuse,
	count: countLangfuse,
}

func readLangfuse(record *evidence.Record, facts *Facts) {
	attrs := record.Attrs
	if attrs.Get("langfuse.observation.level") == "ERROR" {
		facts.Error.Failed = true
		facts.Error.Message = cmp.Or(facts.Error.Message, attrs.Get("langfuse.observation.status_message"))
	}
	switch facts.Role {
	case Tool:
		facts.Target.Name = cmp.Or(facts.Target.Name, record.Name)
	case Model:
		if strings.HasPrefix(record.Name, "OpenAI-") {
			facts.Target.Provider = "openai"
		}
		facts.Target.Provider = cmp.Or(facts.Target.Provider, providerOf(attrs.Get("langfuse.observation.metadata.ls_provider")))
		facts.Turn.Embedding = strings.EqualFold(attrs.Get(langfuseType), "embedding")
		facts.Turn.Local = facts.Turn.Local || gjson.Get(attrs.Get(langfuseUsage), "total_cost").Raw == "0"
		// Its wrappers do not make their span the active one.
		facts.Detached, facts.Inside = true, facts.providerSDK()
	}
}

// countLangfuse reads a provider's usage object, or Langfuse's own, in which every token is under one name only.
func countLangfuse(record *evidence.Record, _ *Facts, c *counts) {
	details := gjson.Parse(record.Attrs.Get(langfuseUsage))
	if !details.Get("input").Exists() && !details.Get("output").Exists() {
		c.take("usage", details.Raw)
		return
	}
	c.input, c.output, c.total = 0, 0, tokensAt(details, "total")
	for key, value := range details.ForEach {
		switch name, count := key.Str, tokens(value.Raw); {
		case strings.Contains(name, "_priority"):
			c.tier = "priority" // The tokens under these names are counted under another too.
		case strings.HasPrefix(name, "input"), strings.HasPrefix(name, "cached_modality_"):
			c.input += count
		case strings.HasPrefix(name, "output"):
			c.output += count
		}
	}
	c.cacheRead = tokensAt(details, "input_cache_read", "input_cached_tokens", "input_priority_cache_read", "input_flex_cache_read", "cached_content_token_count")
	c.cacheWrite1h = tokensAt(details, "input_ephemeral_1h_input_tokens", "cache_creation_ephemeral_1h_input_tokens")
	c.cacheWrite = tokensAt(details, "input_cache_creation", "input_cache_write_tokens")
	if byLifetime := max(c.cacheWrite1h, 0) + max(tokensAt(details, "input_ephemeral_5m_input_tokens"), 0); byLifetime > 0 {
		c.cacheWrite = max(c.cacheWrite, byLifetime)
	}
	if read, written := tokensAt(details, "cache_read_input_tokens"), tokensAt(details, "cache_creation_input_tokens"); max(read, written) != absent {
		c.cacheRead, c.cacheWrite, c.cacheApart = read, written, c.total != c.input+c.output
	}
	c.reasoning = tokensAt(details, "output_reasoning", "output_reasoning_tokens", "output_priority_reasoning", "thoughts_token_count")
	c.inputAudio, c.outputAudio = tokensAt(details, "input_audio", "input_audio_tokens"), tokensAt(details, "output_audio", "output_audio_tokens")
	if c.total > c.output && c.total < c.input+c.output {
		c.input = c.total - c.output // Some versions list a part twice.
	}
}
