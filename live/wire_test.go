package live

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

type object = map[string]any

func encode(value any) string {
	text, _ := json.Marshal(value) // Only maps, strings and numbers are given.
	return string(text)
}

// A wire is a provider's API other than chat completions, which is all that the scripted one speaks.
type wire struct {
	// turns and tools are paths to a request's earlier answers and to the names of its tools.
	turns, tools string
	whole        func(answer) object
	// opening, text and closing are the events of a stream.
	opening, closing func(answer) []object
	text             func(string) object
	// framed streams are Bedrock's, which are no server-sent events.
	framed bool
}

// An answer is a chat completion, or as much of a streamed one as has passed.
type answer struct {
	id, model, text       string
	call                  gjson.Result
	input, cached, output int64
}

func (a *answer) read(completion gjson.Result) {
	a.id, a.model = strings.TrimPrefix(completion.Get("id").Str, "chatcmpl-"), completion.Get("model").Str
	a.text += completion.Get("choices.0.message.content").Str + completion.Get("choices.0.delta.content").Str
	if call := completion.Get("choices.0.message.tool_calls.0"); call.Exists() {
		a.call = call
	}
	if usage := completion.Get("usage"); usage.IsObject() {
		a.input, a.output = usage.Get("prompt_tokens").Int(), usage.Get("completion_tokens").Int()
		a.cached = usage.Get("prompt_tokens_details.cached_tokens").Int()
	}
}

// everyWire lets a provider of chat completions serve the other APIs too.
func everyWire(provider http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		model, method, _ := strings.Cut(path.Base(r.URL.Path), ":")
		api, found := map[string]wire{"messages": anthropic, "responses": responses, "converse": converse, "converse-stream": converse, "interactions": interactions}[model]
		if method != "" {
			api, found = gemini, true
		}
		if r.Method != http.MethodPost {
			http.NotFound(w, r) // Some clients look around first.
			return
		}
		if !found {
			provider.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body) // The provider refuses a body that broke off.
		asked := gjson.ParseBytes(body)
		if method == "" {
			model = cmp.Or(asked.Get("model").Str, path.Base(path.Dir(r.URL.Path))) // Bedrock has it in the path.
		}
		streams := asked.Get("stream").Bool() || strings.HasPrefix(method, "stream") || strings.HasSuffix(r.URL.Path, "-stream")
		out := &translator{ResponseWriter: w, wire: api, streams: streams}
		var messages, tools []object
		for range asked.Get(api.turns).Array() {
			messages = append(messages, object{"role": "assistant"})
		}
		out.turn = len(messages)
		for _, name := range asked.Get(api.tools).Array() {
			tools = append(tools, object{"function": object{"name": name.Str}})
		}
		r.Body = io.NopCloser(strings.NewReader(encode(object{
			"model": model, "messages": messages, "tools": tools, "stream": out.streams, "stream_options": object{"include_usage": true},
		})))
		provider.ServeHTTP(out, r)
	})
}

// A translator rewrites the provider's answer as it is written. Errors pass as they are.
type translator struct {
	http.ResponseWriter
	wire
	streams, refused bool
	turn             int
	answer           answer
	held             []byte
}

func (t *translator) Unwrap() http.ResponseWriter { return t.ResponseWriter }

func (t *translator) WriteHeader(status int) {
	t.refused = status != http.StatusOK
	t.ResponseWriter.WriteHeader(status)
}

func (t *translator) Write(part []byte) (int, error) {
	switch {
	case t.refused:
		return t.ResponseWriter.Write(part)
	case t.streams:
		t.writeEvents(gjson.ParseBytes(bytes.TrimPrefix(part, []byte("data: "))))
	default:
		if t.held = append(t.held, part...); gjson.ValidBytes(t.held) {
			t.answer.read(gjson.ParseBytes(t.held))
			return io.WriteString(t.ResponseWriter, encode(t.whole(t.answer)))
		}
	}
	return len(part), nil
}

