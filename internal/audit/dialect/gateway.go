package dialect

import (
	"net/url"
	"strings"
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
