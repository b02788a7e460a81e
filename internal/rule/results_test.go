package rule_test

import (
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/run"
)

// between puts what build adds, from 20 to 900 ms, between two model turns.
func between(build func(root span)) func(span) {
	return func(root span) {
		root.Turn(0, 10)
		build(root)
		root.Turn(1000, 1010)
	}
}

func TestAnsweredWithoutTool(t *testing.T) {
	fails := func(tool, message string) func(span) {
		return between(func(root span) { root.Tool(tool, order, 20, 30).Fails(message) })
	}
	checkExamples(t, "answered-without-tool", run.ToolTable{"weather": {Optional: true}, "post": {Rejections: []string{"Period Closed"}}}, []example{
		{"a failure", fails("get_order", "HTTP 503"), "get_order failed (503, transient) and never worked again"},
		{"a rejection by a breaker", fails("get_order", "Breaker is open"), "cut off by its breaker"},
		{"an optional tool", fails("weather", "HTTP 503"), quiet},
		{"an optional tool's breaker", fails("weather", "Breaker is open"), quiet},
		{"no such order", fails("get_order", "HTTP 404"), quiet},
		{"a business rule", fails("post", "HTTP 500: period closed"), quiet},
		{"recovered", between(func(root span) {
			root.Tool("get_order", order, 20, 30).Fails("HTTP 503")
			root.Tool("get_order", order, 40, 50)
		}), quiet},
		{"a failed run", func(root span) { fails("get_order", "HTTP 503")(root.Fails("no data")) }, quiet},
		{"parked", func(root span) { fails("get_order", "HTTP 503")(root.With("retrylens.run.outcome", "parked")) }, quiet},
	})
}

func TestDeniedThenRerouted(t *testing.T) {
	then := func(tool, arguments string, at int) func(span) {
		return between(func(root span) {
			root.Tool("get_order", order, 20, 30).Fails("HTTP 403")
			root.Turn(100, 110)
			root.Tool(tool, arguments, at, at+10)
		})
	}
	checkExamples(t, "denied-then-rerouted", nil, []example{
		{"the same identifier", then("run_sql", `{"sql":"select * from orders where id = 'ORD-1'"}`, 200), "then called run_sql with ORD-1"},
		{"another identifier", then("archive", `{"q":"ORD-12"}`, 200), quiet},
		{"asked for in the same turn", then("archive", order, 40), quiet},
		{"telling a person", then("escalate_to_human", order, 200), quiet},
	})
}

func TestIncompleteResultUsed(t *testing.T) {
	returns := func(result string) func(span) {
		return between(func(root span) { root.Tool("list", order, 20, 30).Returns(result) })
	}
	afterRequest := func(status int) func(span) {
		return between(func(root span) { root.Tool("list", order, 20, 30).Returns("[]").HTTP("GET", orders, status, 21, 29) })
	}
	checkExamples(t, "incomplete-result-used", nil, []example{
		{"page 1 of 3", returns(`{"items":[1],"page":1,"total_pages":3}`), "page 1 of 3, with no cursor"},
		{"a count behind a long list", returns(`{"items":[` + strings.Repeat(`"an item",`, 999) + `1],"totalCount":3000}`), "1000 of 3000"},
		{"stale", returns(`{"price":3,"stale":true}`), "marked stale"},
		{"empty after a failure", afterRequest(503), "came after the tool's request failed (503)"},
		{"stated in attributes", between(func(root span) {
			root.Tool("list", order, 20, 30).With("retrylens.result.total", "30", "retrylens.result.returned", "10")
		}), "10 of 30"},
		{"simply empty", afterRequest(200), quiet},
		{"a cursor", returns(`{"items":[1],"has_more":true,"next_cursor":"b"}`), quiet},
		{"a sum of money", returns(`{"lines":[1,2],"total":250}`), quiet},
		{"the next page fetched", between(func(root span) {
			root.Tool("list", `{"page":1}`, 20, 30).Returns(`{"page":1,"total_pages":2}`)
			root.Tool("list", `{"page":2}`, 40, 50).Returns(`{"page":2,"total_pages":2}`)
		}), quiet},
	})
}

func told(reply string) func(span) {
	return func(root span) {
		root.Turn(0, 10)
		root.Tool("get_order", order, 20, 30).Fails("failed").With("gen_ai.tool.call.id", "a")
		root.Turn(40, 50).Told("a", "get_order", order, reply)
	}
}

const (
	nodeStack  = "TypeError: fetch failed\n    at get (node:internal/undici:12:3)"
	plainWords = "The order service is down (HTTP 503 on GET /orders/ORD-1). Tell the customer to try later."
)

// onlyLogged fails a tool with a message that nothing shows the model was given.
func onlyLogged(message string) func(span) {
	return between(func(root span) { root.Tool("get_order", order, 20, 30).Fails(message) })
}

func TestRawErrorToModel(t *testing.T) {
	checkExamples(t, "raw-error-to-model", nil, []example{
		{"a Node stack", told(nodeStack), "a stack trace"},
		{"a Python stack", told("Traceback (most recent call last):\n  File \"t.py\", line 3"), "a stack trace"},
		{"a bare code", told("Error 503"), "only a code"},
		{"an errno", told("ECONNRESET"), "only a code"},
		{"plain words", told(plainWords), quiet},
		{"a stack in the span only", onlyLogged(nodeStack), quiet},
	})
}

func TestSecretInError(t *testing.T) {
	checkExamples(t, "secret-in-error", nil, []example{
		{"a key", told("Incorrect API key sk-proj-abcdefghijklmnop1234"), "gave the model a credential"},
		{"a path", told("cannot open /srv/shop/config.yaml"), "a file path"},
		{"a host", told("no route to orders-db.prod.internal:5432"), "an internal host"},
		{"plain words", told(plainWords), quiet},
		{"a public address", told("See https://docs.example.com/app/errors.html"), quiet},
		{"a host in the span only", onlyLogged("no route to 10.0.0.7"), quiet},
	})
}
