package tap

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/run"
)

// audited audits records as of one day, since list prices have dates.
func audited(records ...evidence.Record) []*run.Run {
	shift := time.Date(2026, 12, 28, 12, 0, 0, 0, time.UTC).UnixNano() - records[0].Start
	for i := range records {
		records[i].Start, records[i].End = records[i].Start+shift, records[i].End+shift
		scrub.Record(&records[i])
	}
	return slices.DeleteFunc(audit.All(records, audit.Settings{Prices: price.New(nil)}), func(r *run.Run) bool { return len(r.Calls) == 0 })
}

func events(documents ...string) string {
	return "data: " + strings.Join(documents, "\n\ndata: ") + "\n\n"
}

// frames writes an AWS event stream. The tap passes on checksums, and does not check them.
func frames(payloads ...string) string {
	var stream []byte
	for _, payload := range payloads {
		stream = binary.BigEndian.AppendUint32(stream, uint32(16+len(payload)))
		stream = append(append(append(stream, make([]byte, 8)...), payload...), make([]byte, 4)...)
	}
	return string(stream)
}

func TestAnswersArePricedAsTheProviderBills(t *testing.T) {
	const (
		chat, responses, messages = "/v1/chat/completions", "/v1/responses", "/v1/messages"
		gemini, bedrock           = "/v1beta/models/MODEL:generateContent", "/model/MODEL/"
		sonnetOnBedrock           = "global.anthropic.claude-sonnet-4-5-20250929-v1:0"

		chatTokens   = `"prompt_tokens":100000,"completion_tokens":10000`
		tokens       = `"input_tokens":100000,"output_tokens":10000`
		details      = `,"input_tokens_details":{"cached_tokens":0}`
		geminiTokens = `"promptTokenCount":100000,"candidatesTokenCount":10000`
		fellBack     = `"input_tokens":100000,"output_tokens":1000,"iterations":[` +
			`{"type":"message","model":"claude-fable-5","input_tokens":100000,"output_tokens":2000},` +
			`{"type":"fallback_message","model":"claude-opus-4-8","input_tokens":100000,"output_tokens":1000}]`
	)
	answer := func(fields, usage string) string {
		return `{"id":"a","model":"MODEL",` + fields + `"usage":{` + usage + `}}`
	}
	generated := func(candidate, usage string) string {
		return `{"responseId":"a","candidates":[{"finishReason":"STOP"` + candidate + `}],"usageMetadata":{` + usage + `}}`
	}
	chunk := func(event string) string {
		return `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `"}`
	}

	for _, test := range []struct{ name, provider, path, model, answer, want string }{
		{"a new model", "", messages, "claude-opus-5-6", answer("", tokens), "0.6"},
		{"a new model", "", messages, "claude-sonnet-5-6", answer("", tokens), "0.3"},
		{"a new model", "", chat, "gpt-6.3-astra", answer("", chatTokens), "1.2"},
		{"a new model", "", gemini, "gemini-4-carbon", generated("", geminiTokens), "0.6"},
		{"a new price", "", chat, "gpt-5.6-sol", answer("", chatTokens), "0.8"},

		{"fast", "", messages, "claude-opus-5-5", answer("", tokens+`,"speed":"fast","service_tier":"standard"`), "1.2"},
		{"in the US", "", messages, "claude-opus-5-5", answer("", tokens+`,"inference_geo":"us"`), "0.66"},
		{"anywhere", "", messages, "claude-opus-5-5", answer("", tokens+`,"inference_geo":"global","speed":"standard"`), "0.6"},
		{"flex", "", gemini, "gemini-4-argon", generated("", geminiTokens+`,"serviceTier":"flex"`), "0.3"},
		{"priority", "", gemini, "gemini-4-argon", generated("", geminiTokens+`,"serviceTier":"priority"`), "1.08"},
		{"Vertex's priority", "", gemini, "gemini-4-argon", generated("", geminiTokens+`,"trafficType":"ON_DEMAND_PRIORITY"`), "1.08"},
		{"ultrafast", "", responses, "gpt-6-astra", answer(`"service_tier":"ultrafast",`, tokens+details), "9"},
		{"a tier with no list price", "", chat, "gpt-6-astra", answer(`"service_tier":"scale",`, chatTokens), "1.5 without [the tier scale]"},
		{"a geography with no list price", "", messages, "claude-opus-5-5", answer("", tokens+`,"inference_geo":"eu"`), "0.6 without [the geography eu]"},
		{"a cache kept 12 hours", "", responses, "gpt-6-astra", answer("", `"input_tokens":100000,"output_tokens":0,"input_tokens_details":`+
			`{"cache_write_tokens":100000,"cache_write_tokens_details":{"ttl_12h_tokens":100000,"ttl_30m_tokens":0}}`), "2.5"},

		{"an advisor", "", messages, "claude-haiku-4-5", answer("", `"input_tokens":20000,"output_tokens":500,"iterations":[`+
			`{"type":"message","input_tokens":20000,"output_tokens":500},`+
			`{"type":"advisor_message","model":"claude-opus-5","input_tokens":10000,"output_tokens":2000}]`), "0.1225"},
		{"a fallback", "", messages, "claude-fable-5", `{"id":"a","model":"claude-opus-4-8","stop_reason":"end_turn","usage":{` + fellBack + `}}`,
			"1.625, of which 1.1 for 1 retry by gateway"},
		{"a fallback in a stream", "", messages, "claude-fable-5", events(
			`{"type":"message_start","message":`+answer("", `"input_tokens":100000,"output_tokens":1`)+`}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{`+fellBack+`}}`, `{"type":"message_stop"}`),
			"1.625, of which 1.1 for 1 retry by gateway"},
		{"a fallback before any output", "", messages, "claude-fable-5", answer("", strings.Replace(fellBack, ":2000", ":0", 1)),
			"0.525, of which 0 for 1 retry by gateway"},
		{"a refusal before any output", "", messages, "claude-fable-5", answer(`"stop_reason":"refusal",`, `"input_tokens":100000,"output_tokens":0`), "0"},
		{"a refusal after some", "", messages, "claude-fable-5", answer(`"stop_reason":"refusal",`, tokens), "1.5"},

		{"a stated charge", "openrouter", chat, "deepseek/deepseek-chat", answer("", chatTokens+`,"cost":0.097,"is_byok":false`), "0.097"},
		{"a stated charge with one's own key", "openrouter", chat, "unlisted", answer("",
			chatTokens+`,"cost":0.005,"is_byok":true,"cost_details":{"upstream_inference_cost":0.1}`), "0.105"},
		{"a gateway that knows no price", "", chat, "gpt-4o", answer("", chatTokens+`,"cost":0`), "0.35"},

		{"audio", "", chat, "gpt-audio", answer("",
			chatTokens+`,"prompt_tokens_details":{"audio_tokens":50000},"completion_tokens_details":{"audio_tokens":5000}`), "2.095"},
		{"an image", "", "/v1/images/generations", "gpt-image-1",
			`{"data":[{"b64_json":"AA"}],"usage":{` + tokens + `,"input_tokens_details":{"image_tokens":40000,"text_tokens":60000}}}`, "1.1"},
		{"web searches", "", messages, "claude-opus-5-5", answer("", tokens+`,"server_tool_use":{"web_search_requests":3}`), "0.63"},
		{"built-in tools", "", responses, "gpt-6-astra", answer(`"output":[{"type":"web_search_call","action":{"type":"search"}},`+
			`{"type":"web_search_call","action":{"type":"open_page"}},{"type":"file_search_call"},{"type":"code_interpreter_call"},`+
			`{"type":"message","text":"`+strings.Repeat("long ", 20_000)+`"}],`, tokens+details), "1.5125 without [code interpreter]"},
		{"grounding by the query", "", gemini, "gemini-4-argon", generated(`,"groundingMetadata":{"webSearchQueries":["a","b"]}`, geminiTokens), "0.628"},
		{"grounding by the prompt", "", gemini, "gemini-2.5-flash", generated(`,"groundingMetadata":{"webSearchQueries":["a","b"]}`, geminiTokens), "0.09"},

		{"an interaction", "", "/v1beta/interactions", "gemini-4-argon", events(
			`{"event_type":"interaction.created","interaction":{"id":"a","status":"in_progress"}}`,
			`{"event_type":"interaction.completed","interaction":{"id":"a","status":"completed","service_tier":"flex",`+
				`"usage":{"total_input_tokens":100000,"total_output_tokens":4000,"total_thought_tokens":6000}}}`), "0.3"},
		{"Converse", "aws.bedrock", bedrock + "converse", sonnetOnBedrock,
			`{"stopReason":"end_turn","usage":{"inputTokens":50000,"cacheReadInputTokens":50000,"outputTokens":10000}}`, "0.315"},
		{"Converse in frames", "aws.bedrock", bedrock + "converse-stream", sonnetOnBedrock,
			frames(`{"role":"assistant"}`, `{"stopReason":"end_turn"}`, `{"usage":{"inputTokens":100000,"outputTokens":10000},"metrics":{}}`), "0.45"},
		{"InvokeModel in frames", "aws.bedrock", bedrock + "invoke-with-response-stream", sonnetOnBedrock, frames(chunk(`{"generation":"Hi"}`),
			chunk(`{"stop_reason":"stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":100000,"outputTokenCount":10000}}`)), "0.45"},
	} {
		body := strings.ReplaceAll(test.answer, "MODEL", test.model)
		t.Run(test.name+" of "+test.model, func(t *testing.T) {
			r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", map[byte]string{'{': "application/json", 'd': "text/event-stream", 0: "application/vnd.amazon.eventstream"}[body[0]])
				_, _ = io.WriteString(w, body)
			}))
			r.proxy.upstreams[0].provider = cmp.Or(test.provider, "up")
			reply := r.send(http.MethodPost, "/up"+strings.Replace(test.path, "MODEL", test.model, 1), `{"model":"`+test.model+`"}`)
			result := audited(reply.record)[0]
			got, last := result.CostUSD.String(), result.Calls[0].Last()
			if result.Retries > 0 {
				got += fmt.Sprintf(", of which %s for %d retry by %s", result.RetryCostUSD, result.Retries, last.Layer)
			}
			if last.Price != nil && last.Price.Unlisted != nil {
				got += fmt.Sprint(" without ", last.Price.Unlisted)
			}
			if got != test.want || last.Price == nil || last.Usage.LowerBound || len(result.Findings) > 0 || reply.body != body {
				t.Errorf("got %s, want %s; the last attempt is %+v, and the findings %+v", got, test.want, last, result.Findings)
			}
		})
	}
}
