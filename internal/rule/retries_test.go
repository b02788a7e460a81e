package rule_test

import (
	"strconv"
	"testing"
)

func TestNestedRetries(t *testing.T) {
	twice := func(model span, at int) {
		model.In("opentelemetry.instrumentation.openai").Fails("503")
		model.Chat(503, at+1, at+10)
		model.Chat(503, at+500, at+510)
	}
	checkExamples(t, "nested-retries", nil, []example{
		{"a loop around the SDK", func(root span) {
			twice(root.Model(0, 600), 0)
			twice(root.Model(1000, 1600), 1000)
		}, "4 attempts (2 × 2), retried by the application's loop, then the SDK (openai). " +
			"Keep the retries of the application's loop. Switch off those of the SDK (openai): max_retries=0"},
		{"one layer", func(root span) { twice(root.Model(0, 600), 0) }, quiet},
		{"one layer and a fallback", func(root span) {
			twice(root.Model(0, 600), 0)
			root.Turn(700, 800).With("gen_ai.request.model", "gpt-4o")
		}, quiet},
	})
}

func TestPermanentRetried(t *testing.T) {
	quota := func(message string) func(span) {
		return func(root span) {
			model := root.Model(0, 1000).Fails("Error code: 429 - " + message)
			model.Chat(429, 1, 10)
			model.Chat(429, 500, 510)
		}
	}
	checkExamples(t, "permanent-retried", nil, []example{
		{"a 404", func(root span) { requests(root, 404, 500, 1000) }, "observed: get_order failed for good (404, permanent)"},
		{"an exhausted quota", quota("insufficient_quota"), "(429, permanent)"},
		{"no prompt on record", func(root span) {
			root.Model(0, 10).Fails("Error code: 400")
			root.Model(20, 30).Fails("Error code: 400")
		}, "inferred"},
		{"a passing rate limit", quota("rate_limit_exceeded"), quiet},
		{"a 503", func(root span) { requests(root, 503, 500) }, quiet},
		{"corrected arguments", func(root span) {
			root.Tool("get_order", `{"id":"1"}`, 0, 10).Fails("HTTP 400")
			root.Tool("get_order", `{"id":"2"}`, 20, 30).Fails("HTTP 400")
		}, quiet},
		{"a refreshed token", func(root span) {
			root.Tool("get_order", order, 0, 10).Fails("HTTP 401")
			root.Tool("get_order", order, 20, 30)
		}, quiet},
	})
}

func TestRetryAfterIgnored(t *testing.T) {
	asks := func(header string, wait int) func(span) {
		return func(root span) { requests(root, 429, wait)[0].With("http.response.header.retry_after", header) }
	}
	checkExamples(t, "retry-after-ignored", nil, []example{
		{"too soon", asks(`["20"]`, 200), "asked for a wait of 20 s, and a layer inside the call retried after 200 ms"},
		{"before a date", asks("Sun, 01 Mar 2026 12:00:30 GMT", 200), "a wait of 30 s"},
		{"in time", asks("2", 1990), quiet},
		{"no header", asks("", 1), quiet},
	})
}

func TestNoBackoff(t *testing.T) {
	waits := func(status int, waits ...int) func(span) {
		return func(root span) { requests(root, status, waits...) }
	}
	checkExamples(t, "no-backoff", nil, []example{
		{"no waits", waits(503, 1, 2), "twice with no real wait"},
		{"equal waits", waits(503, 1000, 1010, 1005), "3 times, always after about 1 s"},
		{"one quick retry", waits(503, 1), quiet},
		{"growing waits", waits(503, 500, 1000, 2000), quiet},
		{"full jitter", waits(503, 400, 90, 1500), quiet},
		{"two jittered waits that happen to match", waits(503, 1200, 1210), quiet},
		{"waits that a rate limit may have dictated", waits(429, 2000, 2000, 2000), quiet},
	})
}

func TestModelRetryLoop(t *testing.T) {
	asks := func(times int, fails bool) func(span) {
		return func(root span) {
			for i := range times {
				root.Turn(100*i, 100*i+50)
				if tool := root.Tool("get_order", order, 100*i+51, 100*i+99); fails {
					tool.Fails("HTTP 503")
				}
			}
		}
	}
	checkExamples(t, "model-retry-loop", nil, []example{
		{"twice again", asks(3, true), "the same call again twice"},
		{"the turns are the waste", asks(3, true), "$0.0056"},
		{"once again", asks(2, true), quiet},
		{"polling", asks(5, false), quiet},
	})
}

func TestBadArgumentsRepeated(t *testing.T) {
	const explained = "Invalid input for tool get_order: id must match ORD-n"
	refused := func(reply string, arguments ...string) func(span) {
		return func(root span) {
			root.Turn(0, 10)
			for i, sent := range arguments {
				root.Turn(20*i+20, 20*i+30).Told(strconv.Itoa(i), "get_order", sent, reply)
			}
		}
	}
	checkExamples(t, "bad-arguments-repeated", nil, []example{
		{"three turns", refused(explained, `{"id":1}`, `{"id":2}`, `{"id":3}`), "refused in 3 turns"},
		{"the same twice", refused(explained, `{"id":1}`, `{"id":1}`), "the same refused arguments"},
		{"not told why", refused("An error occurred. Please try again.", `{"id":`), "not told what was wrong"},
		{"two corrections", refused(explained, `{"id":1}`, `{"id":2}`), quiet},
	})
}

func TestUnloggedCall(t *testing.T) {
	retried := func(first func(model span)) func(span) {
		return func(root span) {
			model := root.Turn(0, 1000)
			first(model)
			model.Chat(200, 500, 900)
		}
	}
	checkExamples(t, "unlogged-call", nil, []example{
		{"a timeout", retried(func(model span) { model.Chat(0, 1, 400) }), "inferred: A request to gpt-4.1 was cut or abandoned"},
		{"a timeout that the SDK retried", func(root span) {
			const number = "http.request.header.x-stainless-retry-count"
			model := root.Turn(0, 1000)
			model.Chat(0, 1, 400).With(number, "0")
			model.Chat(200, 500, 900).With(number, "1")
		}, "Let the SDK (openai) wait longer than the model's slowest answers (timeout= on the client, in seconds)"},
		{"a cut stream", func(root span) { root.Model(0, 100).Fails("stream ended early").Chat(200, 1, 10) }, "inferred"},
		{"served, says the tap", retried(func(model span) { model.Chat(0, 1, 400).Tap(200, 2, 400).Usage(1000, 100) }),
			"observed: The tap saw gpt-4.1 serve this call once"},
		{"refused, says the tap", retried(func(model span) { model.Chat(0, 1, 400).Tap(500, 2, 400) }), quiet},
		{"a 500", retried(func(model span) { model.Chat(500, 1, 400) }), quiet},
	})
}
