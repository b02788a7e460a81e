package rule_test

import (
	"testing"

	"github.com/retrylens/retrylens/internal/run"
)

func post(root span, tool string, status, at int) span {
	call := root.Tool(tool, mail, at, at+100)
	if status == 0 || status >= 400 {
		call.Fails("failed")
	}
	return call.HTTP("POST", emails, status, at+1, at+99)
}

func TestUnknownWrite(t *testing.T) {
	checkExamples(t, "unknown-write", nil, []example{
		{"a timeout", func(root span) { post(root, "send_email", 0, 0) }, "send_email got no clear answer (timeout)"},
		{"a refusal", func(root span) { post(root, "send_email", 429, 0) }, quiet},
		{"a read", func(root span) { requests(root, 0) }, quiet},
	})
}

func TestBlindWriteRetry(t *testing.T) {
	keys := func(keys ...string) func(span) {
		return func(root span) {
			for i, key := range keys {
				if request := post(root, "send_email", 0, 1000*i); key != "" {
					request.With("http.request.header.idempotency-key", key)
				}
			}
		}
	}
	checkExamples(t, "blind-write-retry", nil, []example{
		{"no key on record", keys("", "", ""), "inferred: send_email was sent again after an unknown outcome (timeout), " +
			"with no idempotency key on record and with no read-back. It may have happened up to 3 times."},
		{"a regenerated key", keys("a", "b"), "observed: send_email was sent again after an unknown outcome (timeout), under a new"},
		{"the same key", keys("a", "a"), quiet},
		{"not sent again", keys(""), quiet},
	})
}

func TestDuplicateWrite(t *testing.T) {
	sent := func(tool string, statuses ...int) func(span) {
		return func(root span) {
			for i, status := range statuses {
				post(root, tool, status, 1000*i)
			}
		}
	}
	checkExamples(t, "duplicate-write", run.ToolTable{"book": {Effect: run.Write, Compensation: "unbook"}}, []example{
		{"a declared write", sent("book", 200, 200, 200), "observed: book succeeded 3 times"},
		{"an undeclared write", sent("mailer", 201, 201), "inferred: mailer succeeded twice"},
		{"a failure between", sent("book", 201, 503, 201), quiet},
		{"a search by POST", sent("search_emails", 200, 200), quiet},
		{"undone between", func(root span) {
			post(root, "book", 201, 0)
			post(root, "unbook", 200, 200)
			post(root, "book", 201, 400)
		}, quiet},
		{"the same key", func(root span) {
			post(root, "book", 201, 0).With("http.request.header.idempotency-key", "a")
			post(root, "book", 201, 400).With("http.request.header.idempotency-key", "a")
		}, quiet},
	})
}

func TestLeftHalfDone(t *testing.T) {
	booked := func(then func(root span)) func(span) {
		return func(root span) {
			post(root, "book", 201, 0)
			then(root)
		}
	}
	checkExamples(t, "left-half-done", run.ToolTable{"book": {Effect: run.Write, Compensation: "unbook"}}, []example{
		{"a failed run", booked(func(root span) { root.Fails("gave up") }), "observed: book succeeded once, then the run failed"},
		{"a failed compensation", booked(func(root span) { post(root.Fails("gave up"), "unbook", 503, 200) }), "book succeeded once"},
		{"compensated", booked(func(root span) { post(root.Fails("gave up"), "unbook", 200, 200) }), quiet},
		{"handed off", booked(func(root span) { root.Fails("gave up").With("retrylens.run.outcome", "handed_off") }), quiet},
		{"a successful run", booked(func(span) {}), quiet},
	})
}
