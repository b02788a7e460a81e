package wire_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/run"
)

const (
	chat      = "/v1/chat/completions"
	responses = "/v1/responses"
	messages  = "/v1/messages"
	gemini    = "/v1beta/models/gemini-2.5-pro:streamGenerateContent"

	messageStart = `{"type":"message_start","message":{"id":"a","type":"message","model":"m","content":[],"usage":{"input_tokens":10,
		"cache_read_input_tokens":200,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_1h_input_tokens":1000},"output_tokens":1}}}`
	geminiFirst = `{"candidates":[{"content":{}}],"usageMetadata":{"promptTokenCount":100},"modelVersion":"m","responseId":"a"}`
	geminiLast  = `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":40,
		"toolUsePromptTokenCount":5,"candidatesTokenCount":20,"thoughtsTokenCount":7},"modelVersion":"m","responseId":"a"}`
)

// events writes each line of a document as a data line of its own.
func events(documents ...string) string {
	var stream strings.Builder
	for _, document := range documents {
		stream.WriteString(": keep-alive\r\nevent: e\r\ndata: " + strings.ReplaceAll(document, "\n", "\r\ndata:") + "\r\n\r\n")
	}
	return stream.String()
}

// A reading is what the meter saw and what the reader made of what it kept.
type reading struct {
	ID, Model, Error string
	Usage            *run.Usage
	Finished         bool
}

func served(usage run.Usage) reading {
	return reading{ID: "a", Model: "m", Usage: &usage, Finished: true}
}

