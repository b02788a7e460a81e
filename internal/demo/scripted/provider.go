package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Provider serves OpenAI's chat completions, streamed or not, on any path. It bills an answer
// that nobody waited for in full, a cut one as all input and half the output, and errors not at all.
// The zero value answers every request with a short text.
type Provider struct {
	Model  Model
	Faults Script
	// Latency is how long an answer takes, beside its fault's delay.
	Latency time.Duration
	book
}

// completion is an answer before it is put into either wire format.
type completion struct {
	Reply
	id, model string
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !gjson.ValidBytes(body) {
		writeError(w, http.StatusBadRequest, "invalid_json", "The body is not JSON.")
		return
	}
	request := gjson.ParseBytes(body)
	c := completion{Reply: Say("Done."), id: "chatcmpl-" + rand.Text(), model: request.Get("model").String()}
	if p.Model != nil {
		c.Reply = p.Model(readConversation(request))
	}
	c.Usage = c.usage(body)

	fault := p.enter(r, c).slowed(p.Latency)
	if fault.intercept(w, r) {
		return
	}
	w.Header().Set("X-Request-Id", "req_"+rand.Text())
	var parts []string
	if request.Get("stream").Bool() {
		w.Header().Set("Content-Type", "text/event-stream")
		parts = c.events(request.Get("stream_options.include_usage").Bool())
	} else {
		w.Header().Set("Content-Type", "application/json")
		whole := c.whole()
		parts = []string{whole[:len(whole)/2], whole[len(whole)/2:]}
	}
	for i, part := range parts {
		if fault.kind == cut && i == len(parts)/2 {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, part) // fails only when the client has left
		_ = http.NewResponseController(w).Flush()
	}
}

// enter writes the request into the ledger and returns its fault.
func (p *Provider) enter(r *http.Request, c completion) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	fault := p.Faults.at(len(p.entries))
	entry := Entry{At: time.Now(), Route: c.model, Header: r.Header.Clone()}
	if fault.works() {
		entry.ResponseID, entry.Billed = c.id, c.Usage
		if fault.kind == cut {
			entry.Billed.Output /= 2
		}
	}
	p.entries = append(p.entries, entry)
	return fault
}

func (c completion) whole() string {
	message := object{"role": "assistant", "content": c.Text}
	if len(c.Calls) > 0 {
		message["tool_calls"] = c.toolCalls()
	}
	return c.encode("chat.completion", []object{{"index": 0, "message": message, "finish_reason": c.finishReason()}}, c.wireUsage())
}

func (c completion) events(withUsage bool) []string {
	var events []string
	add := func(choices []object, usage object) {
		events = append(events, "data: "+c.encode("chat.completion.chunk", choices, usage)+"\n\n")
	}
	delta := func(delta object, finishReason any) {
		add([]object{{"index": 0, "delta": delta, "finish_reason": finishReason}}, nil)
	}
	delta(object{"role": "assistant"}, nil)
	for word := range strings.SplitAfterSeq(c.Text, " ") {
		delta(object{"content": word}, nil)
	}
	for _, call := range c.toolCalls() {
		delta(object{"tool_calls": []object{call}}, nil)
	}
	delta(object{}, c.finishReason())
	if withUsage {
		add([]object{}, c.wireUsage())
	}
	return append(events, "data: [DONE]\n\n")
}

func (c completion) encode(kind string, choices []object, usage object) string {
	text, _ := json.Marshal(object{ // maps of strings and numbers always encode
		"id": c.id, "object": kind, "created": time.Now().Unix(), "model": c.model, "choices": choices, "usage": usage,
	})
	return string(text)
}

func (c completion) toolCalls() []object {
	calls := make([]object, len(c.Calls))
	for i, call := range c.Calls {
		calls[i] = object{
			"index": i, "id": fmt.Sprintf("call_%s%d", c.id[len(c.id)-12:], i), "type": "function",
			"function": object{"name": call.Name, "arguments": call.Arguments},
		}
	}
	return calls
}

func (c completion) finishReason() string {
	if c.Truncated {
		return "length"
	}
	if len(c.Calls) > 0 {
		return "tool_calls"
	}
	return "stop"
}

func (c completion) wireUsage() object {
	return object{
		"prompt_tokens": c.Usage.Input, "completion_tokens": c.Usage.Output, "total_tokens": c.Usage.Input + c.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": c.Usage.Cached},
	}
}
