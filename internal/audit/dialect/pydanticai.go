package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

// pydanticAI is Pydantic AI's own spans, and the attributes that Logfire adds.
var pydanticAI = sender{
	entries: []entry{{
		name: "Pydantic AI", ran: true,
		shows:  "Model and tool calls.",
		tokens: "Complete.",
	}},
	scopes: []string{"pydantic-ai"},
	names: names{
		Completion: {"final_result"},
		Arguments:  {"tool_arguments"},
		Result:     {"tool_response"},
		Bulk: {
			"pydantic_ai.all_messages", "all_messages_events", "events", "model_request_parameters", "logfire.json_schema",
			"request_data", "response_data",
		},

		cacheReadTokens:      {"gen_ai.usage.details.cache_read_tokens", "gen_ai.usage.details.cache_read_input_tokens"},
		cacheWriteTokens:     {"gen_ai.usage.details.cache_write_tokens", "gen_ai.usage.details.cache_creation_input_tokens"},
		inputAudioTokens:     {"gen_ai.usage.details.input_audio_tokens"},
		cacheReadAudioTokens: {"gen_ai.usage.details.cache_audio_read_tokens"},
		outputAudioTokens:    {"gen_ai.usage.details.output_audio_tokens"},
		reasoningTokens:      {"gen_ai.usage.details.reasoning_tokens"},
	},
	prepare: func(record *evidence.Record) {
		var tools []string
		for _, name := range gjson.Get(record.Attrs.Get("model_request_parameters"), "output_tools.#.name").Array() {
			tools = append(tools, name.Str)
		}
		derive(record, evidence.OutputTools, strings.Join(tools, " "))
	},
	count: func(_ *evidence.Record, _ *Facts, c *counts) { c.countsCache = true },
	read: func(_ *evidence.Record, facts *Facts) {
		if facts.Role == Model {
			facts.Inside = facts.providerSDK()
		}
	},
}
