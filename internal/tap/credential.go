package tap

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

type keptHeader struct{ name, attribute string }

// No other header is recorded.
var (
	requestHeaders = keep("http.request.header.", "x-stainless-retry-count", "x-stainless-timeout", "x-client-request-id",
		"idempotency-key", "x-idempotency-key", "amz-sdk-invocation-id", "amz-sdk-request", "user-agent")
	responseHeaders = keep("http.response.header.", "retry-after", "retry-after-ms", "x-should-retry",
		"x-request-id", "request-id", "x-generation-id", "x-amzn-requestid", "apim-request-id",
		"x-litellm-call-id", "x-litellm-attempted-retries", "x-litellm-attempted-fallbacks", "x-litellm-model-name")
)

func keep(prefix string, names ...string) []keptHeader {
	kept := make([]keptHeader, len(names))
	for i, name := range names {
		kept[i] = keptHeader{http.CanonicalHeaderKey(name), prefix + name}
	}
	return kept
}

// harmlessParameters are those of model APIs. Any other may be a credential, whatever its name.
var harmlessParameters = []string{"alt", "api-version", "beta"}

func withoutQueryValues(target *url.URL) string {
	address := target.Scheme + "://" + target.Host + target.EscapedPath()
	if target.RawQuery == "" {
		return address
	}
	parameters := strings.Split(target.RawQuery, "&")
	for i, parameter := range parameters {
		switch name, _, hasValue := strings.Cut(parameter, "="); {
		case !hasValue:
			parameters[i] = evidence.Masked
		case !slices.Contains(harmlessParameters, name):
			parameters[i] = name + "=" + evidence.Masked
		}
	}
	return address + "?" + strings.Join(parameters, "&")
}

var (
	credentialHeader = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|passw|signature|credential|session`)
	// credentialPart leaves out short values, which are ordinary words and numbers too.
	credentialPart = regexp.MustCompile(`[^\s,;="]{8,}`)
)

// withoutCredentials masks whatever an error repeats of the request's own credentials, in any
// shape. Scrubbing, which comes later, knows only the usual shapes.
func withoutCredentials(text string, r *http.Request) string {
	if text == "" {
		return ""
	}
	var sent []string
	for name, values := range r.Header {
		if credentialHeader.MatchString(name) {
			sent = append(sent, values...)
		}
	}
	if user, password, ok := r.BasicAuth(); ok {
		sent = append(sent, user, password)
	}
	for parameter := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if name, value, _ := strings.Cut(parameter, "="); !slices.Contains(harmlessParameters, name) {
			decoded, _ := url.QueryUnescape(value)
			sent = append(sent, value, decoded)
		}
	}
	for _, part := range credentialPart.FindAllString(strings.Join(sent, " "), -1) {
		text = strings.ReplaceAll(text, part, evidence.Masked)
	}
	return text
}
