package dialect

import (
	"net/url"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// Gateway is what the answer of a LiteLLM proxy says of the tries behind it.
type Gateway struct {
	// Counted is set when the answer has the proxy's counts, even if they are 0.
	Counted bool
	// Retries are those of the model that answered, and Fallbacks the models that were given up before it.
	Retries, Fallbacks int
	// Model is the one that answered, as "provider/name".
	Model string
}

func (g *Gateway) readHeader(name, value string) {
	switch name {
	case "x-litellm-attempted-retries":
		g.Counted, g.Retries = true, plausible(number(value))
	case "x-litellm-attempted-fallbacks":
		g.Counted, g.Fallbacks = true, plausible(number(value))
	case "x-litellm-model-name":
		g.Model = value
	}
}

// LooksLikeGateway reports whether a request went to a LiteLLM proxy, by its headers, its host or its usual port.
func (h *HTTP) LooksLikeGateway() bool {
	if h.Gateway != (Gateway{}) {
		return true
	}
	if !strings.Contains(h.URL, "litellm") && !strings.Contains(h.URL, ":4000") {
		return false
	}
	address, err := url.Parse(h.URL)
	return err == nil && (strings.Contains(address.Host, "litellm") || address.Port() == "4000")
}

// ServesModels reports whether a span is a server's, for a request to a model's API.
func ServesModels(record *evidence.Record) bool {
	if record.SpanKind != evidence.Server {
		return false
	}
	path := record.Attrs.First("url.path", "http.route", "http.target")
	return isLiteLLMScope(record) || hasAnySuffix(path, "/chat/completions", "/v1/completions", "/v1/responses", "/v1/messages", "/embeddings")
}

// IsGatewayError reports whether an SDK's error passes on that of a LiteLLM proxy.
func IsGatewayError(message string) bool {
	at := strings.Index(message, "litellm.")
	return at > 0 && strings.ContainsAny(message[:at], "345") && !strings.Contains(message[:at], "Traceback")
}

// modelFamilies are parts of the names of models that have no version in them.
var modelFamilies = []string{"gpt", "claude", "gemini", "deepseek", "stral", "llama", "qwen", "grok", "command", "sonar", "embed", "codex", "unknown"}

// AsksForAlias reports whether a request names a model such as "smart", which only a gateway knows.
func (h *HTTP) AsksForAlias(model string) bool {
	// On Azure, a deployment has any name.
	return model != "" && !strings.ContainsAny(model, "0123456789") && !evidence.HoldsAny(strings.ToLower(model), modelFamilies) &&
		!evidence.HoldsAny(h.URL, []string{".azure.com", "/deployments/"})
}
