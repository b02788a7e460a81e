package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// monocle is the Monocle SDK. It describes what a span worked with as numbered entities, and puts content and usage into events.
var monocle = sender{
	entries: []entry{{
		name:   "Monocle",
		shows:  "Model and tool calls.",
		tokens: "Complete where it has cache counts. For Anthropic, the input leaves the cache out.",
	}},
	marks:   []string{"monocle_apptrace.version"},
	prepare: liftMonocleEvents,
	role: func(record *evidence.Record) (Role, bool) {
		switch kind := record.Attrs.Get("span.type"); {
		case strings.HasPrefix(kind, "inference"):
			return Model, true
		case kind == "agentic.tool.invocation", kind == "agentic.mcp.invocation":
			return Tool, true
		}
		return Other, false
	},
	read: func(record *evidence.Record, facts *Facts) {
		attrs := record.Attrs
		switch facts.Role {
		case Model:
			facts.Target.Name = cmp.Or(facts.Target.Name, attrs.Get("entity.2.name"))
			facts.Target.Provider = cmp.Or(facts.Target.Provider, providerOf(strings.TrimPrefix(attrs.Get("entity.1.type"), "inference.")))
			facts.Inside = facts.providerSDK()
		case Tool:
			facts.Target.Name = cmp.Or(facts.Target.Name, attrs.Get("entity.1.name"))
		}
	},
	count: func(_ *evidence.Record, facts *Facts, c *counts) {
		c.cacheApart = facts.Target.Provider == "anthropic" && c.total == c.input+c.output
	},
}

func liftMonocleEvents(record *evidence.Record) {
	for _, event := range record.Events {
		switch said := event.Attrs; event.Name {
		case "data.input":
			derive(record, "input.value", said.Get("input"))
		case "data.output":
			derive(record, "output.value", said.Get("response"))
		case "metadata":
			derive(record, "gen_ai.usage.input_tokens", said.Get("prompt_tokens"))
			derive(record, "gen_ai.usage.output_tokens", said.Get("completion_tokens"))
			derive(record, "gen_ai.usage.total_tokens", said.Get("total_tokens"))
			derive(record, "gen_ai.usage.cache_read.input_tokens", said.First("cache_read_input_tokens", "cache_read_tokens"))
			derive(record, "gen_ai.usage.cache_creation.input_tokens", said.Get("cache_creation_tokens"))
			derive(record, "gen_ai.usage.reasoning.output_tokens", said.First("thoughts_tokens", "reasoning_tokens"))
			derive(record, evidence.FinishReason, said.Get("finish_reason"))
		}
	}
}
