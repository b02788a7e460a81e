// Package dialect reads what a record says, whichever convention it was written in.
// It looks at one record at a time; the audit relates them.
package dialect

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// Role is what a record describes.
type Role uint8

// The roles.
const (
	Other Role = iota
	Model
	Tool
	// Request is an outgoing HTTP request.
	Request
)

// Retrier is a layer that retries, and its library where known.
type Retrier struct {
	Layer   run.LayerName
	Library run.Library
}

// Facts is what one record says.
type Facts struct {
	Role   Role
	Target run.Target
	// Start differs from the record's for a log record that reports a duration, and End for a
	// span that was closed before its work was done.
	Start, End int64
	Error      Error
	HTTP       HTTP
	Turn       Turn
	Tool       ToolUse

	// TryOf is who made this span as one of its tries.
	TryOf Retrier
	// Inside is who is known to retry within this span.
	Inside Retrier
	// ShowsTries marks instrumentation that reports the SDK's retries without HTTP spans.
	ShowsTries bool
	// Detached marks a span that is never the active context, so that nothing is its child.
	Detached bool
	// Step identifies a graph node's execution across its retries.
	Step  string
	Agent string
}

// Error is a record's own report of a failure.
type Error struct {
	Failed        bool
	Type, Message string
	// Class is set when the agent classified the failure itself.
	Class run.Class
}

// Opaque reports whether a failure is recorded with no word of its cause.
func (e Error) Opaque() bool {
	if !e.Failed || e.Class != "" {
		return false
	}
	// The first is MCP's and Google ADK's; OpenAI Agents redacts by default.
	generic := e.Type == "" || strings.EqualFold(e.Type, "tool_error")
	return generic && (e.Message == "" || e.Message == e.Type) ||
		strings.Contains(e.Message, "Error details are redacted") || e.Message == "An error occurred while running the tool."
}

// Turn is what a model span says beyond its target.
type Turn struct {
	Embedding bool
	// WantsTools is set when the answer ended by asking for a tool.
	WantsTools    bool
	PromptHash    string
	ResponseID    string
	ResponseModel string
	Usage         *run.Usage
	// CacheCounted is set when the usage says how much input was cached, even if none was.
	CacheCounted bool
	Requests     []evidence.Mention
	Replies      []evidence.Mention
}

// ToolUse is what a tool span says beyond its target.
type ToolUse struct {
	CallID        string
	Arguments     string
	ArgumentsHash string
	Result        string
	// OverMCP marks the client side of an MCP call, whose HTTP requests are only transport.
	OverMCP  bool
	Declared Declaration
}

// Read interprets a scrubbed record.
func Read(record *evidence.Record) (facts Facts) {
	facts.Start, facts.End, facts.Error = record.Start, record.End, readError(record)
	switch record.Kind {
	case evidence.Log:
		readClaudeCodeEvent(record, &facts)
	case evidence.Tap:
		readGenAI(record, &facts)
		facts.Role = Request
	case evidence.Span:
		// The first convention that recognises a span decides its role.
		_ = readOpenInference(record, &facts) || readVercel(record, &facts) || readMCP(record, &facts) ||
			readClaudeCodeSpan(record, &facts) || readOpenLLMetry(record, &facts) || readGenAI(record, &facts)
		if facts.Role == Other && isHTTPClient(record) {
			facts.Role = Request
		}
		readFramework(record, &facts)
	}
	if facts.Role != Other {
		facts.HTTP = readHTTP(record)
	}
	readOwn(record, &facts)
	return facts
}

// HasToolPayload reports whether a span's generic input and output are a tool's arguments and result.
func HasToolPayload(attrs evidence.Attrs) bool {
	return strings.EqualFold(attrs.First("openinference.span.kind", "traceloop.span.kind"), "tool") ||
		attrs.Get("gen_ai.operation.name") == "execute_tool"
}

// EventName returns a log record's event name, wherever its SDK put it.
func EventName(record *evidence.Record) string {
	if name := cmp.Or(record.Name, record.Attrs.Get("event.name")); name != "" {
		return name
	}
	// A plain logger can only put the name in the body.
	if IsBreakerEvent(record.Message) {
		return record.Message
	}
	return ""
}

