package audittest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Conversation adds an agent's turns and tools to a trace, each with the prompt that it would have.
// A turn and a tool take 20 ms each, and a turn costs $0.0028.
type Conversation struct {
	Under Span
	// At is when the next span begins.
	At       int
	messages []string
}

// Ask begins a conversation under the span.
func (s Span) Ask(question string, at int) *Conversation {
	return (&Conversation{Under: s, At: at}).Says("user", question)
}

// Says adds a message to the prompts from here on.
func (c *Conversation) Says(role, text string) *Conversation {
	c.messages = append(slices.Clip(c.messages), fmt.Sprintf(`{"role":%q,"content":%q}`, role, text))
	return c
}

// Checkpoint returns a copy that goes on under another span and at another time.
func (c *Conversation) Checkpoint(under Span, at int) *Conversation {
	return &Conversation{under, at, c.messages}
}

func (c *Conversation) request() Span {
	c.At += 20
	return c.Under.Model(c.At-20, c.At-10).With("gen_ai.input.messages", "["+strings.Join(c.messages, ",")+"]")
}

// Answers adds a turn whose answer is text.
func (c *Conversation) Answers(text string) Span {
	turn := c.request().Usage(1000, 100).With("gen_ai.output.messages", fmt.Sprintf(`[{"role":"assistant","content":%q}]`, text))
	c.Says("assistant", text)
	return turn
}

// Fails adds a turn that the provider refuses.
func (c *Conversation) Fails() Span { return c.request().Fails("Error code: 500") }

// Asks adds a turn that asks for a tool, which has no span, and returns the call's id.
func (c *Conversation) Asks(tool, arguments, result string) (id string) {
	turn := c.request().Usage(1000, 100)
	id = "call_" + turn.Trace.String()[24:] + strconv.Itoa(len(*turn.all))
	answer := fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"function":{"name":%q,"arguments":%q}}]}`, id, tool, arguments)
	turn.With("gen_ai.output.messages", "["+answer+"]")
	c.messages = append(slices.Clip(c.messages), answer, fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":%q}`, id, result))
	return id
}

// Calls adds a turn that asks for a tool, and returns the tool's span.
func (c *Conversation) Calls(tool, arguments, result string) Span {
	id := c.Asks(tool, arguments, result)
	c.At += 20
	return c.Under.Tool(tool, arguments, c.At-20, c.At-10).With("gen_ai.tool.call.id", id).Returns(result)
}