func (t *translator) writeEvents(chunk gjson.Result) {
	t.answer.read(chunk)
	var events []object
	switch delta := chunk.Get("choices.0.delta"); {
	case delta.Get("role").Exists():
		// Anthropic states the input before the answer.
		t.answer.input, t.answer.cached = usageAt(t.turn).Input, usageAt(t.turn).Cached
		events = t.opening(t.answer)
	case delta.Get("content").Exists():
		events = []object{t.text(delta.Get("content").Str)}
	case delta.Get("tool_calls").Exists():
		t.answer.call = delta.Get("tool_calls.0")
	case chunk.Get("usage").IsObject():
		events = t.closing(t.answer)
	}
	for _, event := range events {
		if t.framed {
			t.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
			_, _ = t.ResponseWriter.Write(frame(event))
			continue
		}
		if event["type"] != nil {
			_, _ = fmt.Fprintf(t.ResponseWriter, "event: %s\n", event["type"])
		}
		_, _ = fmt.Fprintf(t.ResponseWriter, "data: %s\n\n", encode(event))
	}
}

func anthropicMessage(a answer) object {
	block, reason := object{"type": "text", "text": a.text}, "end_turn"
	if a.call.Exists() {
		reason = "tool_use"
		block = object{"type": reason, "id": a.call.Get("id").Str, "name": a.call.Get("function.name").Str, "input": a.arguments()}
	}
	return object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.model, "content": []object{block}, "stop_reason": reason,
		"usage": object{"input_tokens": a.input - a.cached, "cache_read_input_tokens": a.cached, "cache_creation_input_tokens": 0, "output_tokens": a.output},
	}
}

func (a answer) arguments() json.RawMessage {
	return json.RawMessage(a.call.Get("function.arguments").Str)
}

