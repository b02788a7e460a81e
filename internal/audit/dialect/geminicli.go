package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// geminiCLI is the log records and spans of Google's Gemini CLI. It has one of each for every try.
// Only the log record counts the cache and the thinking.
var geminiCLI = sender{
	entries: []entry{{
		name:   "Gemini CLI, from its log records or spans",
		shows:  "Each try of a model, and tool calls.",
		tokens: "Output leaves the thinking out. Only the log records count that and the cache.",
	}},
	scopes: []string{"gemini-cli"},
	sent:   func(record *evidence.Record) bool { return record.Kind == evidence.Log && geminiEvent(record) != "" },
	logs:   true,
	names:  names{Arguments: {"function_args"}, toolCallID: {"gen_ai.tool.call_id"}},
	home: func(record *evidence.Record) []string {
		if role, _ := geminiRole(record); !record.Trace.IsZero() || role == Other && geminiEvent(record) != "user_prompt" {
			return nil
		}
		return []string{"gemini-cli", record.Attrs.Get("session.id"), record.Attrs.Get("prompt_id")}
	},
	role: geminiRole,
	read: readGeminiCLI,
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		if c.reasoningApart = true; record.Kind != evidence.Log {
			if c.reasoning == absent {
				c.omits = "thinking"
			}
			return
		}
		count := func(key string) int64 { return tokens(record.Attrs.Get(key)) }
		c.input, c.output = count("input_token_count"), count("output_token_count")
		c.cacheRead, c.reasoning = count("cached_content_token_count"), count("thoughts_token_count")
	},
}

func geminiEvent(record *evidence.Record) string {
	if event, ok := strings.CutPrefix(EventName(record), "gemini_cli."); ok {
		return event
	}
	return ""
}

func geminiRole(record *evidence.Record) (Role, bool) {
	kind := record.Attrs.Get("gen_ai.operation.name")
	if record.Kind == evidence.Log {
		kind = geminiEvent(record)
	}
	switch kind {
	case "llm_call", "api_response", "api_error":
		return Model, true
	case "tool_call":
		return Tool, true
	}
	return Other, true
}

func readGeminiCLI(record *evidence.Record, facts *Facts) {
	attrs := record.Attrs
	switch facts.Role {
	case Model:
		facts.Target.Name = cmp.Or(facts.Target.Name, attrs.Get("model"))
		facts.TryOf, facts.ShowsTries = Retrier{run.SDKLayer, run.GeminiCLI}, true
	case Tool:
		facts.Target.Name = cmp.Or(facts.Target.Name, attrs.Get("function_name"))
	}
	if record.Kind != evidence.Log || facts.Role == Other {
		return
	}
	facts.Start -= milliseconds(attrs.Get("duration_ms"))
	facts.HTTP.Status = cmp.Or(facts.HTTP.Status, httpStatus(attrs.Get("status_code")))
	if geminiEvent(record) == "api_error" || attrs.Get("success") == "false" {
		facts.Error = Error{Failed: true, Type: attrs.Get("error.type"), Message: attrs.First("error.message", "error")}
	}
}
