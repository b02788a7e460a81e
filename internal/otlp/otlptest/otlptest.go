// Package otlptest makes OTLP exports for tests, with the collector's own encoders.
package otlptest

import (
	"encoding/binary"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// SpansPerRun is how many spans Runs gives each run: a root, and ten model calls with a request each.
const SpansPerRun = 21

// Runs returns count healthy runs, numbered from first. Each has 10 model calls of 1,000 input tokens.
func Runs(first, count int) ptrace.Traces {
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	resource.Resource().Attributes().PutStr("host.name", "worker")
	scope := resource.ScopeSpans().AppendEmpty()
	scope.Scope().SetName("agent")
	for number := first; number < first+count; number++ {
		start := time.Date(2026, 3, 1, 9, 0, number, 0, time.UTC)
		add := func(name string, id, parent byte, from, seconds int) ptrace.Span {
			span := scope.Spans().AppendEmpty()
			span.SetTraceID(TraceID(number))
			span.SetSpanID(pcommon.SpanID{id})
			span.SetParentSpanID(pcommon.SpanID{parent})
			span.SetName(name)
			span.SetStartTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(from) * time.Second)))
			span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(from+seconds) * time.Second)))
			return span
		}
		add("answer", 1, 0, 0, 30)
		for turn := range 10 {
			id := byte(2 + 2*turn)
			chat := add("chat gpt-4o-mini", id, 1, 1+2*turn, 1).Attributes()
			chat.PutStr("gen_ai.operation.name", "chat")
			chat.PutStr("gen_ai.provider.name", "openai")
			chat.PutStr("gen_ai.request.model", "gpt-4o-mini")
			chat.PutInt("gen_ai.usage.input_tokens", 1000)
			chat.PutInt("gen_ai.usage.output_tokens", 100)
			request := add("POST", id+1, id, 1+2*turn, 1)
			request.SetKind(ptrace.SpanKindClient)
			request.Attributes().PutStr("http.request.method", "POST")
			request.Attributes().PutStr("url.full", "https://api.openai.com/v1/chat/completions")
			request.Attributes().PutInt("http.response.status_code", 200)
		}
	}
	return traces
}

// TraceID is the id that Runs gives a run.
func TraceID(number int) (trace pcommon.TraceID) {
	binary.BigEndian.PutUint64(trace[:], uint64(number+1)*0x9e3779b97f4a7c15)
	return trace
}

// Proto encodes traces as protobuf.
func Proto(traces ptrace.Traces) []byte {
	return must(new(ptrace.ProtoMarshaler).MarshalTraces(traces))
}

// JSON encodes traces as OTLP JSON.
func JSON(traces ptrace.Traces) []byte { return must(new(ptrace.JSONMarshaler).MarshalTraces(traces)) }

func must(encoded []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return encoded
}
