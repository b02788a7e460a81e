package scrub_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func scrubbed(t *testing.T, pairs ...string) evidence.Record {
	t.Helper()
	record := evidence.Record{Kind: evidence.Span}
	for pair := range slices.Chunk(pairs, 2) {
		record.Attrs.Set(pair[0], pair[1])
	}
	scrub.Record(&record)
	again := record
	again.Attrs = slices.Clone(record.Attrs)
	scrub.Record(&again)
	if diff := cmp.Diff(record, again); diff != "" {
		t.Errorf("a second scrub changed the record:\n%s", diff)
	}
	return record
}

func TestSecretsAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		"Incorrect API key: sk-proj-abcdefghijklmnop12.":         "Incorrect API key: [masked].",
		"sent Authorization: Bearer abc123def456":                "sent Authorization: Bearer [masked]",
		"{'Retrylens-Token': 'open sesame'}":                     "{'Retrylens-Token': '[masked]'}",
		"https://host.test/v1/m:generateContent?key=abc&alt=sse": "https://host.test/v1/m:generateContent?key=[masked]&alt=sse",
		"postgres://shop:hunter2!@db.test/shop":                  "postgres://shop:[masked]@db.test/shop",
		`{"user":"anna","password":"open sesame"}`:               `{"user":"anna","password":"[masked]"}`,
		`{\"client_secret\": \"abc\"}`:                           `{\"client_secret\": \"[masked]\"}`,
		"{'x-api-key': 'abcdef'}":                                "{'x-api-key': '[masked]'}",
		"AKIAABCDEFGHIJKLMNOP is unknown":                        "[masked] is unknown",
		"Client(api_key='abcdef')":                               "Client(api_key='[masked]')",
	} {
		if got := scrub.Text(text); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, text := range []string{
		"invalid password: too short", `{"max_tokens":100,"next_page_token":"abc123"}`, "Basic plan required for task-1234567890123",
		"https://shop.test/emails?to=anna@example.com&page_token=abc", "https://shop.test:8080/a@b", "missing bearer token",
	} {
		if got := scrub.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestLongTextIsCutOnACharacter(t *testing.T) {
	if got := scrub.Text(strings.Repeat("é", 5000)); len(got) > scrub.TextLimit || !utf8.ValidString(got) {
		t.Errorf("got %d bytes, valid: %v", len(got), utf8.ValidString(got))
	}
}

func TestCredentialHeadersAndKeysAreNotKept(t *testing.T) {
	record := scrubbed(t, "http.request.header.authorization", `["private"]`, "http.request.header.x_api_key", "private",
		"http.response.header.set-cookie", "private", "http.request.header.idempotency-key", `["private"]`,
		"retrylens.idempotency_key", "private", "gen_ai.request.max_tokens", "100")
	if text := fmt.Sprint(record.Attrs); strings.Contains(text, "private") || !strings.Contains(text, "max_tokens 100") {
		t.Errorf("kept %s", text)
	}
	if record.Attrs.Get("http.request.header.idempotency-key") != record.Attrs.Get(evidence.IdempotencyKey) {
		t.Error("one key has two hashes")
	}
}

func TestPromptsLeaveOnlyTheirNewestToolReplies(t *testing.T) {
	const arguments = `"{\"id\":7}"`
	for name, attrs := range map[string][]string{
		"gen_ai": {"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"private"}]},
			{"role":"assistant","parts":[{"type":"tool_call","id":"old","name":"get"}]},
			{"role":"tool","parts":[{"type":"tool_call_response","id":"old","response":"private"}]},
			{"role":"assistant","parts":[{"type":"tool_call","id":"a","name":"get","arguments":{"id":7}}]},
			{"role":"tool","parts":[{"type":"tool_call_response","id":"a","response":"down"}]}]`},
		"OpenAI": {"input.value", `{"messages":[{"role":"user","content":"private"},
			{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"get","arguments":` + arguments + `}}]},
			{"role":"tool","tool_call_id":"a","content":"down"}]}`},
		"Anthropic": {"gen_ai.prompt", `[{"role":"assistant","content":[{"type":"text","text":"private"},{"type":"tool_use","id":"a","name":"get","input":{"id":7}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"down"}]}]}]`},
		"Vercel": {"ai.prompt.messages", `[{"role":"assistant","content":[{"type":"tool-call","toolCallId":"a","toolName":"get","input":{"id":7}}]},
			{"role":"tool","content":[{"type":"tool-result","toolCallId":"a","output":{"type":"text","value":"down"}}]}]`},
		"Gemini": {"gcp.vertex.agent.llm_request", `{"contents":[{"role":"model","parts":[{"function_call":{"id":"a","name":"get","args":{"id":7}}}]},
			{"role":"user","parts":[{"function_response":{"id":"a","name":"get","response":{"result":"down"}}}]}]}`},
		"flattened": {"input.value", "private", "llm.input_messages.9.message.content", "private",
			"llm.input_messages.11.message.role", "tool", "llm.input_messages.11.message.content", "down",
			"llm.input_messages.10.message.tool_calls.0.tool_call.id", "a",
			"llm.input_messages.10.message.tool_calls.0.tool_call.function.name", "get",
			"llm.input_messages.10.message.tool_calls.0.tool_call.function.arguments", `{"id": 7}`},
	} {
		t.Run(name, func(t *testing.T) {
			record := scrubbed(t, attrs...)
			hash := scrubbed(t, "gen_ai.tool.call.arguments", `{"id":7}`).Attrs.Get(evidence.ArgumentsHash)
			replies := dialect.Mentions(record.Attrs.Get(evidence.ToolReplies))
			if len(replies) != 1 || replies[0].ID != "a" || replies[0].Tool != "get" || replies[0].Reply != "down" || replies[0].ArgumentsHash != hash {
				t.Errorf("replies are %+v", replies)
			}
			if text := fmt.Sprint(record.Attrs); strings.Contains(text, "private") || record.Attrs.Get(evidence.PromptHash) == "" {
				t.Errorf("kept %s", text)
			}
		})
	}
}

func TestArgumentsAreFingerprintedBeforeMaskingAndCutting(t *testing.T) {
	long := strings.Repeat("x", 10*scrub.TextLimit)
	seen := map[string]bool{}
	for _, arguments := range []string{
		`{"text":"` + long + `a","ref":"INV-1"}`, `{"text":"` + long + `b","ref":"INV-1"}`,
		`{"password":"a","ref":"INV-1"}`, `{"password":"b","ref":"INV-1"}`, `{"n":[1,2],"ref":"INV-1"}`, `{"n":[2,1],"ref":"INV-1"}`,
	} {
		attrs := scrubbed(t, "gen_ai.tool.call.arguments", arguments).Attrs
		if hash := attrs.Get(evidence.ArgumentsHash); seen[hash] {
			t.Errorf("%.30s shares its hash", arguments)
		} else {
			seen[hash] = true
		}
		if kept := attrs.Get("gen_ai.tool.call.arguments"); !strings.HasSuffix(kept, `"ref":"INV-1"}`) || len(kept) > scrub.TextLimit {
			t.Errorf("kept %q", kept)
		}
	}
}

func TestDeepNestingIsTakenAsText(t *testing.T) {
	deep := strings.Repeat("[", 1<<20) + strings.Repeat("]", 1<<20)
	attrs := scrubbed(t, "gen_ai.input.messages", deep, "gen_ai.tool.call.result", deep).Attrs
	if attrs.Get(evidence.PromptHash) == "" || len(attrs.Get("gen_ai.tool.call.result")) > scrub.TextLimit {
		t.Errorf("kept %.100v", attrs)
	}
}

func TestOnlyTracelessLogsThatMatterGetATrace(t *testing.T) {
	for body, wantTrace := range map[string]bool{"retrylens.breaker.opened": true, "claude_code.api_request": true, "started": false} {
		record := evidence.Record{Kind: evidence.Log, Message: body}
		if scrub.Record(&record); record.Trace.IsZero() == wantTrace {
			t.Errorf("%s got trace %s", body, record.Trace)
		}
	}
}
