package wire

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
)

var endOfChat = []byte("[DONE]")

// Answer is what an upstream's answer said.
type Answer struct {
	ID, Model string
	// Usage is nil when the answer reported none.
	Usage *run.Usage
	// Error is the kind and the message of an error, which a stream can report after its 200.
	Error  string
	Stream bool
	// Finished is set when the answer reached the end that its format defines.
	Finished bool

	api     *API
	refused bool
	// unread is set when a value was too large, so that nothing is known of what followed it.
	unread    bool
	tier      string
	anthropic anthropicUsage
}

// BrokeOff reports whether a model's stream began and then stopped short of its end.
func (a *Answer) BrokeOff() bool { return a.Stream && a.ID != "" && !a.Finished && !a.unread }

func (a *Answer) readWhole(document gjson.Result) {
	a.read(document)
	a.Finished = true
}

func (a *Answer) readEvent(data []byte) {
	if data = bytes.TrimSpace(data); bytes.HasPrefix(data, endOfChat) {
		a.Finished = true
		return
	}
	if a.ID == "" || a.Model == "" || !isOnlyText(data) {
		a.read(gjson.ParseBytes(data))
	}
}

// isOnlyText recognises nearly all events of a stream without parsing them. Text cannot forge a
// mark, as its quotes are escaped, and any doubt only costs the parse.
func isOnlyText(event []byte) bool {
	has := func(mark string) bool { return bytes.Contains(event, []byte(mark)) }
	return (has(`"finish_reason":null`) || has(`"type":"content_block_delta"`) || has(`"type":"response.output_text.delta"`)) &&
		!has(`_tokens"`) && !has(`"error"`)
}

// read takes in an answer or one event of it. The formats share a shape and differ in names,
// so one pass over the fields serves them all.
func (a *Answer) read(document gjson.Result) {
	if a.refused {
		a.Error = cmp.Or(a.Error, errorText(document))
	}
	if a.api == nil {
		return
	}
	document.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id", "responseId":
			keepFirst(&a.ID, value)
		case "model", "modelVersion":
			keepFirst(&a.Model, value)
		case "service_tier":
			// A response opens with the tier that was asked for and ends with the one it got.
			a.tier = cmp.Or(value.Str, a.tier)
		case "usage", "usageMetadata":
			a.readUsage(value)
		case "x_groq":
			a.readUsage(value.Get("usage"))
		case "message", "response":
			if value.IsObject() {
				a.read(value)
			}
		case "choices":
			a.Finished = a.Finished || a.Stream && value.Get("0.finish_reason").Str != ""
		case "candidates":
			a.Finished = a.Finished || value.Get("0.finishReason").Str != ""
		case "promptFeedback":
			a.Finished = a.Finished || value.Get("blockReason").Str != ""
		case "type":
			a.readEventType(value.Str, document)
		case "error":
			if value.Str != "" || value.Get("message").Str != "" {
				a.Error = errorText(document)
			}
		}
		return true
	})
	if a.Usage != nil {
		a.Usage.Tier = cmp.Or(a.anthropic.tier(), a.tier)
	}
}

func (a *Answer) readEventType(name string, event gjson.Result) {
	switch name {
	case "message_stop", "response.completed", "response.incomplete", "response.failed":
		a.Finished = true
	case "message_delta":
		a.Finished = a.Finished || event.Get("delta.stop_reason").Str != ""
	case "error":
		a.Error = errorText(event)
	}
}

// keepFirst copies the text, which would otherwise keep the whole answer in memory.
func keepFirst(field *string, value gjson.Result) {
	if *field == "" {
		*field = strings.Clone(value.Str)
	}
}

// errorText takes the fields that name an error and leaves the rest, which may echo the request.
func errorText(document gjson.Result) string {
	if inner := document.Get("error"); inner.IsObject() {
		document = inner
	}
	var parts []string
	add := func(_, value gjson.Result) bool {
		if value.Str != "" && value.Str != "error" && !slices.Contains(parts, value.Str) {
			parts = append(parts, strings.Clone(value.Str))
		}
		return true
	}
	// The details tell an exhausted quota from a passing limit, at Anthropic and at Gemini.
	document.Get(`[type,code,status,error,details.error_code,title]`).ForEach(add)
	document.Get(`details.#.violations.#.quotaId|@flatten`).ForEach(add)
	document.Get(`[message,detail,error_description,errors.0.message]`).ForEach(add)
	return strings.Join(parts, ": ")
}
