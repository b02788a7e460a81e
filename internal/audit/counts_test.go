package audit_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

type span = audittest.Span

const (
	orders = "http://shop.test/orders/ORD-1"
	emails = "http://shop.test/emails"
	order  = `{"id":"ORD-1"}`

	langChain = "openinference.instrumentation.langchain"
)

// shape writes each call as its target, its attempts and its layers, as in "gpt-4.1 9 app×3 sdk×3".
func shape(audited *run.Run) string {
	var calls []string
	for _, call := range audited.Calls {
		words := []string{call.Target.Name, fmt.Sprint(len(call.Attempts))}
		for _, layer := range call.Layers {
			words = append(words, fmt.Sprintf("%s×%.3g", layer.Name, layer.Factor))
		}
		calls = append(calls, strings.Join(words, " "))
	}
	return strings.Join(calls, "; ")
}

type shapeCase struct {
	name  string
	build func(root span)
	want  string
}

func checkShapes(t *testing.T, cases []shapeCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			root := audittest.Root(10_000)
			c.build(root)
			if got := shape(root.Audit(nil)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestResends(t *testing.T) {
	const resendCount, sdkCount = "http.request.resend_count", "http.request.header.x-stainless-retry-count"
	checkShapes(t, []shapeCase{
		{"a failed request sent again", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 503, 1, 10)
			tool.HTTP("GET", orders, 200, 50, 60)
		}, "get 2 unknown×2"},
		{"different requests", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 503, 1, 10)
			tool.HTTP("GET", orders+"/mirror", 200, 11, 20)
			tool.HTTP("POST", emails, 201, 21, 30)
		}, "get 1"},
		{"polls", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 202, 1, 10)
			tool.HTTP("GET", orders, 200, 50, 60)
		}, "get 1"},
		{"a redirect, which the resend count includes", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 302, 1, 10)
			tool.HTTP("GET", orders+"/new", 200, 11, 20).With(resendCount, "1")
		}, "get 1"},
		{"an auth challenge", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 401, 1, 10)
			tool.HTTP("GET", orders, 200, 11, 20).With(resendCount, "1")
		}, "get 1"},
		{"a denial sent again", func(root span) {
			tool := root.Tool("get", order, 0, 100).Fails("401")
			for i := range 3 {
				tool.HTTP("GET", orders, 401, 10*i, 10*i+5)
			}
		}, "get 3 unknown×3"},
		{"a hedge", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 0, 1, 61).Fails("context canceled")
			tool.HTTP("GET", orders, 200, 30, 60)
			tool.HTTP("GET", orders, 200, 70, 80)
		}, "get 1"},
		{"another body to the same URL", func(root span) {
			tool := root.Tool("mail", order, 0, 100)
			tool.HTTP("POST", emails, 400, 1, 10).With("http.request.body.size", "80")
			tool.HTTP("POST", emails, 201, 11, 20).With("http.request.body.size", "95")
		}, "mail 1"},
		{"a resend count with no earlier span", func(root span) {
			root.Tool("get", order, 0, 100).HTTP("GET", orders, 200, 1, 90).With(resendCount, "2")
		}, "get 3 http×3"},
		{"a resend count beside the spans it counts", func(root span) {
			model := root.Turn(0, 100).With(resendCount, "1")
			model.Chat(500, 1, 10)
			model.Chat(200, 20, 30).With(resendCount, "1")
		}, "gpt-4.1 2 http×2"},
		{"an absurd resend count", func(root span) { root.Turn(0, 100).With(resendCount, "4000000000") }, "gpt-4.1 1"},
		{"tries named in the final error", func(root span) {
			root.Tool("get", order, 0, 100).Fails("GET /orders giving up after 3 attempt(s)")
		}, "get 3 http×3"},
		{"the SDK's counter splits two layers", func(root span) {
			model := root.Model(0, 1000).Fails("503")
			for i := range 9 {
				model.Chat(503, 100*i, 100*i+5).With(sdkCount, fmt.Sprintf(`["%d"]`, i/3))
			}
		}, "gpt-4.1 9 sdk×3 http×3"},
		{"one request seen by two HTTP instrumentations", func(root span) {
			tool := root.Tool("get", order, 0, 100)
			tool.HTTP("GET", orders, 503, 1, 10).HTTP("GET", orders, 503, 2, 9)
			tool.HTTP("GET", orders, 200, 50, 60).HTTP("GET", orders, 200, 51, 59)
		}, "get 2 unknown×2"},
		{"what the backend retries is not the tool's", func(root span) {
			server := root.Tool("get", order, 0, 100).HTTP("GET", orders, 200, 1, 90).Child("GET /orders", 2, 89)
			server.SpanKind = evidence.Server
			server.HTTP("GET", "http://db.test/", 503, 3, 10)
			server.HTTP("GET", "http://db.test/", 200, 20, 30)
		}, "get 1"},
		{"an answer whose request span is lost", func(root span) { root.Turn(0, 100).Chat(500, 1, 10) }, "gpt-4.1 2 unknown×2"},
	})
}

