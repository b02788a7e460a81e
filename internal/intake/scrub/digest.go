package scrub

import (
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// A digest gathers a prompt or a completion from the attributes that hold it.
type digest struct {
	instructions conversation
	wholes       []gjson.Result
	indexed      evidence.Attrs
	// raw is the library's own dump. It can hold ids that differ between tries, so it is
	// read only when nothing else holds the messages.
	raw string
}

func (d *digest) addWhole(text string) { d.wholes = append(d.wholes, parse(text)) }

func (d *digest) addIndexed(key, value string) {
	d.indexed = append(d.indexed, evidence.Attr{Key: key, Value: value})
}

// finish returns the tool calls that the content mentions.
func (d *digest) finish() (mentioned transcript) {
	if len(d.wholes)+len(d.indexed) == 0 && d.raw != "" {
		d.addWhole(d.raw)
	}
	mentioned.readIndexed(d.indexed)
	for _, whole := range d.wholes {
		if len(mentioned.calls)+len(mentioned.replies) == 0 && mayMentionTools(whole.Raw) {
			mentioned.read(whole, 0)
		}
	}
	return mentioned
}

// fingerprint covers all of a finished digest in any shape, and is empty if there was no content.
func (d *digest) fingerprint() string {
	if len(d.instructions)+len(d.wholes)+len(d.indexed) == 0 {
		return ""
	}
	var sum uint64
	for _, m := range d.instructions {
		sum += m.hash
	}
	for _, whole := range d.wholes {
		sum += canonicalHash(whole, 0)
	}
	for _, attr := range d.indexed {
		sum += xxh3.HashStringSeed(attr.Key, xxh3.HashString(attr.Value))
	}
	return fingerprint(sum)
}

// describePrompt sets the attributes that stand for a finished prompt.
func (d *digest) describePrompt(attrs *evidence.Attrs) {
	messages := flatConversation(d.indexed)
	for i := 0; messages == nil && i < len(d.wholes); i++ {
		messages = readConversation(d.wholes[i])
	}
	if messages != nil {
		append(d.instructions, messages...).describe(attrs)
		return
	}
	keep(attrs, evidence.PromptHash, d.fingerprint())
	if len(d.wholes) == 1 && d.wholes[0].Type == gjson.String {
		keep(attrs, evidence.PromptComplaint, complaintIn(d.wholes[0].Str))
	}
}

// shape returns a fingerprint of the names and types in a finished completion that is one JSON object.
func (d *digest) shape() string {
	text := d.indexed.First("0.message.content", "0.content", "0.message.contents.0.message_content.text")
	if text == "" && len(d.wholes) == 1 {
		text = firstOf(d.wholes[0], "0.parts.0.content", "0.content").Str
	}
	text = strings.Trim(strings.TrimPrefix(text, "```json"), "`\n ")
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return ""
	}
	var sum uint64
	for name, value := range gjson.Parse(text).ForEach {
		if value.Type == gjson.True {
			value.Type = gjson.False
		}
		sum += xxh3.HashStringSeed(name.Str, uint64(value.Type))
	}
	return fingerprint(sum)
}

func mayMentionTools(text string) bool {
	return strings.Contains(text, "tool") || strings.Contains(text, "function")
}

// digestMessage replaces one message that was sent as an event, in its body or its attributes.
func digestMessage(role, body string, attrs evidence.Attrs) evidence.Attrs {
	message := parse(body)
	if !message.IsObject() {
		content := attrs.First("content", "message") + body
		message = parse(`{"id":` + quoted(attrs.Get("id")) + `,"content":` + quoted(content) + `}`)
	}
	var kept evidence.Attrs
	for _, attr := range attrs {
		if field, _ := dialect.FieldOf(attr.Key); field >= dialect.Text {
			kept = append(kept, evidence.Attr{Key: attr.Key, Value: attr.Value})
		}
	}
	content := message.Get("content")
	var mentioned transcript
	switch {
	case role == "choice":
		mentioned.read(message, 0)
		mentioned.read(parse(content.Str), 0)
		keep(&kept, evidence.ToolRequests, mentioned.requests())
		keep(&kept, evidence.FinishReason, Text(message.Get("finish_reason").Str))
		return kept
	case role == "user":
		keep(&kept, evidence.PromptComplaint, complaintIn(content.String()))
	case role == "tool" && content.String() != "":
		// Strands puts Bedrock's parts here, each with its own id.
		if mentioned.read(unquote(content), 0); !strings.Contains(content.String(), `"toolResult"`) {
			mentioned = transcript{replies: []toolReply{{id: message.Get("id").Str, content: content}}}
		}
		keep(&kept, evidence.ToolReplies, mentioned.answers())
	}
	if content.String() != "" {
		keep(&kept, evidence.PromptHash, fingerprint(canonicalHash(message, 0)))
	}
	return kept
}

func quoted(text string) string { return string(gjson.AppendJSONString(nil, text)) }

// keep sets an attribute that ingest derives, unless there is nothing to say or an earlier pass said it.
func keep(attrs *evidence.Attrs, key, value string) {
	if value != "" && attrs.Get(key) == "" {
		attrs.Set(key, value)
	}
}
