package tracefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

const openInference = "openinference.instrumentation."

// A sign shows which instrumentation made a span: the span's name fits, and it has an attribute whose
// name begins with attribute and whose value holds value.
type sign struct {
	scope            string
	name             *regexp.Regexp
	attribute, value string
}

// signs are only for the instrumentations that the audit reads differently. The first that fits wins.
var signs = []sign{
	{scope: "opentelemetry.instrumentation.botocore", attribute: "rpc.system", value: "aws-api"},
	{scope: "com.anthropic.sdk", name: regexp.MustCompile(`^anthropic\.(beta\.)?messages\.`), attribute: "http.route"},
	{scope: "opentelemetry.instrumentation.anthropic", name: regexp.MustCompile(`^anthropic\.chat$`), attribute: "gen_ai."},
	{scope: "litellm", attribute: "call_type"},
	{scope: "litellm", name: regexp.MustCompile(`^(litellm_request|raw_gen_ai_request|(Received|Failed) Proxy Server Request)$`)},
	{scope: "pydantic-ai", attribute: "model_request_parameters"},
	{scope: "gcp.vertex.agent", attribute: "gcp.vertex.agent."},
	{scope: "strands", attribute: "gen_ai.event.start_time"},
	{scope: openInference + "langchain", attribute: "metadata", value: `"ls_`},
	{scope: openInference + "langchain", attribute: "metadata", value: `"langgraph_`},
	{scope: openInference + "google_genai", name: regexp.MustCompile(`^(Async)?(GenerateContent|Interactions)`), attribute: "openinference."},
	{scope: openInference + "openai_agents", name: regexp.MustCompile(`^(response|generation)$`), attribute: "openinference."},
	{scope: openInference + "llama_index", name: regexp.MustCompile(`^[A-Z]\w+\.(_prepare\w+|a?(stream_)?(chat|complete)|a?call)$`), attribute: "openinference."},
	// These only tell two instrumentations of one call apart.
	{scope: "openinference", attribute: "openinference."},
	{scope: "openllmetry", attribute: "llm.request.type"},
}

// guessScope is for the formats that lose it.
func (s *span) guessScope() {
	at := slices.IndexFunc(signs, func(shown sign) bool {
		if shown.name != nil && !shown.name.MatchString(s.Name) {
			return false
		}
		return shown.attribute == "" || slices.ContainsFunc(s.Attrs, func(attr evidence.Attr) bool {
			return strings.HasPrefix(attr.Key, shown.attribute) && strings.Contains(attr.Value, shown.value)
		})
	})
	if at >= 0 {
		s.Origin.Scope = signs[at].scope
	}
}
