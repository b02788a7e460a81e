package failure

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// refusalWords are in order, since one error often holds the words of several.
var refusalWords = []struct {
	cause run.RefusalCause
	words []string
}{
	{run.Truncated, []string{"lengthfinishreasonerror", "length limit", "incompleteoutputexception", "model token limit", "truncated"}},
	// The Agents SDK has the first for valid JSON that is off the schema too.
	{run.Invalid, []string{"invalid json provided", "response did not match schema"}},
	{run.Unparsed, []string{"json_invalid", "invalid json", "not valid json", "jsondecodeerror"}},
	{run.Invalid, []string{"validation", "zoderror", "automated feedback", "fix the errors",
		"correct your json", "please fix your mistakes", "did not satisfy the constraints"}},
	{run.Unparsed, []string{"could not parse", "could not be parsed", "failed to parse", "did not parse", "parserexception", "parseerror",
		"syntaxerror", "expecting value", "cannot unmarshal", "looking for beginning of value"}},
	{run.Invalid, []string{"modelbehaviorerror", "modelretry", "guardrail", "recall the function", "valueerror", "keyerror", "assertionerror"}},
}

var refuserWords = []struct {
	library run.Library
	words   []string
}{
	{run.PydanticAI, []string{"automated feedback, not a message from the user", "fix the errors and try again"}},
	{run.Instructor, []string{"correct your json", "recall the function", "instructorretryexception", "incompleteoutputexception"}},
	{run.LangChain, []string{"outputparserexception", "structured output for tool", "multiple structured responses", "did not satisfy the constraints"}},
	{run.OpenAIAgents, []string{"invalid json provided", "modelbehaviorerror"}},
	{run.VercelAI, []string{"no object generated"}},
}

// Refusal reads an error or a complaint as a refusal of a model's answer. It is nil for any other text.
func Refusal(text string) *run.Refusal {
	text = WithoutStack(text)
	lower := strings.ToLower(text)
	for _, known := range refusalWords {
		if !evidence.HoldsAny(lower, known.words) {
			continue
		}
		refusal := &run.Refusal{Cause: known.cause, Error: text}
		for _, refuser := range refuserWords {
			if refusal.Library == "" && evidence.HoldsAny(lower, refuser.words) {
				refusal.Library = refuser.library
			}
		}
		return refusal
	}
	return nil
}

// IsParserInSDK reports whether a model span's error is that of a parser within the SDK, which had an answer.
// The words are few, since providers use the others for requests that they refuse.
func IsParserInSDK(text string) bool {
	return evidence.HoldsAny(strings.ToLower(WithoutStack(text)), []string{
		"validation error for ", "validation errors for ", "zoderror", "no object generated", "lengthfinishreasonerror",
		"length limit was reached", "outputparserexception",
	})
}

// OutputRefusal reads the reply to a tool call that only carries structured output. It is nil unless that refuses the output.
// declared says that Pydantic AI lists the tool as one for output.
func OutputRefusal(tool, reply string, declared bool) *run.Refusal {
	refusal := Refusal(reply)
	switch {
	case declared, strings.HasPrefix(tool, "final_result"):
		// Pydantic AI's spans hold the bare errors, or a validator's own words, and these replies for a call that it did not refuse.
		if evidence.HoldsAny(reply, []string{"Final result processed", "Output tool not used", "Tool not executed"}) {
			return nil
		}
		if refusal == nil {
			refusal = &run.Refusal{Cause: run.Invalid, Error: reply}
		}
		refusal.Library = run.PydanticAI
	case refusal == nil, refusal.Library != run.Instructor && (refusal.Library != run.LangChain || !strings.Contains(reply, " structured ")):
		return nil
	}
	return refusal
}