var answers = []struct {
	name, path string
	status     int
	body       string
	want       reading
}{
	{"chat", chat, 200, `{"id":"a","model":"m","service_tier":"flex","choices":[{"message":{"content":"\"usage\":{\"prompt_tokens\":1}"}}],
		"usage":{"prompt_tokens":100,"completion_tokens":20,"total_tokens":120,"prompt_tokens_details":{"cached_tokens":40,"cache_write_tokens":8},
		"completion_tokens_details":{"reasoning_tokens":5}}}`,
		served(run.Usage{Input: 100, Output: 20, CacheRead: 40, CacheWrite: 8, Reasoning: 5, Tier: "flex"})},
	{"compatible server, padded, reasoning beside the output", chat, 200, "\n \n" + `{"id":"a","model":"m","error":null,"usage":{"prompt_tokens":100.0,
		"completion_tokens":20,"total_tokens":125,"prompt_cache_hit_tokens":64,"prompt_tokens_details":null,"completion_tokens_details":{"reasoning_tokens":5}}}`,
		served(run.Usage{Input: 100, Output: 25, CacheRead: 64, Reasoning: 5})},
	{"chat stream", chat, 200, events(`{"id":"","choices":[]}`, `{"id":"a","model":"m","choices":[{"finish_reason":"stop"}],"usage":null}`,
		`{"id":"a","choices":[],"usage":{"prompt_tokens":100,"completion_tokens":20}}`, "[DONE]"),
		served(run.Usage{Input: 100, Output: 20})},
	{"chat stream with running usage", chat, 200, events(`{"id":"a","model":"m"}`, `{"choices":[{"finish_reason":null}]}`,
		`{"choices":[{"finish_reason":null}],"usage":{"prompt_tokens":9}}`, `{"choices":[{"finish_reason":null}],"error":"No."}`),
		reading{ID: "a", Model: "m", Usage: &run.Usage{Input: 9}, Error: "No."}},
	{"chat stream without usage", chat, 200, events(`{"id":"a","model":"m","choices":[{}]}`) + "data: [DONE]",
		reading{ID: "a", Model: "m", Finished: true}},
	{"chat stream cut inside a number", chat, 200, events(`{"id":"a","model":"m"}`) + `data: {"usage":{"prompt_tokens":10`,
		reading{ID: "a", Model: "m"}},
	{"chat cut inside a number", chat, 200, `{"id":"a","usage":{"prompt_tokens":10`, reading{}},
	{"long stream", chat, 200, strings.Repeat(events(`{"id":"a","model":"m"}`), 5000) +
		events(`{"x_groq":{"usage":{"prompt_tokens":3,"completion_tokens":5000}}}`, "[DONE]"), served(run.Usage{Input: 3, Output: 5000})},
	{"embeddings", "/v1/embeddings", 200, `{"data":[` + strings.Repeat(`{"embedding":[0.25,-0.5]},`, 9000) + `{}],"model":"m","usage":{"total_tokens":77}}`,
		reading{Model: "m", Usage: &run.Usage{Input: 77}, Finished: true}},
	{"responses", responses, 200, `{"id":"a","model":"m","error":null,"usage":{"input_tokens":100,"output_tokens":20,
		"input_tokens_details":{"cached_tokens":40},"output_tokens_details":{"reasoning_tokens":5}}}`,
		served(run.Usage{Input: 100, Output: 20, CacheRead: 40, Reasoning: 5})},
	{"responses stream", responses, 200, events(`{"type":"response.created","response":{"id":"a","model":"m","service_tier":"auto","usage":null}}`,
		`{"type":"response.incomplete","response":{"id":"a","service_tier":"priority","usage":{"input_tokens":100,"output_tokens":20}}}`),
		served(run.Usage{Input: 100, Output: 20, Tier: "priority"})},
	{"responses stream that failed", responses, 200, events(`{"type":"response.failed","response":{"id":"a","error":{"code":"server_error","message":"No."}}}`),
		reading{ID: "a", Error: "server_error: No.", Finished: true}},
	{"messages with a compaction", messages, 200, `{"id":"a","type":"message","model":"m","usage":{"input_tokens":10,"output_tokens":20,"speed":"fast",
		"service_tier":"standard","output_tokens_details":{"thinking_tokens":4},"iterations":[{"type":"compaction","input_tokens":500,"output_tokens":30},
		{"type":"message","input_tokens":10,"output_tokens":20}]}}`, served(run.Usage{Input: 510, Output: 50, Reasoning: 4, Tier: "fast",
		Steps: []run.Inference{{Kind: "compaction", Input: 500, Output: 30}}})},
	{"messages stream", messages, 200, events(messageStart, `{"type":"message_delta","usage":{"output_tokens":9}}`,
		`{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":20}}`, `{"type":"message_stop"}`),
		served(run.Usage{Input: 3210, Output: 20, CacheRead: 200, CacheWrite: 3000, CacheWrite1h: 1000})},
	{"messages stream that failed", messages, 200, events(messageStart, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
		reading{ID: "a", Model: "m", Error: "overloaded_error: Overloaded",
			Usage: &run.Usage{Input: 3210, Output: 1, CacheRead: 200, CacheWrite: 3000, CacheWrite1h: 1000, LowerBound: true}}},
	{"gemini", gemini, 200, geminiLast, served(run.Usage{Input: 105, Output: 27, CacheRead: 40, Reasoning: 7})},
	{"gemini events", gemini, 200, events(geminiFirst, geminiLast), served(run.Usage{Input: 105, Output: 27, CacheRead: 40, Reasoning: 7})},
	{"gemini array", gemini, 200, "[" + geminiFirst + ",\n" + geminiLast + "]", served(run.Usage{Input: 105, Output: 27, CacheRead: 40, Reasoning: 7})},
	{"gemini array, cut", gemini, 200, "[" + geminiFirst + ",\n" + geminiLast[:90], reading{ID: "a", Model: "m", Usage: &run.Usage{Input: 100, LowerBound: true}}},
	{"gemini quota", gemini, 429, `{"error":{"code":429,"message":"Spent.","status":"RESOURCE_EXHAUSTED","details":[{},{"violations":[{"quotaId":"RequestsPerDay"}]}]}}`,
		reading{Error: "RESOURCE_EXHAUSTED: RequestsPerDay: Spent.", Finished: true}},
	{"openai quota", chat, 429, `{"error":{"message":"Spent.","type":"insufficient_quota","code":"insufficient_quota"}}`,
		reading{Error: "insufficient_quota: Spent.", Finished: true}},
	{"a tool's error that echoes its input", "/orders", 422, `{"id":"7","data":{"a":[1]},"title":"Invalid","detail":[{"input":"private"}]}`,
		reading{Error: "Invalid", Finished: true}},
	{"an error page", chat, 502, `<html>private</html>`, reading{}},
}

var encoders = map[string]func(io.Writer) io.WriteCloser{
	"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
	"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) },
	"zstd": func(w io.Writer) io.WriteCloser {
		encoder, _ := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true))
		return encoder
	},
}

