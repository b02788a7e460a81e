package wire

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var endOfChat = []byte("[DONE]")

// Seen is what a Meter saw of an answer.
type Seen struct {
	// Error is the kind and the message of an error, which a stream can report after its 200.
	Error  string
	Stream bool
	// Finished is set when the answer reached the end that its format defines.
	Finished bool

	// kept is nil unless the answer is a model's.
	kept    kept
	refused bool
	// unread is set when a value was too large, so that nothing is known of what followed it.
	unread bool
	events int
}

// Kept returns the value of the attribute evidence.Answer.
func (s *Seen) Kept() string { return s.kept.String() }

// Answer returns what Read makes of Kept.
func (s *Seen) Answer() Answer { return s.kept.answer() }

// BrokeOff reports whether a model's stream began and then stopped short of its end.
func (s *Seen) BrokeOff() bool {
	return s.Stream && s.kept.get("id", "responseId").Str != "" && !s.Finished && !s.unread
}

func (s *Seen) readWhole(document gjson.Result) {
	s.read("", document)
	s.Finished = true
}

func (s *Seen) readEvent(data []byte) {
	if data = bytes.TrimSpace(data); bytes.HasPrefix(data, endOfChat) {
		s.Finished = true
		return
	}
	// Azure's first events have no id yet.
	const opening = 4
	if s.events++; s.events <= opening || !isOnlyText(data) {
		s.read("", gjson.ParseBytes(data))
	}
}

// isOnlyText recognises nearly all events of a stream without parsing them. Text cannot forge a
// mark, as its quotes are escaped, and any doubt only costs the parse.
func isOnlyText(event []byte) bool {
	has := func(mark string) bool { return bytes.Contains(event, []byte(mark)) }
	return (has(`"finish_reason":null`) || has(`"type":"content_block_delta"`) || has(`"type":"response.output_text.delta"`)) &&
		!has(`_tokens"`) && !has(`"error"`)
}

// read takes in an answer, one event of it, or the envelope in an event that prefix names.
func (s *Seen) read(prefix string, document gjson.Result) {
	if s.refused {
		s.Error = cmp.Or(s.Error, errorText(document))
	}
	if s.kept == nil {
		return
	}
	document.ForEach(func(key, value gjson.Result) bool {
		s.kept.pick(prefix, key.Str, value)
		switch key.Str {
		case "choices":
			s.Finished = s.Finished || s.Stream && value.Get("0.finish_reason").Str != ""
		case "candidates":
			s.Finished = s.Finished || value.Get("0.finishReason").Str != ""
		case "promptFeedback":
			s.Finished = s.Finished || value.Get("blockReason").Str != ""
		case "metrics", "amazon-bedrock-invocationMetrics":
			s.Finished = true
		case "type", "event_type":
			s.readEventType(value.Str, document)
		case "error":
			if value.Str != "" || value.Get("message").Str != "" {
				s.Error = errorText(document)
			}
		default:
			if prefix == "" && value.IsObject() && slices.Contains(envelopes, key.Str) {
				s.read(key.Str+".", value)
			}
		}
		return true
	})
}

func (s *Seen) readEventType(name string, event gjson.Result) {
	switch name {
	case "message_stop", "response.completed", "response.incomplete", "response.failed",
		"interaction.completed", "interaction.complete", "interaction.cancelled":
		s.Finished = true
	case "message_delta":
		s.Finished = s.Finished || event.Get("delta.stop_reason").Str != ""
	case "error":
		s.Error = errorText(event)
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
