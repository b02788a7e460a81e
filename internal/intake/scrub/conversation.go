package scrub

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/evidence"
)

// A speaker is who a message of a prompt comes from.
type speaker uint8

const (
	system speaker = iota
	user
	model
	tool
)

// A message is one of a prompt, whose text is not kept beyond the scrub.
type message struct {
	speaker
	hash uint64
	text string
}

// A conversation is a prompt's messages, in order.
type conversation []message

// Prompt returns the fingerprints of the prompt in a model request's body.
func Prompt(body string) (attrs evidence.Attrs) {
	readConversation(parse(body)).describe(&attrs)
	return attrs
}

// readConversation takes a list of messages, or a request that holds one. It is empty for any other shape.
func readConversation(prompt gjson.Result) (c conversation) {
	list := prompt
	if prompt.IsObject() {
		var earlier conversation
		list = gjson.Result{}
		for name, value := range prompt.ForEach {
			switch name.Str {
			case "messages", "contents", "input", "prompt":
				if !list.IsArray() {
					list = value
				}
			case "system", "instructions", "systemInstruction", "system_instruction":
				c = append(c, messageOf(system, value))
			case "config":
				if instruction := value.Get("system_instruction"); instruction.Exists() {
					c = append(c, messageOf(system, instruction))
				}
			case "previous_response_id":
				if value.Str != "" {
					earlier = conversation{messageOf(user, value), {speaker: model}}
				}
			}
		}
		if c = append(c, earlier...); list.Type == gjson.String {
			return append(c, messageOf(user, list))
		}
	}
	if dump := list.Get("0"); dump.IsArray() && dump.Get("0.lc").Exists() {
		return append(c, readLangChainDump(dump)...)
	}
	if !list.IsArray() || !firstOf(list, "0.role", "0.type", "0.parts").Exists() {
		return nil
	}
	for _, item := range list.ForEach {
		c = append(c, messageOf(speakerOf(item), item))
	}
	return c
}

// readLangChainDump leaves out the ids that LangChain makes up anew in every try.
func readLangChainDump(messages gjson.Result) (c conversation) {
	for _, item := range messages.ForEach {
		c = append(c, messageOf(speakerNamed(item.Get("kwargs.type").Str), item.Get("kwargs.{content,tool_calls}")))
	}
	return c
}

func messageOf(from speaker, value gjson.Result) message {
	return message{from, canonicalHash(value, 0), cmp.Or(value.Raw, value.Str)}
}

var resultTypes = []string{"tool_result", "tool_call_response", "tool-result"}

func speakerOf(item gjson.Result) speaker {
	role := item.Get("role").Str
	if role == "" {
		// These are the items of OpenAI's Responses API.
		if kind := item.Get("type").Str; strings.HasSuffix(kind, "_output") {
			return tool
		} else if kind == "reasoning" || strings.HasSuffix(kind, "_call") {
			return model
		}
	}
	from := speakerNamed(role)
	if from == user {
		for _, part := range firstOf(item, "parts", "content").ForEach {
			if slices.Contains(resultTypes, part.Get("type").Str) || firstOf(part, "toolResult", "functionResponse", "function_response").Exists() {
				return tool
			}
		}
	}
	return from
}

func speakerNamed(role string) speaker {
	switch strings.ToLower(role) {
	case "system", "developer":
		return system
	case "assistant", "model", "ai":
		return model
	case "tool", "function":
		return tool
	}
	return user
}

// flatConversation takes messages that were flattened into attributes, whose keys start at the index.
func flatConversation(attrs evidence.Attrs) (c conversation) {
	if !slices.ContainsFunc(attrs, func(attr evidence.Attr) bool { return strings.HasSuffix(attr.Key, ".role") }) {
		return nil
	}
	for _, fields := range byIndex(attrs) {
		m := message{speaker: speakerNamed(fields.First("message.role", "role"))}
		for _, field := range fields {
			m.hash += xxh3.HashStringSeed(field.Key, xxh3.HashString(field.Value))
			if strings.HasSuffix(field.Key, "tool_call_id") {
				m.speaker = tool
			} else if strings.HasSuffix(field.Key, "content") || strings.HasSuffix(field.Key, ".text") {
				m.text += field.Value
			}
		}
		c = append(c, m)
	}
	return c
}

// describe sets the attributes that stand for the prompt.
func (c conversation) describe(attrs *evidence.Attrs) {
	if len(c) == 0 {
		return
	}
	keep(attrs, evidence.PromptHash, c.fingerprint())
	answered, asked := c.through(model), c.through(user)
	earlier := answered
	for len(earlier) > 0 && earlier[len(earlier)-1].speaker == model {
		earlier = earlier[:len(earlier)-1]
	}
	if len(asked) > len(answered) {
		complaint := complaintIn(asked[len(asked)-1].text)
		keep(attrs, evidence.PromptComplaint, complaint)
		// Some add their complaint to the prompt, and leave the refused answer out.
		if before := asked[:len(asked)-1]; complaint != "" && len(before.through(user)) > len(answered) {
			earlier = before
		}
	} else if len(answered) > 0 {
		keep(attrs, evidence.PromptResumes, "true")
	}
	if len(earlier) > 0 {
		keep(attrs, evidence.PromptEarlier, earlier.fingerprint())
	}
	if len(asked) > 0 {
		keep(attrs, evidence.PromptOpening, asked.timeless())
	}
}

// through returns the messages up to and including a speaker's last.
func (c conversation) through(from speaker) conversation {
	for len(c) > 0 && c[len(c)-1].speaker != from {
		c = c[:len(c)-1]
	}
	return c
}

func (c conversation) fingerprint() string {
	var sum uint64
	for _, m := range c {
		sum = chain(sum, m.hash)
	}
	return fingerprint(sum)
}

// timeless is a fingerprint that stays the same when a system message states another time.
func (c conversation) timeless() string {
	var sum uint64
	for _, m := range c {
		if m.speaker == system {
			m.hash = xxh3.Hash(slices.DeleteFunc([]byte(m.text), func(b byte) bool { return '0' <= b && b <= '9' }))
		}
		sum = chain(sum, m.hash)
	}
	return fingerprint(sum)
}

func complaintIn(text string) string {
	// A complaint stands before or after what it quotes, and most long messages are documents.
	const margin = 1000
	if len(text) > 2*margin {
		text = text[:margin] + text[len(text)-margin:]
	}
	text = strings.ToLower(text)
	for _, complaint := range evidence.Complaints {
		if strings.Contains(text, complaint) {
			return complaint
		}
	}
	return ""
}