func encode(encoding, body string) []byte {
	if encoding == "" {
		return []byte(body)
	}
	var encoded bytes.Buffer
	encoder := encoders[encoding](&encoded)
	_, _ = io.WriteString(encoder, body)
	_ = encoder.Close()
	return encoded.Bytes()
}

func measure(path string, status int, header http.Header, body []byte, chunk int) reading {
	seen := see(path, status, header, body, chunk)
	answer := wire.Read(seen.Kept())
	return reading{answer.ID, answer.Model, seen.Error, answer.Usage, seen.Finished}
}

func see(path string, status int, header http.Header, body []byte, chunk int) wire.Seen {
	meter := wire.NewMeter(wire.Detect(http.MethodPost, path), status, header)
	_, _ = io.CopyBuffer(meter, io.LimitReader(bytes.NewReader(body), int64(len(body))), make([]byte, chunk))
	return meter.Finish()
}

func TestAnswersReadTheSameInAnyEncodingAndChunking(t *testing.T) {
	for _, test := range answers {
		for _, encoding := range []string{"", "gzip", "deflate", "br", "zstd"} {
			header := http.Header{"Content-Encoding": {encoding}}
			if strings.HasPrefix(test.body, ":") {
				header.Set("Content-Type", "text/event-stream; charset=utf-8")
			}
			body := encode(encoding, test.body)
			for _, chunk := range []int{3, 1 << 20} {
				got := measure(test.path, test.status, header, body, chunk)
				if diff := cmp.Diff(test.want, got); diff != "" {
					t.Errorf("%s, encoding %q, chunks of %d (-want +got):\n%s", test.name, encoding, chunk, diff)
				}
			}
		}
	}
}

func TestAnEventPastTheLimitIsNotTakenForACut(t *testing.T) {
	body := events(`{"id":"a"}`, `{"image":"`+strings.Repeat("A", wire.MaxValue)+`"}`, "[DONE]")
	got := see(responses, 200, http.Header{"Content-Type": {"text/event-stream"}}, []byte(body), 32<<10)
	if got.Answer().ID != "a" || got.BrokeOff() {
		t.Errorf("kept %s, broke off: %v", got.Kept(), got.BrokeOff())
	}
}

func TestRequests(t *testing.T) {
	for _, test := range []struct {
		path, encoding, body string
		want                 wire.Request
		isModel              bool
	}{
		{chat, "", `{"messages":[{"model":"inner"}],"stream":true,"model":"m"}`, wire.Request{Model: "m", Stream: true, HasPrompt: true}, true},
		{responses, "zstd", `{"model":"m"}`, wire.Request{Model: "m"}, true},
		{responses, "", `{"prompt":{"id":"p"}}`, wire.Request{}, true},
		{gemini, "", `{}`, wire.Request{Model: "gemini-2.5-pro", Stream: true}, true},
		{"/v1/publishers/anthropic/models/claude@1:rawPredict", "", `{}`, wire.Request{Model: "claude@1"}, true},
		{"/openai/deployments/prod/embeddings", "", `{}`, wire.Request{Model: "prod"}, true},
		{messages, "", `{"to":"a@example.com"}`, wire.Request{}, false},
	} {
		got, isModel := wire.Detect(http.MethodPost, test.path).ReadRequest(test.path,
			http.Header{"Content-Encoding": {test.encoding}}, encode(test.encoding, test.body))
		if got != test.want || isModel != test.isModel {
			t.Errorf("%s %s: got %+v, %v", test.path, test.body, got, isModel)
		}
	}
	if wire.Detect(http.MethodGet, chat) != nil || wire.Detect(http.MethodPost, messages+"/count_tokens") != nil {
		t.Error("a request that runs no model was taken for one")
	}
}

func FuzzMeter(f *testing.F) {
	for _, test := range answers {
		if len(test.body) < 2000 {
			f.Add(test.path, test.body, strings.HasPrefix(test.body, ":"))
		}
	}
	f.Fuzz(func(t *testing.T, path, body string, streamed bool) {
		header := http.Header{}
		if streamed {
			header.Set("Content-Type", "text/event-stream")
		}
		whole, split := measure(path, 200, header, []byte(body), 1<<16), measure(path, 200, header, []byte(body), 1)
		if diff := cmp.Diff(whole, split); diff != "" {
			t.Error(diff)
		}
	})
}
