package dialect

import (
	"net/url"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
)

// ModelInAddress returns the model that a URL of Bedrock, Gemini or Azure names, or "".
func ModelInAddress(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return wire.ModelInPath(parsed.Path)
}

// CloudAt returns the cloud that served a model's request, by the request's URL or else the span's server, or "".
// A span names the SDK's maker, but the cloud sets the price and sends the bill.
func CloudAt(record *evidence.Record, address string) string {
	host := record.Attrs.Get("server.address")
	if _, rest, ok := strings.Cut(address, "://"); ok {
		host = rest[:strings.IndexAny(rest+"/", ":/")]
	}
	if host == "" {
		return ""
	}
	provider := wire.Provider(host)
	if !strings.HasPrefix(provider, "aws.") && !strings.HasPrefix(provider, "azure.") && provider != "gcp.vertex_ai" {
		return ""
	}
	return provider
}
