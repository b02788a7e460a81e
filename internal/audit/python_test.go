package audit_test

import (
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// The recordings in live/ hold these libraries' real telemetry. The cases here pin the edges.

const (
	urllib3    = "opentelemetry.instrumentation.urllib3"
	llamaIndex = "openinference.instrumentation.llama_index"
)

func TestPythonLibraries(t *testing.T) {
	checkShapes(t, []shapeCase{
		{"lines beneath a request are not the resends beside it", func(root span) {
			tool := root.Tool("get_order", order, 0, 100)
			for _, start := range []int{0, 11} {
				request := tool.HTTP("GET", orders, 503, start, start+10).In(urllib3)
				request.Log("urllib3.connectionpool", "Retry: /orders/ORD-1", start+1)
				request.Log("urllib3.connectionpool", "Retry: /orders/ORD-1", start+9)
			}
		}, "get_order 6 unknown×2 http×3"},
		{"each of two quick lines has one copy", func(root span) {
			request := root.Tool("get_order", order, 0, 100).HTTP("GET", orders, 200, 0, 10).In(urllib3)
			for _, at := range []int{3, 6} {
				line := request.Log("urllib3.connectionpool", "Retry: /orders/ORD-1", at)
				request.Events = append(request.Events, evidence.Event{Name: line.Message, Time: line.Start + 1000})
			}
		}, "get_order 3 http×3"},
		{"LlamaIndex prepares a request, and ends a stream's span before it is sent", func(root span) {
			kind := []string{"openinference.span.kind", "LLM", "llm.model_name", "gpt-4.1"}
			root.Child("OpenAI._prepare_chat_with_tools", 0, 1, kind...).In(llamaIndex)
			stream := root.Child("OpenAI.astream_chat", 2, 3, kind...).In(llamaIndex)
			root.Chat(503, 10, 20)
			stream.Events = []evidence.Event{{Name: "First Token Stream Event", Time: root.Chat(200, 30, 40).End}}
		}, "gpt-4.1 2 sdk×2"},
		{"a breaker's words reach only the model", func(root span) {
			root.Turn(0, 10)
			root.Tool("get_order", "", 11, 12).With("error.type", "tool_error")
			root.Turn(20, 30).Told("call_1", "get_order", order, "Timeout not elapsed yet, circuit breaker still open")
		}, "gpt-4.1 1; gpt-4.1 1"},
		{"a failure with no cause and no request was not sent", func(root span) {
			root.Tool("get_order", order, 0, 10).Fails("").HTTP("GET", orders, 503, 1, 9)
			root.Tool("get_order", order, 20, 21).Fails("")
		}, "get_order 1"},
		{"but one with a cause is an attempt", func(root span) {
			root.Tool("get_order", order, 0, 10).Fails("").HTTP("GET", orders, 503, 1, 9)
			root.Tool("get_order", order, 20, 21).Fails("the database is down")
		}, "get_order 2 app×2"},
	})
}

func TestWhatHidesRetriesIsBlind(t *testing.T) {
	const complete = "retrylens.http.complete"
	for _, c := range []struct {
		name  string
		build func(root, modelRequest span)
		blind bool
	}{
		{"a tool with an untraced client", func(root, _ span) { root.Tool("get_order", order, 20, 60) }, true},
		{"a local tool, where every client is traced", func(root, request span) {
			request.With(complete, "true")
			root.Tool("add", order, 20, 60)
		}, false},
		{"a tool too quick to resend", func(root, _ span) { root.Tool("add", order, 20, 21) }, false},
		{"urllib3's span", func(root, _ span) { root.Tool("get_order", order, 20, 60).HTTP("GET", orders, 200, 21, 59).In(urllib3) }, true},
		{"urllib3's span and its log", func(root, _ span) {
			root.Tool("get_order", order, 20, 60).HTTP("GET", orders, 200, 21, 59).In(urllib3).
				Log("urllib3.connectionpool", `http://shop.test:80 "GET /orders/ORD-1 HTTP/1.1" 200 31`, 58)
		}, false},
		{"a tool call with no span", func(root, _ span) {
			root.Turn(20, 30).With("gen_ai.response.finish_reasons", `["tool_calls"]`).Chat(200, 21, 29)
			root.Turn(70, 80).Chat(200, 71, 79)
		}, true},
		{"an answer in the form of a tool call", func(root, _ span) {
			root.Turn(20, 30).With("gen_ai.response.finish_reasons", `["tool_calls"]`).Chat(200, 21, 29)
		}, false},
	} {
		root := audittest.Root(100)
		c.build(root, root.Turn(0, 10).Chat(200, 1, 9))
		if got := root.Audit(nil).Visibility.Blind; (len(got) > 0) != c.blind {
			t.Errorf("%s: blind spots %v", c.name, got)
		}
	}
}

func TestRetriesAreSuspectedOnlyOfQuickFailuresThatTookABackoff(t *testing.T) {
	for _, c := range []struct {
		failure    string
		took, want int
	}{
		{"Error code: 503", 1400, 2}, {"Error code: 429", 2600, 2}, {"Error code: 503", 900, 0}, {"Error code: 503", 30_000, 0},
		{"Error code: 400", 1400, 0}, {"Request timed out.", 1400, 0}, {"", 1400, 0},
	} {
		root := audittest.Root(c.took)
		if model := root.Model(0, c.took).In("openinference.instrumentation.openai"); c.failure != "" {
			model.Fails(c.failure)
		}
		if got := root.Audit(nil); got.Inferred.SuspectedRetries != int64(c.want) || got.Retries != 0 {
			t.Errorf("%q after %d ms: %d suspected and %d counted", c.failure, c.took, got.Inferred.SuspectedRetries, got.Retries)
		}
	}
}

func TestACutStreamsInputIsALowerBound(t *testing.T) {
	root := audittest.Root(100)
	root.Model(0, 50).With("gen_ai.response.id", "msg_1", "gen_ai.usage.input_tokens", "900", "error.type", "connection_error")
	got := root.Audit(nil).Calls[0].Last()
	if got.Failure != run.Transient || got.Cause != "stream cut" || !got.Usage.LowerBound {
		t.Errorf("%s, %s, usage %+v", got.Failure, got.Cause, got.Usage)
	}
}
