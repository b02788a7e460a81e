package dialect

import (
	"regexp"
	"strings"
)

// quotes are the places where a library's error or retry line repeats the answer that it refused.
// The groups are kept, and what lies between them is not.
var quotes = []struct {
	hint  string
	match *regexp.Regexp
}{
	// LangChain's output parsers.
	{"Invalid json output: ", regexp.MustCompile(`(?s)(Invalid json output: ).*()`)},
	{"Could not parse LLM output: ", regexp.MustCompile(`(?s)(Could not parse LLM output: ).*()`)},
	{" from completion ", regexp.MustCompile(`(?s)(Failed to parse \S+ from completion ).*()`)},
	// The OpenAI Agents SDK.
	{"Invalid JSON when parsing ", regexp.MustCompile(`(?s)(Invalid JSON when parsing ).*()`)},
	// Pydantic, given a whole answer as JSON.
	{"json_invalid", regexp.MustCompile(`(type=json_invalid, input_value=).*?(, input_type=)`)},
	// Vercel AI.
	{"failed: ", regexp.MustCompile(`(?s)((?:JSON parsing failed: Text|Type validation failed: Value): ).*()`)},
	// instructor lists each failed try with the whole response.
	{"<completion>", regexp.MustCompile(`(?s)(<completion>).*?(</completion>|$)`)},
	// tenacity prints the result that it did not accept. Only a response's own form, as <Response [503]>, says why.
	{" as it returned ", regexp.MustCompile(`(?s)^(Retrying \S+ in \S+ seconds as it returned )[^<].*()`)},
}

// WithoutAnswer takes out of an error's message what it quotes of a model's answer.
func WithoutAnswer(message string) string {
	const shortestQuote = 24
	if len(message) < shortestQuote {
		return message
	}
	for _, quote := range quotes {
		if strings.Contains(message, quote.hint) {
			message = quote.match.ReplaceAllString(message, "${1}…${2}")
		}
	}
	return message
}
