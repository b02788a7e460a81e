// Package audittest builds traces for tests. Times are milliseconds from the run's start.
package audittest

import (
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/run"
)

// ChatURL is where Chat sends its requests.
const ChatURL = "https://api.openai.com/v1/chat/completions"

// The odd microsecond keeps the spans apart from those of Node.js, which get more slack.
var epoch = time.Date(2026, 3, 1, 12, 0, 0, 1000, time.UTC)

// Span is a record under construction. Its methods that add a record return the new one.
type Span struct {
	*evidence.Record
	all *[]*evidence.Record
}

// Root starts a trace with an agent span.
func Root(end int) Span {
	top := Span{&evidence.Record{Trace: evidence.TraceID{15: 1}}, new([]*evidence.Record)}
	return top.Child("invoke_agent", 0, end, "gen_ai.operation.name", "invoke_agent")
}

// Child adds a span with the given attribute names and values.
func (s Span) Child(name string, start, end int, attrs ...string) Span {
	at := func(ms int) int64 { return epoch.Add(time.Duration(ms) * time.Millisecond).UnixNano() }
	record := &evidence.Record{
		Kind: evidence.Span, Trace: s.Trace, Parent: s.ID, Name: name, SpanKind: evidence.Internal, Start: at(start), End: at(end),
		Origin: evidence.Origin{Service: "support", Scope: "support"},
	}
	*s.all = append(*s.all, record)
	binary.BigEndian.PutUint64(record.ID[:], uint64(len(*s.all)))
	return Span{record, s.all}.With(attrs...)
}

// With sets attributes, given as names and values.
func (s Span) With(attrs ...string) Span {
	for pair := range slices.Chunk(attrs, 2) {
		s.Attrs.Set(pair[0], pair[1])
	}
	return s
}

// In sets the instrumentation scope.
func (s Span) In(scope string) Span {
	s.Origin.Scope = scope
	return s
}

// Fails gives the span an error status.
func (s Span) Fails(message string) Span {
	s.Status, s.Message = evidence.Error, message
	return s
}

// Model adds a span of gpt-4.1 with no usage.
func (s Span) Model(start, end int) Span {
	return s.Child("chat", start, end, "gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai", "gen_ai.request.model", "gpt-4.1")
}

// Turn adds a model span that answered, for 1,000 tokens in and 100 out.
func (s Span) Turn(start, end int) Span { return s.Model(start, end).Usage(1000, 100) }

// Usage sets the token counts.
func (s Span) Usage(input, output int) Span {
	return s.With("gen_ai.usage.input_tokens", strconv.Itoa(input), "gen_ai.usage.output_tokens", strconv.Itoa(output))
}

// Prompt records a user's message as the prompt.
func (s Span) Prompt(text string) Span {
	return s.With("gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":`+strconv.Quote(text)+`}]}]`)
}

// Told records a prompt that ends with a tool call and its reply.
func (s Span) Told(callID, tool, arguments, reply string) Span {
	return s.With("gen_ai.input.messages",
		`[{"role":"assistant","parts":[{"type":"tool_call","id":"`+callID+`","name":"`+tool+`","arguments":`+strconv.Quote(arguments)+`}]},`+
			`{"role":"tool","parts":[{"type":"tool_call_response","id":"`+callID+`","response":`+strconv.Quote(reply)+`}]}]`)
}

// Tool adds a tool span.
func (s Span) Tool(name, arguments string, start, end int) Span {
	return s.Child("execute_tool "+name, start, end,
		"gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", name, "gen_ai.tool.call.arguments", arguments)
}

// Returns records a tool's result.
func (s Span) Returns(result string) Span { return s.With("gen_ai.tool.call.result", result) }

// HTTP adds a request. A status of 0 is a timeout.
func (s Span) HTTP(method, url string, status, start, end int) Span {
	request := s.Child(method, start, end, "http.request.method", method, "url.full", url).In("http")
	request.SpanKind = evidence.Client
	if status == 0 {
		return request.Fails("request timed out")
	}
	if status >= 400 {
		request.Fails("")
	}
	return request.With("http.response.status_code", strconv.Itoa(status))
}

// Chat adds a request to the model's API.
func (s Span) Chat(status, start, end int) Span { return s.HTTP("POST", ChatURL, status, start, end) }

// Tap adds a settled tap record of a model request.
func (s Span) Tap(status, start, end int) Span {
	tap := s.Chat(status, start, end).With("gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai",
		"gen_ai.request.model", "gpt-4.1", evidence.TapFingerprint, "body", evidence.TapState, evidence.TapSettled)
	tap.Kind = evidence.Tap
	return tap
}

// Log adds a log record.
func (s Span) Log(logger, body string, at int) Span {
	line := s.Child("", at, at).In(logger)
	line.Kind, line.Message = evidence.Log, body
	return line
}

// Records returns the whole trace, scrubbed as ingest would.
func (s Span) Records() []evidence.Record {
	records := make([]evidence.Record, len(*s.all))
	for i, record := range *s.all {
		records[i] = *record
		records[i].Attrs = slices.Clone(record.Attrs)
		scrub.Record(&records[i])
	}
	return records
}

// Audit audits the whole trace at Prices.
func (s Span) Audit(tools run.ToolTable) *run.Run {
	return audit.Run(s.Records(), audit.Settings{Prices: Prices{}, Tools: tools})
}

// Prices charges $2 a million tokens in and $8 out, so that a Turn costs $0.0028. The model
// "unlisted" is unpriced.
type Prices struct{}

// Price implements audit.Pricer.
func (Prices) Price(provider, model string, _ time.Time, usage run.Usage) *run.Price {
	if model == "unlisted" {
		return nil
	}
	return &run.Price{Provider: provider, Model: model, USD: decimal.New(2*usage.Input+8*usage.Output, -6)}
}
