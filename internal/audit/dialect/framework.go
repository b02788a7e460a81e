package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// readFramework adds what is known of the retries of the library that made a span.
func readFramework(record *evidence.Record, facts *Facts) {
	scope := record.Origin.Scope
	facts.Agent = record.Attrs.First("gen_ai.agent.name", "agent.name")
	isLangChain := strings.Contains(scope, "langchain")
	facts.Detached = strings.Contains(scope, "openinference") &&
		(isLangChain || strings.Contains(scope, "agents") || strings.Contains(scope, "llama")) ||
		scope == "opentelemetry.instrumentation.anthropic"
	if isLangChain {
		readLangChain(record, facts)
	}
	if strings.HasSuffix(scope, "llama_index") {
		readLlamaIndex(record, facts)
	}
	if facts.Role == Model && endedEarly(record, facts) {
		facts.Error = Error{Failed: true, Message: "the stream ended before its last event"}
	}
	if facts.Role != Model || facts.Inside.Layer != "" || facts.TryOf == vercelSDK {
		return
	}
	switch sdk := ProviderSDK(facts.Target.Provider); {
	case scope == "gen_ai":
		facts.Inside = vercelSDK
	case strings.HasPrefix(scope, "com.anthropic.sdk"):
		facts.Inside, facts.ShowsTries = Retrier{run.SDKLayer, run.AnthropicSDK}, true
	case isLangChain && strings.HasPrefix(scope, "@"):
		// LangChain.js switches the SDK's retries off and makes its own.
		facts.Inside = Retrier{run.FrameworkLayer, run.LangChain}
	case strings.Contains(scope, "instrumentation"), scope == "pydantic-ai", scope == "gcp.vertex.agent":
		facts.Inside = Retrier{run.SDKLayer, sdk}
	}
}

// ProviderSDK returns the official SDK of a provider, where it is one that the audit knows.
func ProviderSDK(provider string) run.Library {
	switch {
	case strings.Contains(provider, "openai"), provider == "azure":
		return run.OpenAISDK
	case provider == "anthropic":
		return run.AnthropicSDK
	}
	return ""
}

func readLangChain(record *evidence.Record, facts *Facts) {
	if record.Name == "RunnableWithFallbacks" || record.Name == "RunnableRetry" {
		facts.Inside = Retrier{run.FrameworkLayer, run.LangChain}
	}
	property := func(name string) string {
		return cmp.Or(gjson.Get(record.Attrs.Get("metadata"), name).String(),
			record.Attrs.Get("traceloop.association.properties."+name))
	}
	// Every span below a node inherits its metadata; only the node's own is named after it.
	if node := property("langgraph_node"); node != "" && facts.Role == Other && strings.Contains(record.Name, node) {
		facts.Step = property("langgraph_checkpoint_ns")
	}
}