// Mentions decodes the tool calls that ingest kept from a prompt or completion.
func Mentions(encoded string) []evidence.Mention {
	if encoded == "" {
		return nil
	}
	var mentions []evidence.Mention
	if json.Unmarshal([]byte(encoded), &mentions) != nil {
		return nil
	}
	return mentions
}

func readError(record *evidence.Record) Error {
	found := Error{Type: record.Attrs.Get("error.type")}
	found.Failed = record.Status == evidence.Error || found.Type != "" && record.Status != evidence.OK
	if !found.Failed {
		return Error{}
	}
	found.Message = record.Message
	for _, event := range record.Events {
		if event.Name != "exception" {
			continue
		}
		if kind := event.Attrs.Get("exception.type"); !strings.Contains(found.Type, kind) {
			found.Type = strings.TrimSpace(found.Type + " " + kind)
		}
		if message := event.Attrs.Get("exception.message"); len(message) > len(found.Message) {
			found.Message = message
		}
	}
	return found
}

// readModel fills in what model spans of every convention share.
func readModel(record *evidence.Record, facts *Facts, provider, model string) {
	attrs := record.Attrs
	turn := &facts.Turn
	facts.Role = Model
	turn.ResponseModel = cmp.Or(turn.ResponseModel, attrs.Get("gen_ai.response.model"))
	facts.Target = run.Target{
		Kind:     run.ModelTarget,
		Provider: providerName(cmp.Or(provider, attrs.First("gen_ai.provider.name", "gen_ai.system"))),
		Name:     cmp.Or(model, attrs.Get("gen_ai.request.model"), turn.ResponseModel),
	}
	turn.ResponseID = attrs.First("gen_ai.response.id", "ai.response.id", evidence.ResponseID)
	turn.PromptHash = attrs.Get(evidence.PromptHash)
	turn.Requests = Mentions(attrs.Get(evidence.ToolRequests))
	turn.Replies = Mentions(attrs.Get(evidence.ToolReplies))
	turn.Usage, turn.CacheCounted = readUsage(record)
	turn.WantsTools = len(turn.Requests) > 0 ||
		strings.Contains(attrs.First("gen_ai.response.finish_reasons", "llm.finish_reason", "anthropic.message.stop_reason"), "tool")
}

// readTool fills in what tool spans of every convention share.
func readTool(record *evidence.Record, facts *Facts, name string) {
	attrs := record.Attrs
	facts.Role = Tool
	facts.Target = run.Target{Kind: run.ToolTarget, Name: cmp.Or(attrs.Get("gen_ai.tool.name"), name)}
	use := &facts.Tool
	use.CallID = attrs.First("gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id", "tool_use_id")
	use.ArgumentsHash = attrs.Get(evidence.ArgumentsHash)
	use.Arguments = attrs.First("gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input", "input.value",
		"traceloop.entity.input", "gcp.vertex.agent.tool_call_args", "tool_arguments", "tool_input", "tool_parameters")
	use.Result = attrs.First("gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output", "output.value",
		"traceloop.entity.output", "gcp.vertex.agent.tool_response", "tool_response")
	if attrs.Get(evidence.ResultIsError) == "true" {
		facts.Error.Failed = true
	}
	if facts.Error.Opaque() {
		facts.Error.Message = cmp.Or(use.Result, facts.Error.Message)
	}
}

// providerName reduces spellings such as "OpenAI" and "openai.responses" to one.
func providerName(spelling string) string {
	name := strings.ToLower(spelling)
	for _, api := range []string{".chat", ".responses", ".messages", ".completion", ".embedding"} {
		name = strings.TrimSuffix(name, api)
	}
	// Google ADK and LangChain put their own name here, whichever provider serves the model.
	if name == "gcp.vertex.agent" || name == "langchain" {
		return ""
	}
	return name
}

// number reads a whole number, which SDKs also send as a float. It is -1 for anything else.
func number(text string) int64 {
	if text == "" {
		return -1
	}
	const largest = 1 << 53
	if whole, err := strconv.Atoi(text); err == nil && whole >= 0 && int64(whole) < largest {
		return int64(whole)
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0 && value < largest) {
		return -1
	}
	return int64(value)
}

func isTrue(text string) bool { return strings.EqualFold(text, "true") }