func TestRetryLines(t *testing.T) {
	const sdkLine = "Retrying request to /chat/completions in 0.42 seconds"
	checkShapes(t, []shapeCase{
		{"alone", func(root span) {
			model := root.Turn(0, 2000)
			model.Log("openai._base_client", sdkLine, 100)
			model.Log("openai._base_client", sdkLine, 700)
		}, "gpt-4.1 3 sdk×3"},
		{"beside HTTP spans and the tap", func(root span) {
			model := root.Turn(0, 2000)
			model.Chat(500, 1, 99).Tap(500, 2, 98)
			model.Log("openai._base_client", sdkLine, 100)
			model.Chat(200, 600, 900).Tap(200, 601, 899)
		}, "gpt-4.1 2 sdk×2"},
		{"beneath one HTTP span", func(root span) {
			request := root.Tool("get", order, 0, 1000).HTTP("GET", orders, 200, 1, 900)
			request.Log("urllib3.connectionpool", "Retry: /orders/ORD-1", 300)
			request.Log("urllib3.connectionpool", "Retry: /orders/ORD-1", 600)
		}, "get 3 http×3"},
		{"between two spans", func(root span) {
			root.Model(0, 100).Fails("503")
			root.Log("tenacity", "Retrying __main__.ask in 1.0 seconds as it raised InternalServerError: 503.", 101)
			root.Turn(1100, 1200)
		}, "gpt-4.1 2 app×2"},
		{"under the root, while a detached model span is open", func(root span) {
			root.Turn(0, 2000).In(langChain)
			root.Log("openai._base_client", sdkLine, 100)
		}, "gpt-4.1 2 sdk×2"},
	})
}

func TestJoiningTriesIntoCalls(t *testing.T) {
	checkShapes(t, []shapeCase{
		{"a fallback is the same call", func(root span) {
			root.Model(0, 10).Prompt("hi").Fails("503")
			root.Turn(11, 20).Prompt("hi").With("gen_ai.request.model", "gpt-4o")
		}, "gpt-4.1 2 app×2"},
		{"a changed prompt is a new call", func(root span) {
			root.Model(0, 10).Prompt("too long").Fails("400")
			root.Turn(11, 20).Prompt("short")
		}, "gpt-4.1 1; gpt-4.1 1"},
		{"an equal turn after a success is a new call", func(root span) {
			root.Turn(0, 10).Prompt("hi")
			root.Turn(11, 20).Prompt("hi")
		}, "gpt-4.1 1; gpt-4.1 1"},
		{"a turn after other work is a new call", func(root span) {
			root.Model(0, 10).Fails("503")
			root.Tool("get", order, 11, 20)
			root.Turn(21, 30)
		}, "gpt-4.1 1; get 1; gpt-4.1 1"},
		{"parallel failures are not each other's retries", func(root span) {
			root.Tool("get", order, 0, 10).Fails("503")
			root.Tool("get", order, 1, 11).Fails("503")
		}, "get 1; get 1"},
		{"key order and spacing do not change arguments", func(root span) {
			root.Tool("get", `{"a":1,"b":2.0}`, 0, 10).Fails("503")
			root.Tool("get", `{ "b": 2, "a": 1 }`, 11, 20)
		}, "get 2 app×2"},
		{"without arguments, another URL is another call", func(root span) {
			root.Tool("get", "", 0, 10).Fails("503").HTTP("GET", orders, 503, 1, 9)
			root.Tool("get", "", 11, 20).HTTP("GET", orders+"0", 200, 12, 19)
		}, "get 1; get 1"},
		{"the model repeats a tool that hid its failure", func(root span) {
			root.Turn(0, 10)
			root.Tool("get", order, 11, 20).Returns("Error: the shop answered 503")
			root.Turn(21, 30)
			root.Tool("get", order, 31, 40)
		}, "gpt-4.1 1; get 2 model×2; gpt-4.1 1"},
		{"a failed agent started afresh is the application's retry", func(root span) {
			first, second := root.Child("agent", 0, 20).Fails("503"), root.Child("agent", 30, 50)
			first.Turn(0, 10)
			first.Tool("get", order, 11, 20).Fails("503")
			second.Turn(30, 40)
			second.Tool("get", order, 41, 50)
		}, "gpt-4.1 1; get 2 app×2; gpt-4.1 1"},
		{"a sub-agent's failure is not retried by its caller's next turn", func(root span) {
			root.Tool("research", order, 0, 20).Fails("503").Model(1, 19).Fails("503")
			root.Turn(21, 30)
		}, "research 1; gpt-4.1 1; gpt-4.1 1"},
		{"the loser of a hedge is not retried by the next turn", func(root span) {
			root.Model(0, 101).Fails("context canceled")
			root.Turn(50, 100)
			root.Turn(110, 200)
		}, "gpt-4.1 1; gpt-4.1 1; gpt-4.1 1"},
		{"a rejection is no attempt and does not end the call", func(root span) {
			root.Tool("get", order, 0, 10).Fails("503")
			root.Tool("get", order, 11, 12).Fails("circuit breaker is open")
			root.Tool("get", order, 20, 30)
		}, "get 2 app×2"},
	})
}

