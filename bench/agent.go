package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	processes = 8
	users     = 100_000
	base62    = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// The dense load has all services and models, and the others the first few.
var services = []string{"support", "billing", "research", "returns", "search", "claims", "onboarding", "travel"}

const fewServices, fewModels = 4, 3

type model struct{ provider, name, served, host, path, idPrefix string }

var models = []model{
	{"openai", "gpt-4o-mini", "gpt-4o-mini-2024-07-18", "api.openai.com", "/v1/chat/completions", "chatcmpl-"},
	{"openai", "gpt-4o", "gpt-4o-2024-08-06", "api.openai.com", "/v1/chat/completions", "chatcmpl-"},
	{"anthropic", "claude-sonnet-4-5", "claude-sonnet-4-5-20250929", "api.anthropic.com", "/v1/messages", "msg_"},
	{"anthropic", "claude-haiku-4-5", "claude-haiku-4-5-20251001", "api.anthropic.com", "/v1/messages", "msg_"},
}

var tools = []struct{ name, method, path string }{
	{"get_order", "GET", "orders"}, {"get_customer", "GET", "customers"}, {"check_stock", "GET", "stock"},
	{"track_parcel", "GET", "parcels"}, {"get_invoice", "GET", "invoices"}, {"read_article", "GET", "articles"},
	{"create_ticket", "POST", "tickets"}, {"issue_refund", "POST", "refunds"},
}

func (w *workload) resourceOf(process int) []attr {
	service := services[process%fewServices]
	if w.dense {
		service = services[process]
	}
	return []attr{
		{"service.name", service}, {"service.version", "2.14.0"}, {"service.instance.id", fmt.Sprint(service, "-", process)},
		{"deployment.environment.name", "production"}, {"telemetry.sdk.language", "python"},
		{"telemetry.sdk.name", "opentelemetry"}, {"telemetry.sdk.version", "1.38.0"},
	}
}

// agent plays one run: model turns with a tool call between each two, every call over HTTP.
type agent struct {
	*rand.Rand
	workload *workload
	ledger   *ledger
	prose    string
	now      time.Time

	trace   []byte
	process int
	spans   []span
}

func (a *agent) run() {
	a.trace, a.process = append(a.id(), a.id()...), a.IntN(processes)
	if a.ledger.Runs++; a.workload.dense {
		a.runDense()
		return
	}
	root, start, turns := a.id(), a.now, 2+a.IntN(7)
	if a.workload.oneRun {
		turns = a.workload.spans / 4
	}
	attrs := []attr{{"gen_ai.operation.name", "invoke_agent"}, {"gen_ai.agent.name", "assistant"}, {"user.id", fmt.Sprint("user-", a.IntN(users))}}
	if a.IntN(5) == 0 {
		attrs = append(attrs, attr{"gen_ai.conversation.id", fmt.Sprint("thread-", a.workload.seed, "-", a.ledger.Runs/20)})
	}
	context := 600 + a.IntN(2000)
	for turn := range turns {
		if turn > 0 {
			a.callTool(root)
		}
		context += 100 + a.IntN(500)
		a.callModel(root, context, turn == turns-1)
	}
	a.end(root, nil, "invoke_agent assistant", internalKind, start, attrs...)
}

func (m *model) asked() []attr {
	return []attr{
		{"gen_ai.operation.name", "chat"}, {"gen_ai.provider.name", m.provider}, {"gen_ai.request.model", m.name},
		{"gen_ai.request.max_tokens", 1024}, {"server.address", m.host}, {"server.port", 443},
	}
}

func (a *agent) answer(m model, inputTokens int, final bool) []attr {
	a.ledger.InputTokens += inputTokens
	finish := "tool_calls"
	if final {
		finish = "stop"
	}
	return []attr{
		{"gen_ai.response.model", m.served}, {"gen_ai.response.id", m.idPrefix + draw(a.Rand, base62, 24)}, {"gen_ai.response.finish_reasons", finish},
		{"gen_ai.usage.input_tokens", inputTokens}, {"gen_ai.usage.output_tokens", 20 + a.IntN(400)},
		{"gen_ai.usage.cache_read.input_tokens", inputTokens / 1024 * 512},
	}
}