var anthropic = wire{
	turns: `messages.#(role=="assistant")#`, tools: "tools.#.name", whole: anthropicMessage,
	opening: func(a answer) []object {
		message := anthropicMessage(a)
		message["content"], message["stop_reason"] = []object{}, nil
		return []object{
			{"type": "message_start", "message": message},
			{"type": "content_block_start", "index": 0, "content_block": object{"type": "text", "text": ""}},
		}
	},
	text: func(text string) object {
		return object{"type": "content_block_delta", "index": 0, "delta": object{"type": "text_delta", "text": text}}
	},
	closing: func(a answer) []object {
		message := anthropicMessage(a)
		events := []object{{"type": "content_block_stop", "index": 0}}
		if a.call.Exists() {
			events = append(events,
				object{"type": "content_block_start", "index": 1, "content_block": message["content"].([]object)[0]},
				object{"type": "content_block_delta", "index": 1, "delta": object{"type": "input_json_delta", "partial_json": string(a.arguments())}},
				object{"type": "content_block_stop", "index": 1})
		}
		return append(events,
			object{"type": "message_delta", "delta": object{"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
			object{"type": "message_stop"})
	},
}

func response(a answer) object {
	item := object{
		"type": "message", "id": "msg_" + a.id, "role": "assistant", "status": "completed",
		"content": []object{{"type": "output_text", "text": a.text, "annotations": []object{}}},
	}
	if a.call.Exists() {
		item = object{"type": "function_call", "id": "fc_" + a.id, "call_id": a.call.Get("id").Str, "name": a.call.Get("function.name").Str, "arguments": string(a.arguments())}
	}
	return object{
		"id": "resp_" + a.id, "object": "response", "created_at": 0, "status": "completed", "model": a.model, "output": []object{item},
		"tools": []object{}, "tool_choice": "auto", "parallel_tool_calls": true,
		"usage": object{
			"input_tokens": a.input, "output_tokens": a.output, "total_tokens": a.input + a.output,
			"input_tokens_details": object{"cached_tokens": a.cached, "cache_write_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
}

var responses = wire{
	turns: `input.#(type=="function_call")#`, tools: "tools.#.name", whole: response,
	opening: func(a answer) []object {
		begun := response(a)
		begun["status"], begun["output"], begun["usage"] = "in_progress", []object{}, nil
		return []object{{"type": "response.created", "response": begun}}
	},
	text: func(text string) object { return object{"type": "response.output_text.delta", "delta": text} },
	closing: func(a answer) []object {
		whole := response(a)
		return []object{{"type": "response.output_item.done", "item": whole["output"].([]object)[0]}, {"type": "response.completed", "response": whole}}
	},
}

func candidate(part object) object {
	return object{"content": object{"role": "model", "parts": []object{part}}}
}

func generated(a answer) object {
	only := candidate(object{"text": a.text})
	if a.call.Exists() {
		only = candidate(object{"functionCall": object{"name": a.call.Get("function.name").Str, "args": a.arguments()}})
	}
	only["finishReason"] = "STOP"
	return object{"responseId": a.id, "modelVersion": a.model, "candidates": []object{only}, "usageMetadata": object{
		"promptTokenCount": a.input, "cachedContentTokenCount": a.cached, "totalTokenCount": a.input + a.output,
		"candidatesTokenCount": a.output - a.thoughts(), "thoughtsTokenCount": a.thoughts(),
	}}
}

// thoughts is the part of the output that one of Gemini's Pro models spends on thinking.
func (a answer) thoughts() int64 {
	if strings.HasSuffix(a.model, "-pro") {
		return a.output / 3
	}
	return 0
}

var gemini = wire{
	turns: `contents.#(role=="model")#`, tools: "tools.0.functionDeclarations.#.name", whole: generated,
	opening: func(answer) []object { return nil },
	text:    func(text string) object { return object{"candidates": []object{candidate(object{"text": text})}} },
	closing: func(a answer) []object {
		a.text = ""
		return []object{generated(a)}
	},
}

// interactions is Gemini's Interactions API, without tools or streams.
var interactions = wire{whole: func(a answer) object {
	return object{
		"id": a.id, "model": a.model, "status": "completed",
		"steps": []object{{"type": "model_output", "content": []object{{"type": "text", "text": a.text}}}},
		"usage": object{
			"total_input_tokens": a.input, "total_cached_tokens": a.cached, "total_tokens": a.input + a.output,
			"total_output_tokens": a.output - a.thoughts(), "total_thought_tokens": a.thoughts(),
		},
	}
}}

// frame writes an event, which is one name with its payload, as two lengths, headers and the payload, with checksums.
func frame(event object) (message []byte) {
	for name, payload := range event {
		var headers []byte
		for _, pair := range [][2]string{{":event-type", name}, {":message-type", "event"}} {
			headers = fmt.Appendf(headers, "%c%s\a\x00%c%s", len(pair[0]), pair[0], len(pair[1]), pair[1])
		}
		body := encode(payload)
		for _, length := range []int{16 + len(headers) + len(body), len(headers)} {
			message = binary.BigEndian.AppendUint32(message, uint32(length))
		}
		message = append(binary.BigEndian.AppendUint32(message, crc32.ChecksumIEEE(message)), append(headers, body...)...)
	}
	return binary.BigEndian.AppendUint32(message, crc32.ChecksumIEEE(message))
}

func converseUsage(a answer) object {
	return object{"inputTokens": a.input - a.cached, "cacheReadInputTokens": a.cached, "outputTokens": a.output, "totalTokens": a.input + a.output}
}

// converse is Bedrock's API. It streams only text.
var converse = wire{
	framed:  true,
	opening: func(answer) []object { return []object{{"messageStart": object{"role": "assistant"}}} },
	text: func(text string) object {
		return object{"contentBlockDelta": object{"contentBlockIndex": 0, "delta": object{"text": text}}}
	},
	closing: func(a answer) []object {
		return []object{{"messageStop": object{"stopReason": "end_turn"}}, {"metadata": object{"usage": converseUsage(a)}}}
	},
	turns: `messages.#(role=="assistant")#`, tools: "toolConfig.tools.#.toolSpec.name",
	whole: func(a answer) object {
		block, reason := object{"text": a.text}, "end_turn"
		if a.call.Exists() {
			reason = "tool_use"
			block = object{"toolUse": object{"toolUseId": a.call.Get("id").Str, "name": a.call.Get("function.name").Str, "input": a.arguments()}}
		}
		return object{
			"output": object{"message": object{"role": "assistant", "content": []object{block}}}, "stopReason": reason, "metrics": object{"latencyMs": 20},
			"usage": converseUsage(a),
		}
	},
}
