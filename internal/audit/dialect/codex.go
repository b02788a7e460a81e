package dialect

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// codex is the log records of OpenAI's Codex. One says that a request got its status, and a later one how its stream ended.
var codex = sender{
	entries: []entry{{
		name: "Codex, from its log records", ran: true,
		shows:  "Each try of a model, and tool calls. A conversation is one run. Its spans alone are unread.",
		tokens: "Complete.",
	}},
	sent: func(record *evidence.Record) bool { return record.Kind == evidence.Log && codexEvent(record) != "" },
	logs: true,
	prepare: func(record *evidence.Record) {
		if codexEvent(record) == "tool_result" {
			derive(record, "gen_ai.tool.call.arguments", record.Attrs.Get("arguments"))
			// The output of a command begins with its timing, which differs every time.
			_, output, isCommand := strings.Cut(record.Attrs.Get("output"), "\nProcess exited with ")
			if !isCommand {
				output = record.Attrs.Get("output")
			}
			derive(record, "gen_ai.tool.call.result", output)
		}
	},
	home: func(record *evidence.Record) []string {
		// A request's first event can have a trace, and its last never has one.
		if role, _ := codexRole(record); role != Other || record.Trace.IsZero() && codexEvent(record) == "user_prompt" {
			return []string{"codex", record.Attrs.Get("conversation.id")}
		}
		return nil
	},
	role: codexRole,
	read: readCodex,
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		count := func(key string) int64 { return tokens(record.Attrs.Get(key)) }
		c.input, c.output, c.reasoning = count("input_token_count"), count("output_token_count"), count("reasoning_token_count")
		c.cacheRead, c.cacheWrite, c.tier = count("cached_token_count"), count("cache_write_token_count"), record.Attrs.Get("service_tier")
	},
}

// codexEvent goes by the attribute, since the record's own name is a place in Codex's source.
func codexEvent(record *evidence.Record) string {
	if event, ok := strings.CutPrefix(cmp.Or(record.Attrs.Get("event.name"), record.Name), "codex."); ok {
		return event
	}
	return ""
}

func codexRole(record *evidence.Record) (Role, bool) {
	attrs := record.Attrs
	switch codexEvent(record) {
	case "api_request":
		// It also lists the models this way.
		if endpoint := attrs.Get("endpoint"); !strings.HasSuffix(endpoint, "/models") {
			return Model, true
		}
	case "websocket_request":
		return Model, true
	case "sse_event":
		if attrs.First("error.message", "input_token_count") != "" {
			return Model, true
		}
	case "tool_result":
		return Tool, true
	}
	return Other, true
}

func readCodex(record *evidence.Record, facts *Facts) {
	attrs := record.Attrs
	if facts.ReportsElsewhere = true; facts.Role == Other {
		return
	}
	facts.Start -= milliseconds(attrs.Get("duration_ms"))
	facts.Error = Error{Message: attrs.Get("error.message")}
	facts.Error.Failed = facts.Error.Message != "" || attrs.Get("success") == "false" || facts.HTTP.Status >= http.StatusBadRequest
	if facts.Role == Tool {
		facts.Target.Name, facts.Tool.CallID = attrs.Get("tool_name"), attrs.Get("call_id")
		return
	}
	facts.Target.Provider, facts.Target.Name = "openai", attrs.Get("model")
	facts.TryOf, facts.ShowsTries = Retrier{run.SDKLayer, run.Codex}, true
	facts.Turn.EndsStream = codexEvent(record) == "sse_event"
}
