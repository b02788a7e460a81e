package live

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/run"
)

// Nothing that is stored may hold one of these words.
const (
	instructions = "You serve the customers of Quillfeather."
	prompt       = "Where is my order? My dog is called Marzipan."
	finalAnswer  = "It left the warehouse in Thistledown this morning, and should be with you soon."
	apiKey       = "sk-proj-Zebracorn0123456789abcdefghijklmnopqrstuv"
)

var private = []string{"Quillfeather", "Marzipan", "Thistledown", "Zebracorn"}

// A scene is what the servers do, how the agent is set up, and what the audit must make of it.
type scene struct {
	name string
	// asks are the tool calls that the model makes, one a turn, before it answers.
	asks     []scripted.ToolCall
	provider scripted.Script
	backend  map[string]scripted.Script
	// agent holds the fields of python/scene.py that differ from their defaults.
	agent object
	// fails is set where the agent ends with an error.
	fails bool

	// beyondRequests is tool attempts less the backend's requests. It is not zero where a tool's
	// requests are not its tries, or a tool makes none.
	beyondRequests int
	// The rest is checked where the telemetry shows every request.
	retries, skipped, unknownWrites int
	// class is that of the first attempt that failed.
	class run.Class
	// layers are those of the call with most attempts, outermost first. "step" is the framework
	// where it can retry a step, and else tenacity.
	layers string
	// must are the findings that are required, and may those that are true but need not be made.
	must, may []string
	// staysBlind is set where no snippet can show what a tool does.
	staysBlind bool
}

func ask(tool string) scripted.ToolCall {
	return scripted.ToolCall{Name: tool, Arguments: `{"order_id":"A-1001"}`}
}

func invoicesSince(date string) scripted.ToolCall {
	return scripted.ToolCall{Name: "list_invoices", Arguments: `{"since":"` + date + `"}`}
}

type (
	asks   = []scripted.ToolCall
	script = scripted.Script
	routes = map[string]script
)

var (
	getOrder    = asks{ask("get_order")}
	unavailable = scripted.Status(http.StatusServiceUnavailable)
	// atOnce keeps an SDK's 54 pauses short.
	atOnce  = scripted.Fault{Status: http.StatusServiceUnavailable, RetryAfter: time.Millisecond}
	noQuota = scripted.Fault{Status: http.StatusTooManyRequests, Code: "insufficient_quota", Message: "Your credit balance is too low."}
	// late answers a hedge's second request only when the first has surely arrived.
	late = scripted.Fault{Delay: 400 * time.Millisecond}
)

