package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

// strands is the Strands Agents SDK. Older versions leave Bedrock's cache out of the input, which their total shows.
var strands = sender{
	entries: []entry{{
		name: "Strands Agents", ran: true,
		shows:  "Model and tool calls, with arguments from events and failures from `gen_ai.tool.status`.",
		tokens: "Older versions leave Bedrock's cache out of the input.",
	}},
	scopes: []string{"strands"},
	marks:  []string{"gen_ai.tool.status", "gen_ai.event.start_time"},
	prepare: func(record *evidence.Record) {
		if record.Attrs.Get("gen_ai.operation.name") != "execute_tool" {
			return
		}
		// A tool's arguments and result are written as messages: in events, or in the latest conventions also as attributes.
		lift := func(name string, attrs evidence.Attrs) {
			arguments := gjson.Get(attrs.Get("gen_ai.input.messages"), "0.parts.0.arguments").Raw
			result := gjson.Get(attrs.Get("gen_ai.output.messages"), "0.parts.0.response").Raw
			switch MessageRole(name) {
			case "tool":
				arguments = attrs.Get("content")
			case "choice":
				result = attrs.Get("message")
			}
			derive(record, "gen_ai.tool.call.arguments", arguments)
			derive(record, "gen_ai.tool.call.result", result)
		}
		for _, event := range record.Events {
			lift(event.Name, event.Attrs)
		}
		lift("", record.Attrs)
	},
	role: func(record *evidence.Record) (Role, bool) {
		// Early versions have no operation on the span of a model call.
		return Model, record.Name == "Model invoke"
	},
	read: func(record *evidence.Record, facts *Facts) {
		if facts.Role == Tool && record.Attrs.Get("gen_ai.tool.status") == "error" {
			facts.Error.Failed, facts.Error.Message = true, cmp.Or(facts.Error.Message, facts.Tool.Result)
		}
	},
	count: func(_ *evidence.Record, _ *Facts, c *counts) { c.countsCache = true },
}
