package scrub

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

// maxMentions bounds what one turn keeps; providers allow far fewer parallel tool calls.
const maxMentions = 256

// A transcript collects the last tool calls of a conversation and the replies that follow them.
type transcript struct {
	calls   []toolCall
	replies []toolReply
}

type toolCall struct {
	id, name  string
	arguments gjson.Result
}

type toolReply struct {
	id, name string
	content  gjson.Result
	isError  bool
}

// read takes messages in the shapes of gen_ai, OpenAI, Anthropic, Gemini, Bedrock and Vercel AI.
func (t *transcript) read(value gjson.Result, depth int) {
	if depth > maxDepth || value.Type != gjson.JSON {
		return
	}
	if value.IsArray() {
		value.ForEach(func(_, item gjson.Result) bool {
			t.read(item, depth+1)
			return true
		})
		return
	}
	fields := value.Map()
	if t.readPart(value, fields) {
		return
	}
	if role := fields["role"].Str; (role == "assistant" || role == "model" || fields["type"].Str == "ai") && len(t.replies) > 0 {
		*t = transcript{}
	}
	for _, key := range []string{"generations", "kwargs", "messages", "contents", "choices", "message", "output", "parts", "content", "tool_calls"} {
		t.read(fields[key], depth+1)
	}
}

func (t *transcript) readPart(part gjson.Result, fields map[string]gjson.Result) bool {
	id := func() string {
		return firstOf(part, "tool_call_id", "toolCallId", "tool_use_id", "call_id", "id").String()
	}
	name := func() string { return firstOf(part, "name", "toolName", "function.name").String() }
	gemini := func(snake, camel string) bool { return fields[snake].IsObject() || fields[camel].IsObject() }
	switch kind := fields["type"].Str; {
	case kind == "tool_call_response", kind == "tool-result", kind == "tool_result", kind == "function_call_output",
		kind == "tool" && fields["tool_call_id"].Exists(),
		fields["role"].Str == "tool" && fields["content"].Exists() && !fields["content"].Get("0.toolCallId").Exists():
		content := firstOf(part, "response", "result", "output", "content")
		t.replies = append(t.replies, toolReply{id(), name(), content, fields["is_error"].Bool()})
	case kind == "tool_call", kind == "tool-call", kind == "tool_use", kind == "function_call",
		fields["function"].IsObject(), fields["toolName"].Exists():
		t.addCall(toolCall{id(), name(), firstOf(part, "arguments", "input", "args", "function.arguments")})
	case fields["role"].Str == "" && gemini("function_call", "functionCall"):
		call := firstOf(part, "function_call", "functionCall")
		t.addCall(toolCall{call.Get("id").Str, call.Get("name").Str, call.Get("args")})
	case gemini("function_response", "functionResponse"):
		reply := firstOf(part, "function_response", "functionResponse")
		t.replies = append(t.replies, toolReply{id: reply.Get("id").Str, name: reply.Get("name").Str, content: reply.Get("response")})
	case fields["toolUse"].IsObject():
		call := fields["toolUse"]
		t.addCall(toolCall{call.Get("toolUseId").Str, call.Get("name").Str, call.Get("input")})
	case fields["toolResult"].IsObject():
		reply := fields["toolResult"]
		content := firstOf(reply, "content.0.text", "content.0.json")
		t.replies = append(t.replies, toolReply{id: reply.Get("toolUseId").Str, content: content, isError: reply.Get("status").Str == "error"})
	default:
		return false
	}
	return true
}

func (t *transcript) addCall(call toolCall) {
	if len(t.replies) > 0 {
		*t = transcript{}
	}
	t.calls = append(t.calls, call)
}

// readIndexed takes messages that were flattened into attributes, as in
// llm.input_messages.2.message.role or gen_ai.prompt.2.role. Keys start at the index.
func (t *transcript) readIndexed(attrs evidence.Attrs) {
	for _, message := range byIndex(attrs) {
		var calls evidence.Attrs
		for i := range message {
			message[i].Key = strings.TrimPrefix(message[i].Key, "message.")
			if key, ok := strings.CutPrefix(message[i].Key, "tool_calls."); ok {
				calls = append(calls, evidence.Attr{Key: key, Value: message[i].Value})
			}
		}
		role, id := message.Get("role"), message.Get("tool_call_id")
		if role == "tool" || id != "" {
			content := message.First("content", "contents.0.message_content.text")
			t.replies = append(t.replies, toolReply{id: id, name: message.Get("name"), content: parse(content)})
			continue
		}
		if role == "assistant" && len(t.replies) > 0 {
			*t = transcript{}
		}
		for _, call := range byIndex(calls) {
			t.addCall(toolCall{
				id:        call.First("tool_call.id", "id"),
				name:      call.First("tool_call.function.name", "name"),
				arguments: gjson.Result{Type: gjson.String, Str: call.First("tool_call.function.arguments", "arguments")},
			})
		}
	}
}

func byIndex(attrs evidence.Attrs) []evidence.Attrs {
	if len(attrs) == 0 {
		return nil
	}
	groups := map[int]evidence.Attrs{}
	for _, attr := range attrs {
		digits, key, _ := strings.Cut(attr.Key, ".")
		if index, err := strconv.Atoi(digits); err == nil {
			groups[index] = append(groups[index], evidence.Attr{Key: key, Value: attr.Value})
		}
	}
	ordered := make([]evidence.Attrs, 0, len(groups))
	for _, index := range slices.Sorted(maps.Keys(groups)) {
		ordered = append(ordered, groups[index])
	}
	return ordered
}

func (c toolCall) mention() evidence.Mention {
	mention := evidence.Mention{ID: Text(c.id), Tool: Text(c.name)}
	// Gemini gives no ids, and Google ADK makes up the same ones in every turn.
	if position, ok := strings.CutPrefix(c.id, c.name+"_"); ok && strings.Trim(position, "0123456789") == "" {
		mention.ID = ""
	}
	arguments := unquote(c.arguments)
	if arguments.String() != "" {
		mention.Arguments = payload(arguments)
		mention.ArgumentsHash, _ = hashArguments(arguments)
		mention.Malformed = arguments.Type == gjson.String && strings.HasPrefix(arguments.Str, "{")
	}
	return mention
}

func (t *transcript) requests() string {
	var mentions []evidence.Mention
	for _, call := range t.calls[:min(len(t.calls), maxMentions)] {
		mentions = append(mentions, call.mention())
	}
	return encode(mentions)
}

// answers pairs each reply with its call, by id or else by position.
func (t *transcript) answers() string {
	var mentions []evidence.Mention
	for i, reply := range t.replies[:min(len(t.replies), maxMentions)] {
		call := toolCall{id: reply.id, name: reply.name}
		if at := slices.IndexFunc(t.calls, func(c toolCall) bool { return c.id != "" && c.id == reply.id }); at >= 0 {
			call = t.calls[at]
		} else if len(t.calls) == len(t.replies) {
			call = t.calls[i]
		}
		mention := call.mention()
		content, isError := unwrapResult(reply.content)
		mention.Reply, mention.ReplyHash, mention.IsError = payload(content), resultHash(content), isError || reply.isError
		mentions = append(mentions, mention)
	}
	return encode(mentions)
}

func encode(mentions []evidence.Mention) string {
	if len(mentions) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(mentions) // Strings and booleans always encode.
	return string(encoded)
}