var scenes = []scene{
	{name: "healthy", asks: asks{ask("get_order"), ask("send_email")}},
	{name: "healthy-slow", asks: getOrder, provider: script{{Delay: 1300 * time.Millisecond}, {Delay: 450 * time.Millisecond}}},
	{name: "healthy-stream", agent: object{"stream": true}},
	{name: "several-requests", asks: asks{ask("get_report")}, beyondRequests: -2},
	{name: "tool-calls-model", asks: asks{ask("summarise")}, beyondRequests: 1},
	{name: "sub-agent", asks: asks{ask("research")}, beyondRequests: 1},
	{name: "hedged-model", provider: script{scripted.Hang, late}, agent: object{"hedge": true}, may: []string{"unlogged-call"}},
	{
		name: "hedged-tool", asks: getOrder, backend: routes{"GET /orders": {scripted.Hang, late}},
		agent: object{"tool_client": "hedged"}, beyondRequests: -1,
	},
	{name: "transient", asks: getOrder, provider: unavailable.Times(2), retries: 2, class: run.Transient, layers: "sdk×3"},
	{name: "rate-limited", provider: script{scripted.RateLimited(time.Second)}, retries: 1, class: run.RateLimited, layers: "sdk×2"},
	{
		name: "quota", provider: script{noQuota.Forever()}, fails: true,
		retries: 2, class: run.Permanent, layers: "sdk×3", must: []string{"permanent-retried"},
	},
	{
		name: "permanent", asks: getOrder, backend: routes{"GET /orders": {scripted.Status(http.StatusNotFound).Forever()}},
		agent: object{"tool_tries": 3}, retries: 2, class: run.Permanent, layers: "app×3",
		must: []string{"permanent-retried"}, may: []string{"answered-without-tool"},
	},
	{
		name: "invalid-input", asks: asks{invoicesSince("1/2/26"), invoicesSince("2026-02-01")},
		backend: routes{"GET /invoices": {{Status: http.StatusBadRequest, Message: "Write the date as YYYY-MM-DD."}}}, class: run.InvalidInput,
	},
	{name: "model-error", asks: asks{{Name: "get_order", Arguments: `{"order":"A-1001"}`}, ask("get_order")}, skipped: 1},
	{
		name: "rejected", asks: asks{ask("send_email")},
		backend: routes{"POST /emails": {{Status: http.StatusConflict, Message: "The customer has opted out."}}},
		class:   run.Rejected, may: []string{"answered-without-tool"},
	},
	{
		name: "incomplete", asks: asks{invoicesSince("2026-01-01")}, backend: routes{"GET /invoices": {scripted.FirstPage}},
		must: []string{"incomplete-result-used"},
	},
	{
		name: "denied", asks: asks{ask("get_order"), ask("get_archived_order")}, backend: routes{"GET /orders": {scripted.Status(http.StatusForbidden)}},
		class: run.Denied, must: []string{"denied-then-rerouted"}, may: []string{"answered-without-tool"},
	},
	{
		name: "unknown-write", asks: asks{ask("send_email")}, backend: routes{"POST /emails": scripted.LoseAnswer.Times(3)},
		agent: object{"tool_tries": 3, "tool_timeout": 1}, retries: 2, unknownWrites: 1, class: run.UnknownWrite, layers: "app×3",
		must: []string{"unknown-write", "blind-write-retry"}, may: []string{"answered-without-tool"},
	},
	{
		name: "outage", asks: slices.Repeat(getOrder, 4), backend: routes{"GET /orders": {unavailable.Forever()}},
		agent: object{"breaker": true}, retries: 1, skipped: 2, class: run.Transient, layers: "model×2",
		must: []string{"answered-without-tool"}, may: []string{"model-retry-loop"},
	},
	{
		name: "nested", provider: unavailable.Times(8), agent: object{"model_step_tries": 3},
		retries: 8, class: run.Transient, layers: "step×3 sdk×3", must: []string{"nested-retries"},
	},
	{
		name: "five-layers", asks: slices.Repeat(getOrder, 3), backend: routes{"GET /orders": {atOnce.Forever()}},
		agent:   object{"tool_step_tries": 3, "tool_tries": 3, "tool_client": "sdk", "urllib3_tries": 3},
		retries: 242, layers: "model×3 step×3 app×3 sdk×3 http×3",
		must: []string{"nested-retries", "model-retry-loop", "answered-without-tool"}, may: []string{"no-backoff", "retry-after-ignored"},
	},
	{
		name: "urllib3-read", asks: getOrder, backend: routes{"GET /orders": unavailable.Times(2)},
		agent: object{"tool_client": "urllib3", "urllib3_tries": 3}, retries: 2, layers: "http×3", may: []string{"no-backoff"},
	},
	{
		name: "urllib3-write", asks: asks{ask("send_email")}, backend: routes{"POST /emails": {scripted.Reset}},
		agent: object{"tool_client": "urllib3", "urllib3_tries": 3}, retries: 1, unknownWrites: 1, class: run.UnknownWrite, layers: "http×2",
		must: []string{"unknown-write", "blind-write-retry"},
	},
	{
		name: "model-timeout", provider: script{{Delay: 1800 * time.Millisecond}}, agent: object{"model_timeout": 1.5},
		retries: 1, class: run.Transient, layers: "sdk×2", must: []string{"unlogged-call"},
	},
	{
		name: "stream-cut", provider: script{scripted.Cut}, agent: object{"stream": true, "model_step_tries": 2},
		retries: 1, class: run.Transient, layers: "step×2", must: []string{"unlogged-call"},
	},
	{
		name: "missing-file", asks: slices.Repeat(asks{{Name: "Read", Arguments: `{"file_path":"notes.txt"}`}}, 3), beyondRequests: 3, staysBlind: true,
		retries: 2, layers: "model×3", must: []string{"model-retry-loop"}, may: []string{"answered-without-tool", "permanent-retried", "secret-in-error"},
	},
	{
		name: "resume", asks: getOrder, provider: append(script{scripted.OK}, unavailable.Times(3)...), agent: object{"resume": true},
		retries: 2, class: run.Transient, layers: "sdk×3",
	},
}

func usageAt(turn int) scripted.Usage {
	return scripted.Usage{Input: 1500 + 100*int64(turn), Cached: 1024, Output: 30 + int64(turn)}
}

// tools names those that the agent offers.
func (s *scene) tools() []string {
	names := []string{}
	for _, call := range s.asks {
		if !slices.Contains(names, call.Name) {
			names = append(names, call.Name)
		}
	}
	return names
}

// model answers the scene's agent, and any that one of its tools starts.
func (s *scene) model(c scripted.Conversation) scripted.Reply {
	calls, text := s.asks, finalAnswer
	if len(calls) > 0 && !slices.Contains(c.Offered, calls[0].Name) {
		calls, text = getOrder[:len(c.Offered)], "It has shipped." // This becomes a tool's result, which is kept.
	}
	if c.Turn < len(calls) {
		return scripted.Reply{Calls: calls[c.Turn : c.Turn+1], Usage: usageAt(c.Turn)}
	}
	return scripted.Reply{Text: text, Usage: usageAt(c.Turn)}
}

func shop() map[string][]scripted.Item {
	data := map[string][]scripted.Item{"orders": {{"id": "A-1001", "state": "shipped"}}, "archive": {{"id": "A-1001", "state": "paid"}}}
	for i := range 3 * scripted.PageSize {
		data["invoices"] = append(data["invoices"], scripted.Item{"id": fmt.Sprint("I-", i), "since": "2026-01-01"})
	}
	data["invoices"] = append(data["invoices"], scripted.Item{"id": "I-99", "since": "2026-02-01"})
	return data
}
