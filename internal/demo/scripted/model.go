package scripted

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Usage counts tokens. Input includes Cached.
type Usage struct {
	Input, Cached, Output int64
}

// Reply is one turn of a model: text, or calls of tools.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Truncated says that the token limit ended the reply.
	Truncated bool
	// Usage is worked out from the length of the request and the reply when it is zero.
	Usage Usage
}

// ToolCall asks for a tool. Arguments need not be valid JSON.
type ToolCall struct {
	Name, Arguments string
}

// Say is a reply that ends the conversation.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that asks for one tool.
func Call(tool, arguments string) Reply { return Reply{Calls: []ToolCall{{tool, arguments}}} }

// Conversation is what a model is shown.
type Conversation struct {
	// Turn counts the model's earlier replies.
	Turn int
	// Offered names the tools that the model may call.
	Offered []string
	// Results are the tool calls so far, each with what the model was told.
	Results []Result
}

// Result is what came of a tool call.
type Result struct {
	ToolCall
	Text string
}

// Model decides a turn.
type Model func(Conversation) Reply

// Turns is a model that gives these replies in order, whatever it is told, and then repeats the last.
func Turns(replies ...Reply) Model {
	return func(c Conversation) Reply { return replies[min(c.Turn, len(replies)-1)] }
}

func readConversation(request gjson.Result) Conversation {
	var c Conversation
	for _, name := range request.Get("tools.#.function.name").Array() {
		c.Offered = append(c.Offered, name.String())
	}
	asked := map[string]ToolCall{}
	for _, message := range request.Get("messages").Array() {
		switch message.Get("role").String() {
		case "assistant":
			c.Turn++
			for _, call := range message.Get("tool_calls").Array() {
				asked[call.Get("id").String()] = ToolCall{call.Get("function.name").String(), call.Get("function.arguments").String()}
			}
		case "tool":
			c.Results = append(c.Results, Result{asked[message.Get("tool_call_id").String()], message.Get("content").String()})
		}
	}
	return c
}

// usage is the reply's own, or else the usual rule of thumb of four bytes to a token.
func (r Reply) usage(request []byte) Usage {
	if r.Usage != (Usage{}) {
		return r.Usage
	}
	const bytesPerToken = 4
	calls, _ := json.Marshal(r.Calls)
	return Usage{Input: int64(len(request) / bytesPerToken), Output: int64((len(calls) + len(r.Text)) / bytesPerToken)}
}