func TestSpansInTheWrongPlace(t *testing.T) {
	checkShapes(t, []shapeCase{
		{"requests off the root go to the parallel tool that they fit", func(root span) {
			root.Tool("get", order, 0, 100).In(langChain)
			root.Tool("get", `{"id":"ORD-2"}`, 0, 100).In(langChain)
			root.HTTP("GET", orders, 503, 1, 10)
			root.HTTP("GET", "http://shop.test/orders/ORD-2", 200, 2, 99)
			root.HTTP("GET", orders, 200, 50, 60)
		}, "get 1; get 2 unknown×2"},
		{"requests off the root go to parallel model spans", func(root span) {
			root.Turn(0, 900).In(langChain)
			root.Turn(0, 300).In(langChain)
			root.Chat(500, 1, 10)
			root.Chat(200, 2, 299)
			root.Chat(200, 500, 899)
		}, "gpt-4.1 2 sdk×2; gpt-4.1 1"},
		{"twins that both failed", func(root span) {
			root.Model(0, 100).In(langChain).Fails("503")
			root.Model(5, 95).In("opentelemetry.instrumentation.openai").Fails("503").Chat(503, 6, 94)
		}, "gpt-4.1 1"},
		{"parallel calls under two instrumentations", func(root span) {
			root.Turn(0, 100).In(langChain)
			root.Model(5, 95).In("opentelemetry.instrumentation.openai").Usage(7, 3)
		}, "gpt-4.1 1; gpt-4.1 1"},
		{"model requests with no model span", func(root span) {
			root.Chat(503, 0, 10)
			root.Chat(200, 500, 600)
			root.Chat(200, 700, 800)
		}, "unknown 2 unknown×2; unknown 1"},
		{"a run whose root and second model span have not ended", func(root span) {
			first, second := root.Model(0, 100).Fails("503"), root.Model(200, 300)
			first.Chat(503, 1, 10)
			first.Chat(503, 50, 60)
			second.Chat(503, 201, 210)
			second.Chat(503, 250, 260)
			root.Kind, second.Kind, second.Attrs = evidence.Log, evidence.Log, nil
		}, "gpt-4.1 4 app×2 unknown×2"},
		{"a parent cycle", func(root span) {
			model := root.Turn(0, 100)
			root.Parent = model.ID
			model.Chat(200, 1, 99)
		}, "gpt-4.1 1"},
		{"a span that is its own parent and ends before it starts", func(root span) {
			model := root.Turn(100, 0)
			model.Parent = model.ID
		}, "gpt-4.1 1"},
		{"children whose clock is an hour off", func(root span) {
			model := root.Turn(0, 100)
			model.Chat(500, 3_600_001, 3_600_010)
			model.Chat(200, 3_600_050, 3_600_090)
		}, "gpt-4.1 2 unknown×2"},
	})
}

// nest adds three tries at each of the levels, and failing requests at the bottom.
func nest(parent span, levels []string, clock *int) {
	for range 3 {
		start := *clock
		*clock++
		var try span
		switch levels[0] {
		case "model":
			parent.Turn(start, *clock)
			*clock++
			try = parent.Child("step", *clock, *clock)
		case "tool":
			try = parent.Tool("get", order, start, start)
		case "request":
			parent.HTTP("GET", orders, 503, start, *clock).With("retrylens.layer", "http")
			continue
		default:
			try = parent.Child("try", start, start, "retrylens.layer", levels[0])
		}
		nest(try.Fails("503"), levels[1:], clock)
		*clock++
		try.End = try.Start + int64(*clock-start-2)*1e6
	}
}

func fiveLayers() span {
	root, clock := audittest.Root(100_000), 0
	nest(root, []string{"model", "framework", "tool", "sdk", "request"}, &clock)
	return root
}

func TestFiveLayersOfThreeAre243Attempts(t *testing.T) {
	audited := fiveLayers().Audit(nil)
	const want = "gpt-4.1 1; get 243 model×3 framework×3 app×3 sdk×3 http×3; gpt-4.1 1; gpt-4.1 1"
	if got := shape(audited); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	call := audited.Calls[1]
	if got := fmt.Sprint(call.Attempts[0].Path, call.Attempts[100].Path, call.Last().Path); got != "[1 1 1 1 1] [2 1 3 1 2] [3 3 3 3 3]" {
		t.Errorf("paths are %s", got)
	}
	if call.LoggedAttempts() != 27 || call.Factors() != "3 × 3 × 3 × 3 × 3" {
		t.Errorf("%d logged, factors %s", call.LoggedAttempts(), call.Factors())
	}
}