func (a *agent) callModel(root []byte, inputTokens int, final bool) {
	model, id, start := models[a.process%fewModels], a.id(), a.now
	a.ledger.ModelAttempts += a.requests(id, "POST", model.host, model.path, 2*time.Second, 200)
	attrs := append(model.asked(), a.answer(model, inputTokens, final)...)
	if size := a.workload.promptBytes; size > 0 {
		text := a.prose[a.IntN(len(a.prose)-size):][:size]
		attrs = append(attrs, attr{"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"` + text + `"}]}]`})
	}
	a.end(id, root, "chat "+model.name, clientKind, start, attrs...)
}

func (a *agent) callTool(root []byte) {
	tool, id, start, item := tools[a.IntN(len(tools))], a.id(), a.now, 1e8+a.IntN(9e8)
	// One call in a hundred fails for good, and the model carries on without it.
	status := 200
	if a.IntN(100) == 0 {
		status = []int{404, 404, 403, 504}[a.IntN(4)]
	}
	a.ledger.ToolAttempts += a.requests(id, tool.method, "shop.example", fmt.Sprint("/v2/", tool.path, "/", item), 150*time.Millisecond, status)
	if s := a.end(id, root, "execute_tool "+tool.name, internalKind, start, a.toolAttrs(tool.name, item, status == 200)...); status != 200 {
		s.encoded = appendFailure(s.encoded, a.now, "HTTPStatusError", fmt.Sprint("The shop answered with status ", status))
	}
}

func (a *agent) toolAttrs(name string, item int, answered bool) []attr {
	attrs := []attr{
		{"gen_ai.operation.name", "execute_tool"}, {"gen_ai.tool.name", name}, {"gen_ai.tool.type", "function"},
		{"gen_ai.tool.call.id", "call_" + draw(a.Rand, base62, 24)}, {"gen_ai.tool.call.arguments", fmt.Sprintf(`{"id":"%d"}`, item)},
	}
	if answered {
		attrs = append(attrs, attr{"gen_ai.tool.call.result", fmt.Sprintf(`{"id":"%d","status":"confirmed","amount":%d,"currency":"EUR"}`, item, a.IntN(500))})
	}
	return attrs
}

// requests sends a request until it is answered with final, and counts the tries.
// Three in a hundred are refused and sent again after a jittered backoff.
func (a *agent) requests(parent []byte, method, host, path string, typical time.Duration, final int) (tries int) {
	for status := 0; status != final; tries++ {
		if tries > 0 {
			a.ledger.Retries++
			a.pass(500 * time.Millisecond << tries)
		}
		if status = final; a.IntN(100) < 3 {
			status = []int{429, 503}[a.IntN(2)]
		}
		a.pass(time.Millisecond)
		start := a.now
		a.pass(typical)
		s := a.end(a.id(), parent, method, clientKind, start,
			attr{"http.request.method", method}, attr{"url.full", "https://" + host + path}, attr{"server.address", host},
			attr{"server.port", 443}, attr{"network.protocol.version", "1.1"}, attr{"http.response.status_code", status})
		if status != 200 {
			s.encoded = appendBytes(appendAttrs(s.encoded, 9, attr{"error.type", fmt.Sprint(status)}), 15, appendInt(nil, 3, errorStatus))
		}
	}
	return tries
}

// pass moves the clock on by a half to one and a half times typical.
func (a *agent) pass(typical time.Duration) {
	a.now = a.now.Add(typical/2 + time.Duration(a.Int64N(int64(typical))))
}

func (a *agent) id() []byte { return binary.BigEndian.AppendUint64(nil, a.Uint64()) }

// end records a span that ends now.
func (a *agent) end(id, parent []byte, name string, kind int, start time.Time, attrs ...attr) *span {
	a.pass(200 * time.Microsecond)
	encoded := appendBytes(appendBytes(appendBytes(make([]byte, 0, 640), 1, a.trace), 2, id), 4, parent)
	encoded = appendTime(appendTime(appendInt(appendBytes(encoded, 5, name), 6, kind), 7, start), 8, a.now)
	a.spans = append(a.spans, span{a.now, a.process, appendAttrs(encoded, 9, attrs...)})
	a.pass(time.Millisecond)
	return &a.spans[len(a.spans)-1]
}
