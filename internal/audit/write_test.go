package audit_test

import (
	"fmt"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/run"
)

const mail = `{"to":"anna@example.com"}`

func TestUnknownWrites(t *testing.T) {
	const key = "http.request.header.idempotency-key"
	write := run.ToolTable{"send_email": {Effect: run.Write}}
	timesOut := func(root span) { root.Tool("send_email", mail, 0, 100).Fails("timeout").HTTP("POST", emails, 0, 1, 99) }
	resent := func(first, second string) func(span) {
		return func(root span) {
			tool := root.Tool("send_email", mail, 0, 300)
			tool.HTTP("POST", emails, 0, 1, 99).With(key, first)
			tool.HTTP("POST", emails, 201, 200, 250).With(key, second)
		}
	}
	answered := func(url string, status int) func(span) {
		return func(root span) {
			root.Tool("send_email", mail, 0, 100).Fails("failed").HTTP("POST", url, status, 1, 99)
		}
	}
	for _, c := range []struct {
		name  string
		tools run.ToolTable
		build func(root span)
		want  string
	}{
		{"a timeout", nil, timesOut, "stopped 0-1"},
		{"a 502", nil, answered(emails, 502), "stopped 0-1"},
		{"a 503 was refused", nil, answered(emails, 503), ""},
		{"GraphQL reads by POST", nil, answered("http://shop.test/graphql", 504), ""},
		{"MCP reads by POST", nil, func(root span) {
			root.Tool("inbox", mail, 0, 100).Fails("failed").HTTP("POST", "http://shop.test/mcp", 504, 1, 99)
		}, ""},
		{"a name that writes, over MCP", nil, answered("http://shop.test/mcp", 504), "stopped 0-1"},
		{"a declared write over MCP", write, answered("http://shop.test/mcp", 504), "stopped 0-1"},
		{"a tool that only reads", run.ToolTable{"send_email": {Effect: run.Read}}, timesOut, ""},
		{"a target that rolls back", run.ToolTable{"send_email": {Timeout: run.TimeoutNotApplied}}, timesOut, ""},
		{"no connection", write, func(root span) {
			root.Tool("send_email", mail, 0, 100).Fails("failed").HTTP("POST", emails, 0, 1, 99).Fails("connect ECONNREFUSED")
		}, ""},
		{"an undeclared tool with no request on record", nil, func(root span) { root.Tool("inbox", mail, 0, 100).Fails("timeout") }, ""},
		{"a name that writes, with no request on record", nil, func(root span) { root.Tool("send_email", mail, 0, 100).Fails("timeout") }, "stopped 0-1"},
		{"a declared write with no request on record", write, func(root span) { root.Tool("send_email", mail, 0, 100).Fails("timeout") }, "stopped 0-1"},
		{"an MCP hint", nil, func(root span) {
			root.Tool("send_email", mail, 0, 100).Fails("timeout").With("mcp.tool.annotations.readOnlyHint", "false")
		}, "stopped 0-1"},
		{"an error that names the POST", nil, func(root span) {
			root.Tool("send_email", mail, 0, 100).Fails(`Post "http://shop.test:8080/emails": context deadline exceeded`)
		}, "stopped 0-1"},
		{"a read that timed out before the write", write, func(root span) {
			root.Tool("send_email", mail, 0, 100).Fails("timeout").HTTP("GET", orders, 0, 1, 99)
			root.Tool("send_email", mail, 101, 200).HTTP("POST", emails, 201, 150, 199)
		}, ""},
		{"a tool that gave up while its request went on", nil, func(root span) {
			root.Tool("send_email", mail, 0, 100).Fails("timeout").HTTP("POST", emails, 201, 1, 500)
		}, "stopped 0-1"},
		{"a tool that hid the timeout", nil, func(root span) {
			root.Tool("send_email", mail, 0, 100).Returns("queued").HTTP("POST", emails, 0, 1, 99)
		}, "stopped 0-1"},
		{"the same key", nil, resent("k1", "k1"), "same_key 1-2"},
		{"the same key at a target that deduplicates", run.ToolTable{"send_email": {Deduplicates: true}}, resent("k1", "k1"), "same_key 1-1 closed"},
		{"a regenerated key", run.ToolTable{"send_email": {Deduplicates: true}}, resent("k1", "k2"), "blind_retry 1-2"},
		{"a regenerated key among the arguments", write, func(root span) {
			root.Tool("send_email", `{"to":"a@b.c","idempotency_key":"k1"}`, 0, 100).Fails("timeout")
			root.Tool("send_email", `{"to":"a@b.c","idempotency_key":"k2"}`, 101, 200)
		}, "blind_retry 1-2"},
		{"the model repeats it under a new id", nil, func(root span) {
			timesOut(root)
			root.Turn(101, 150)
			root.Tool("send_email", mail, 151, 200).With("gen_ai.tool.call.id", "new").HTTP("POST", emails, 201, 152, 199)
		}, "blind_retry 1-2"},
		{"a lookup, then a resend", nil, func(root span) {
			timesOut(root)
			root.Tool("outbox", mail, 101, 150).HTTP("GET", emails+"?to=anna", 200, 102, 149)
			root.Tool("send_email", mail, 151, 200).HTTP("POST", emails, 201, 152, 199)
		}, "read_back 1-2"},
		{"reading something else is no lookup", nil, func(root span) {
			timesOut(root)
			root.Tool("get_order", mail, 101, 150).HTTP("GET", orders, 200, 102, 149)
		}, "stopped 0-1"},
		{"the declared lookup", run.ToolTable{"send_email": {ReadBack: "audit_log"}}, func(root span) {
			timesOut(root)
			root.Tool("audit_log", "{}", 101, 150)
		}, "read_back 0-1"},
		{"a failed compensation", run.ToolTable{"send_email": {Compensation: "recall"}}, func(root span) {
			root.Tool("recall", mail, 0, 10).Fails("HTTP 503")
		}, "stopped 0-0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := audittest.Root(10_000)
			c.build(root)
			got := ""
			for _, found := range root.Audit(c.tools).Cases {
				got += fmt.Sprintf("%s %d-%d", found.Step, found.AtLeast, found.AtMost)
				if found.Deduplicated {
					got += " closed"
				}
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestACaseKeepsItsIDWhenSpansComeLate(t *testing.T) {
	tools := run.ToolTable{"send_email": {Reference: "to"}}
	root := audittest.Root(10_000)
	root.Tool("send_email", mail, 500, 600).Fails("timeout").HTTP("POST", emails, 0, 501, 599)
	before := root.Audit(tools).Cases[0]

	root.Tool("send_email", `{"to":"ben@example.com"}`, 0, 100).Fails("timeout").HTTP("POST", emails, 0, 1, 99)
	root.Tool("send_email", mail, 200, 300).Fails("timeout").HTTP("POST", emails, 0, 201, 299)
	after := root.Audit(tools).Cases
	if len(after) != 2 || after[1].ID != before.ID || after[0].ID == before.ID || after[1].Reference != "anna@example.com" {
		t.Errorf("case %+v became %+v", before, after)
	}
}
