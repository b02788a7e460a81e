package dialect

import "github.com/retrylens/retrylens/internal/evidence"

// liveKit is LiveKit Agents, whose realtime turns are mostly audio.
var liveKit = sender{
	entries: []entry{{
		name:   "LiveKit Agents",
		shows:  "Model turns and tool calls.",
		tokens: "Complete, with audio.",
	}},
	marks: []string{"lk.function_tool.name"},
	names: names{
		Arguments: {"lk.pii.function_tool.arguments", "lk.function_tool.arguments"},
		Result:    {"lk.pii.function_tool.output", "lk.function_tool.output"},
		Bulk:      {"lk.pii.", "lk.chat_ctx"},

		toolName:          {"lk.function_tool.name"},
		toolCallID:        {"lk.function_tool.id"},
		cacheReadTokens:   {"gen_ai.usage.input_cached_tokens"},
		inputAudioTokens:  {"gen_ai.usage.input_audio_tokens"},
		outputAudioTokens: {"gen_ai.usage.output_audio_tokens"},
	},
	role: func(*evidence.Record) (Role, bool) { return Tool, true },
	read: func(record *evidence.Record, facts *Facts) {
		facts.Error.Failed = facts.Error.Failed || isTrue(record.Attrs.Get("lk.function_tool.is_error"))
	},
}
