package dialect

import (
	"net/url"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/wire"
)

// providerPaths end the addresses at which providers count, check, rank or render, and change nothing.
var providerPaths = []string{
	"/messages/count_tokens", "/responses/input_tokens", "/responses/compact", ":countTokens", ":computeTokens", "/count-tokens",
	"/v1/moderations", "/v1/decisions", "/rerank", "/v1/embed", "/v2/embed", "/v1/tokenize",
	"/images/edits", "/images/variations", "/audio/speech", "/audio/transcriptions", "/audio/translations",
}

// IsProviderAPI reports whether the request goes to a model provider's own endpoint, which is no
// business write: any on a provider's host, or one whose path a gateway keeps.
func (h *HTTP) IsProviderAPI() bool {
	if h.IsModelAPI() || hasAnySuffix(h.Path(), providerPaths...) {
		return true
	}
	if strings.HasSuffix(h.Path(), "/cancel") && strings.Contains(h.URL, "/responses/resp_") {
		return true
	}
	address, err := url.Parse(h.URL)
	return err == nil && wire.Provider(address.Hostname()) != ""
}
