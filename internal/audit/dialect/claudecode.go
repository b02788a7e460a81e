package dialect

import (
	"cmp"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

const claudeCodePrefix = "claude_code."

var claudeCodeRetries = Retrier{run.SDKLayer, run.ClaudeCode}

// claudeCodeEvent returns the event's name without the prefix, which only the body always has.
func claudeCodeEvent(record *evidence.Record) string {
	for _, name := range []string{record.Message, record.Name, record.Attrs.Get("event.name")} {
		if event, ok := strings.CutPrefix(name, claudeCodePrefix); ok {
			return event
		}
	}
	if strings.Contains(record.Origin.Scope, "claude_code") || record.Origin.Service == "claude-code" {
		return EventName(record)
	}
	return ""
}

// IsClaudeCodeEvent reports whether a log record is Claude Code's report of a model or tool call.
// api_retries_exhausted is none: it repeats the api_error beside it.
func IsClaudeCodeEvent(record *evidence.Record) bool {
	event := claudeCodeEvent(record)
	return event == "api_request" || event == "api_error" || event == "tool_result"
}

// IsClaudeCodePrompt reports whether a log record begins a run. It alone says when: the event of a
// request is timed from its last try.
func IsClaudeCodePrompt(record *evidence.Record) bool {
	return claudeCodeEvent(record) == "user_prompt"
}

// IsClaudeCodeBody reports whether a log record holds a whole request or answer in its attribute "body".
func IsClaudeCodeBody(record *evidence.Record) bool {
	return strings.HasSuffix(claudeCodeEvent(record), "_body")
}

func readClaudeCodeEvent(record *evidence.Record, facts *Facts) {
	if !IsClaudeCodeEvent(record) {
		return
	}
	const longest = int64(24 * time.Hour / time.Millisecond)
	attrs, event := record.Attrs, claudeCodeEvent(record)
	facts.Start -= min(max(number(attrs.Get("duration_ms")), 0), longest) * int64(time.Millisecond)
	facts.Error = Error{}
	if event == "api_error" || attrs.Get("success") == "false" {
		facts.Error = Error{Failed: true, Type: attrs.Get("error_type"), Message: attrs.Get("error")}
	}
	if event == "tool_result" {
		readTool(record, facts, attrs.Get("tool_name"))
		return
	}
	readClaudeCodeModel(record, facts)
	// Only the final error counts its tries; the retries before a success leave no event.
	facts.ShowsTries = event == "api_error"
}

func readClaudeCodeSpan(record *evidence.Record, facts *Facts) bool {
	kind, ok := strings.CutPrefix(record.Name, claudeCodePrefix)
	if ok && record.Attrs.Get("success") == "false" {
		facts.Error = Error{Failed: true, Message: cmp.Or(record.Attrs.Get("error"), record.Message)}
	}
	switch {
	case ok && kind == "llm_request":
		readClaudeCodeModel(record, facts)
		facts.ShowsTries = true
	case ok && (kind == "tool" || kind == "tool.execution"):
		readTool(record, facts, record.Attrs.Get("tool_name"))
	}
	return ok
}

func readClaudeCodeModel(record *evidence.Record, facts *Facts) {
	attrs := record.Attrs
	readModel(record, facts, "anthropic", attrs.Get("model"))
	facts.Inside = claudeCodeRetries
	facts.Turn.ResponseID = cmp.Or(facts.Turn.ResponseID, attrs.Get("request_id"))
	if facts.Turn.Usage == nil {
		counts := tokenCounts{
			input: attrs.Get("input_tokens"), output: attrs.Get("output_tokens"),
			cacheRead: attrs.Get("cache_read_tokens"), cacheWrite: attrs.Get("cache_creation_tokens"),
			cacheWrite1h: attrs.Get("cache_creation_1h_tokens"),
		}
		facts.Turn.Usage, facts.Turn.CacheCounted = counts.usage(true, attrs.Get("speed")), true
	}
}

// claudeCodeTries reads the status and the total number of tries, which have plain names there.
func claudeCodeTries(record *evidence.Record) (status, tries int64) {
	if !strings.HasPrefix(record.Name, claudeCodePrefix) && (record.Kind != evidence.Log || !IsClaudeCodeEvent(record)) {
		return -1, -1
	}
	return number(record.Attrs.Get("status_code")), number(record.Attrs.Get("attempt"))
}
