package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

const claudeCodePrefix = "claude_code."

// claudeCode is the log records and spans of Claude Code and the Claude Agent SDK. Their
// attributes have plain names, which mean something only there.
var claudeCode = sender{
	entries: []entry{{
		name: "Claude Code, from its events or spans", ran: true,
		shows:  "Model and tool calls. The events count the tries of a call only if it failed.",
		tokens: "Input leaves the cache out.",
	}},
	sent: func(record *evidence.Record) bool { return claudeCodeKind(record) != "" },
	logs: true,
	names: names{
		Prompt:     {"user_prompt"},
		Arguments:  {"tool_input", "tool_parameters"},
		Bulk:       {"prompt_text", "response", "response.model_output", "new_context", "system_prompt", "system_prompt_preview"},
		Text:       {"error"},
		toolCallID: {"tool_use_id"},
	},
	prepare: func(record *evidence.Record) {
		// These events hold a whole request or answer.
		if strings.HasSuffix(claudeCodeKind(record), "_body") {
			record.Attrs.Set("body", "")
		}
	},
	home: func(record *evidence.Record) []string {
		// The prompt alone says when a run began: the event of a request is timed from its last try.
		if role, _ := claudeCodeRole(record); !record.Trace.IsZero() || role == Other && claudeCodeKind(record) != "user_prompt" {
			return nil
		}
		return []string{"claude-code", record.Attrs.Get("session.id"), record.Attrs.Get("prompt.id")}
	},
	role: claudeCodeRole,
	read: readClaudeCode,
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		if c.input >= 0 {
			return
		}
		count := func(key string) int64 { return tokens(record.Attrs.Get(key)) }
		c.input, c.output = count("input_tokens"), count("output_tokens")
		c.cacheRead, c.cacheWrite, c.cacheWrite1h = count("cache_read_tokens"), count("cache_creation_tokens"), count("cache_creation_1h_tokens")
		c.cacheApart, c.countsCache, c.tier = true, true, record.Attrs.Get("speed")
	},
}

// claudeCodeKind returns a span's or event's name without the prefix, which only an event's body always has.
func claudeCodeKind(record *evidence.Record) string {
	if kind, ok := strings.CutPrefix(record.Name, claudeCodePrefix); ok {
		return kind
	}
	if record.Kind != evidence.Log {
		return ""
	}
	for _, name := range []string{record.Message, record.Attrs.Get("event.name")} {
		if event, ok := strings.CutPrefix(name, claudeCodePrefix); ok {
			return event
		}
	}
	if strings.Contains(record.Origin.Scope, "claude_code") || record.Origin.Service == "claude-code" {
		return EventName(record)
	}
	return ""
}

// claudeCodeRole leaves api_retries_exhausted out: it repeats the api_error beside it.
func claudeCodeRole(record *evidence.Record) (Role, bool) {
	switch kind, isLog := claudeCodeKind(record), record.Kind == evidence.Log; {
	case isLog && (kind == "api_request" || kind == "api_error"), !isLog && kind == "llm_request":
		return Model, true
	case isLog && kind == "tool_result", !isLog && (kind == "tool" || kind == "tool.execution"):
		return Tool, true
	}
	return Other, true
}

func readClaudeCode(record *evidence.Record, facts *Facts) {
	attrs, kind, isLog := record.Attrs, claudeCodeKind(record), record.Kind == evidence.Log
	switch failed := kind == "api_error" || attrs.Get("success") == "false"; {
	case isLog && facts.Role == Other:
		return
	case isLog:
		facts.Start -= milliseconds(attrs.Get("duration_ms"))
		if facts.Error = (Error{}); failed {
			facts.Error = Error{Failed: true, Type: attrs.Get("error_type"), Message: attrs.Get("error")}
		}
	case failed:
		facts.Error = Error{Failed: true, Message: cmp.Or(attrs.Get("error"), record.Message)}
	}
	facts.HTTP.Status = cmp.Or(httpStatus(attrs.Get("status_code")), facts.HTTP.Status)
	facts.HTTP.Resends = max(facts.HTTP.Resends, plausible(number(attrs.Get("attempt"))-1))
	switch facts.Role {
	case Tool:
		facts.Target.Name = attrs.First("gen_ai.tool.name", "tool_name")
	case Model:
		facts.Target.Provider, facts.Target.Name = "anthropic", cmp.Or(attrs.Get("model"), facts.Target.Name)
		facts.Turn.ResponseID = cmp.Or(facts.Turn.ResponseID, attrs.Get("request_id"))
		facts.Inside = Retrier{run.SDKLayer, run.ClaudeCode}
		// Of the events only the final error counts its tries; the retries before a success leave none.
		facts.ShowsTries = kind != "api_request"
	}
}
