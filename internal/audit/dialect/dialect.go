// Package dialect reads what a record says, whichever convention it was written in.
// It looks at one record at a time; the audit relates them.
package dialect

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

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
	// HoldsOtherWork marks a framework's model span, under which its session store and tools run too.
	HoldsOtherWork bool
	// Hook is the kind of a span that the hooks of `retrylens run` made.
	Hook string
	// OnOuterSpan marks a model call that was written on a span which stands for more than the call.
	OnOuterSpan bool
	// PicksDeployment marks the span with which a gateway begins a try, and SendsUpstream the one in which it waits for the answer.
	PicksDeployment, SendsUpstream bool
	// ReportsElsewhere marks a record of a sender whose calls are reported under another trace.
	ReportsElsewhere bool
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
	WantsTools bool
	// Finished is set when the provider said why the answer ended, and Truncated when that was the limit on output tokens.
	Finished, Truncated bool
	PromptHash          string
	ResponseID          string
	ResponseModel       string
	Usage               *run.Usage
	// CallID is a library's own id for a call, which its tries share.
	CallID string
	// Local marks an answer from a cache on this side of the provider, and Fetch a second look at a stored response.
	Local, Fetch bool
	// EndsStream marks a record that only says how the request before it ended.
	EndsStream bool
	// RunningSum marks usage that may include that of the turns before it.
	RunningSum bool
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
	facts.Read(record)
	return facts
}

// Read fills in zero Facts where they lie, which spares an allocation of their size for each record.
func (facts *Facts) Read(record *evidence.Record) {
	facts.Start, facts.End, facts.Error = record.Start, record.End, readError(record)
	set := sendersOf(record)
	facts.Role = set.role(record)
	var said values
	switch {
	case facts.Role == Model:
		said = valuesOf(record.Attrs)
		readModel(record, facts, &said)
	case facts.Role == Tool:
		said = valuesOf(record.Attrs)
		readTool(record, facts, &said)
	case record.Kind == evidence.Tap, record.Kind == evidence.Span && isHTTPClient(record):
		facts.Role = Request
	}
	if facts.Role != Other {
		facts.Agent, facts.HTTP = said[agentName], readHTTP(record)
	}
	for s := range set.generalFirst() {
		if s.read != nil {
			s.read(record, facts)
		}
	}
	switch facts.Role {
	case Model:
		readUsage(record, facts, set, &said)
		readAnswer(record, &facts.Turn)
	case Tool:
		if facts.Error.Opaque() {
			facts.Error.Message = cmp.Or(facts.Tool.Result, facts.Error.Message)
		}
	}
	if record.Kind == evidence.Tap {
		facts.Role = Request
	}
	readOwn(record, facts)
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

// readModel fills in what model spans of every sender share.
func readModel(record *evidence.Record, facts *Facts, said *values) {
	attrs := record.Attrs
	turn := &facts.Turn
	facts.Target = run.Target{
		Kind: run.ModelTarget, Provider: providerOf(said[providerName]), Name: cmp.Or(said[requestModel], said[responseModel]),
	}
	turn.ResponseModel, turn.ResponseID = said[responseModel], said[responseID]
	turn.PromptHash = attrs.Get(evidence.PromptHash)
	turn.Requests = Mentions(attrs.Get(evidence.ToolRequests))
	turn.Replies = Mentions(attrs.Get(evidence.ToolReplies))
	turn.readFinishReason(said[finishReason])
	turn.WantsTools = len(turn.Requests) > 0 || strings.Contains(strings.ToLower(said[finishReason]), "tool")
}

// readTool fills in what tool spans of every sender share.
func readTool(record *evidence.Record, facts *Facts, said *values) {
	facts.Target = run.Target{Kind: run.ToolTarget, Name: said[toolName]}
	facts.Tool = ToolUse{
		CallID: said[toolCallID], ArgumentsHash: record.Attrs.Get(evidence.ArgumentsHash),
		Arguments: cmp.Or(said[Arguments], said[Input]), Result: cmp.Or(said[Result], said[Output]),
	}
	if record.Attrs.Get(evidence.ResultIsError) == "true" {
		facts.Error.Failed = true
	}
}

// providerOf reduces spellings such as "OpenAI" and "openai.responses" to one.
func providerOf(spelling string) string {
	name := strings.ToLower(spelling)
	for _, api := range []string{".chat", ".responses", ".messages", ".completion", ".embedding"} {
		name = strings.TrimSuffix(name, api)
	}
	// Google ADK, LangChain and Strands put their own name here, whichever provider serves the model.
	if name == "gcp.vertex.agent" || name == "langchain" || name == "strands-agents" {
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

// milliseconds reads a duration, and returns it in nanoseconds. It is 0 for one that is absent.
func milliseconds(text string) int64 {
	const longest = int64(24 * time.Hour / time.Millisecond)
	return min(max(number(text), 0), longest) * int64(time.Millisecond)
}

func isTrue(text string) bool { return strings.EqualFold(text, "true") }
