package dialect

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// maxFrames is twice what the hooks send.
const maxFrames = 64

// A Frame is a function of the user's, or a stretch of one library's, on the stack of a hook's span.
type Frame struct {
	// Call stands for one invocation within a process. It is 0 where that is not known.
	Call    int64
	Library string
	// Code and Def, the line on which the function begins, are set for the user's own.
	Code run.Code
	Def  int
}

// A Stack is frames, outermost first.
type Stack []Frame

// ReadStack returns nil for a record that has none.
func ReadStack(record *evidence.Record) (stack Stack) {
	frames := gjson.Parse(record.Attrs.Get(evidence.HookFrames))
	if !frames.IsArray() {
		return nil
	}
	for _, entry := range frames.ForEach {
		var frame Frame
		for key, value := range entry.ForEach {
			switch key.Str {
			case "call":
				frame.Call = value.Int()
			case "library":
				frame.Library = value.Str
			case "file":
				frame.Code.File = value.Str
			case "line":
				frame.Code.Line = int(value.Int())
			case "function":
				frame.Code.Function = value.Str
			case "def":
				frame.Def = int(value.Int())
			}
		}
		if frame.Library != "" || frame.Code.File != "" {
			stack = append(stack, frame)
		}
	}
	return stack[max(0, len(stack)-maxFrames):]
}

// Shared returns the position of the innermost invocation that was on an earlier stack too, or -1.
func (s Stack) Shared(earlier Stack) int {
	for at, frame := range slices.Backward(s) {
		if frame.Call != 0 && slices.ContainsFunc(earlier, func(other Frame) bool { return other.Call == frame.Call }) {
			return at
		}
	}
	return -1
}

// Inside returns the frames that an enclosing span's stack does not have.
func (s Stack) Inside(outer Stack) Stack { return s[s.Shared(outer)+1:] }

// Caller returns the user's innermost frame, or nil.
func (s Stack) Caller() *run.Code {
	for _, frame := range slices.Backward(s) {
		if frame.Library == "" {
			return &frame.Code
		}
	}
	return nil
}

// Callee returns where the user's outermost function begins, or nil.
func (s Stack) Callee() *run.Code {
	for _, frame := range s {
		if frame.Library == "" && frame.Def > 0 {
			frame.Code.Line = frame.Def
			return &frame.Code
		}
	}
	return nil
}

// Innermost returns the position of the innermost library of a layer, or -1.
func (s Stack) Innermost(layer run.LayerName) int {
	for at, frame := range slices.Backward(s) {
		if frame.Library != "" && retrierOf(frame.Library).Layer == layer {
			return at
		}
	}
	return -1
}

// Framework names the innermost library that is more than a provider's SDK.
func (s Stack) Framework() run.Library {
	for _, frame := range slices.Backward(s) {
		if by := retrierOf(frame.Library); frame.Library != "" && (by.Layer == run.FrameworkLayer || by.Library == run.VercelAI) {
			return by.Library
		}
	}
	return ""
}

// Retrier names the layer of the frame at a position.
func (s Stack) Retrier(at int) Retrier {
	if s[at].Library == "" {
		return Retrier{Layer: run.AppLayer}
	}
	by := retrierOf(s[at].Library)
	// A helper such as tenacity works for the library that called it, unless it wraps the user's own function.
	if by.Layer == run.AppLayer && at > 0 && s[at-1].Library != "" && (at == len(s)-1 || s[at+1].Library != "") {
		return s.Retrier(at - 1)
	}
	return by
}

// retriers names the layer of each library by its import name. One that ends in * stands for all that begin so.
var retriers = []struct {
	Retrier
	imports []string
}{
	{Retrier{Layer: run.AppLayer}, []string{
		"tenacity", "backoff", "stamina", "retry", "retrying", "p-retry", "async-retry", "promise-retry", "exponential-backoff", "cockatiel",
	}},
	{Retrier{Layer: run.HTTPLayer}, []string{
		"urllib3", "requests", "httpx*", "httpcore*", "aiohttp*", "axios*", "retry-axios", "got", "ky", "undici", "fetch-retry", "node-fetch",
		"gaxios", "ofetch",
	}},
	{Retrier{run.SDKLayer, run.AnthropicSDK}, []string{"anthropic", "@anthropic-ai/*"}},
	{Retrier{run.SDKLayer, run.Botocore}, []string{"botocore", "aiobotocore", "boto3"}},
	{Retrier{run.SDKLayer, run.AWSSDK}, []string{"@smithy/*", "@aws-sdk/*"}},
	{Retrier{run.SDKLayer, run.GoogleGenAI}, []string{"google", "google.genai", "@google/genai"}},
	{Retrier{run.SDKLayer, run.VercelAI}, []string{"ai", "@ai-sdk/*"}},
	{Retrier{Layer: run.SDKLayer}, []string{"openai", "groq", "groq-sdk", "mistralai", "cohere", "together", "stripe"}},
	{Retrier{run.FrameworkLayer, run.LangGraph}, []string{"langgraph", "@langchain/langgraph"}},
	{Retrier{run.FrameworkLayer, run.LangChain}, []string{"langchain*", "@langchain/*"}},
	{Retrier{run.FrameworkLayer, run.OpenAIAgents}, []string{"agents", "@openai/agents*"}},
	{Retrier{run.FrameworkLayer, run.PydanticAI}, []string{"pydantic_ai", "pydantic_graph"}},
	{Retrier{run.QueueLayer, run.Temporal}, []string{"temporalio", "@temporalio/*"}},
	{Retrier{Layer: run.QueueLayer}, []string{"celery", "bullmq", "rq", "dramatiq"}},
}

// retrierOf takes a library that it does not know for a framework, under its own name.
func retrierOf(library string) Retrier {
	found := Retrier{Layer: run.FrameworkLayer}
	for _, known := range retriers {
		if slices.ContainsFunc(known.imports, func(name string) bool {
			prefix, isPrefix := strings.CutSuffix(name, "*")
			return library == name || isPrefix && strings.HasPrefix(library, prefix)
		}) {
			found = known.Retrier
			break
		}
	}
	if found.Library == "" {
		found.Library = run.Library(library)
	}
	return found
}
