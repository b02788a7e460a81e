package dialect

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// maxResends bounds what one count may claim, so that a faulty attribute cannot invent attempts
// without limit. No library's default comes near it.
const maxResends = 1000

// HTTP is what a record says of an HTTP exchange. Some model spans carry it too.
type HTTP struct {
	Method, URL string
	Status      int
	// Resends is http.request.resend_count, which also counts redirects and auth challenges.
	Resends int
	// SDKRetry is the SDK's own retry number, from 0, and -1 when the header was not captured.
	SDKRetry   int
	RetryAfter time.Duration
	KeyHash    string
	// HeadersCaptured is set when the instrumentation records request headers at all.
	HeadersCaptured bool
	// Complete is the sender's word that its process traces every HTTP client, and every try.
	Complete bool
	// HidesRetries marks a span of urllib3, whose Retry works beneath it.
	HidesRetries bool
	Mutation     bool
	// Body tells two requests apart where it differs: the tap's fingerprint, else the size.
	Body    string
	Gateway Gateway
}

func isHTTPClient(record *evidence.Record) bool {
	return record.SpanKind != evidence.Server && record.Attrs.First("http.request.method", "http.method") != "" &&
		(record.SpanKind == evidence.Client || record.Attrs.First("url.full", "http.url") != "")
}

func readHTTP(record *evidence.Record) HTTP {
	attrs := record.Attrs
	found := HTTP{
		Method:       strings.ToUpper(attrs.First("http.request.method", "http.method")),
		URL:          attrs.First("url.full", "http.url"),
		Status:       httpStatus(attrs.First("http.response.status_code", "http.status_code")),
		Resends:      plausible(number(attrs.First("http.request.resend_count", "http.resend_count"))),
		SDKRetry:     -1,
		KeyHash:      attrs.Get(evidence.IdempotencyKey),
		Body:         attrs.First(evidence.TapFingerprint, "http.request.body.size"),
		Complete:     isTrue(attrs.Get("retrylens.http.complete")),
		HidesRetries: hasAnySuffix(record.Origin.Scope, "instrumentation.urllib3", "instrumentation.requests"),
		Mutation:     attrs.Get("graphql.operation.type") == "mutation",
	}
	if found.URL == "" && found.Method != "" {
		found.URL = attrs.First("server.address", "net.peer.name", "http.host") + attrs.First("url.path", "http.target")
	}
	found.HeadersCaptured = found.Complete
	for _, attr := range attrs {
		found.readHeader(attr, record.End)
	}
	return found
}

func httpStatus(text string) int {
	if status := number(text); status >= 100 && status < 600 {
		return int(status)
	}
	return 0
}

func plausible(resends int64) int {
	if resends < 0 || resends > maxResends {
		return 0
	}
	return int(resends)
}

func (h *HTTP) readHeader(attr evidence.Attr, answered int64) {
	name, inRequest := strings.CutPrefix(attr.Key, "http.request.header.")
	name, inResponse := strings.CutPrefix(name, "http.response.header.")
	if !inRequest && !inResponse {
		return
	}
	h.HeadersCaptured = h.HeadersCaptured || inRequest
	// Python and Go write the names with underscores; values come as a list of one.
	value := strings.Trim(attr.Value, `[]"`)
	switch name = strings.ToLower(strings.ReplaceAll(name, "_", "-")); {
	case name == "x-stainless-retry-count" && number(value) >= 0:
		h.SDKRetry = plausible(number(value))
	case name == "retry-after-ms":
		h.RetryAfter = seconds(value) / 1000
	case name == "retry-after":
		h.RetryAfter = cmp.Or(h.RetryAfter, RetryAfter(value, evidence.Time(answered)))
	case inRequest && strings.HasSuffix(name, "idempotency-key"):
		h.KeyHash = value
	case inResponse:
		h.Gateway.readHeader(name, value)
	}
}

// RetryAfter reads the header's value, which is seconds or a date. Any other gives 0.
func RetryAfter(value string, answered time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(answered), 0)
	}
	return seconds(value)
}

func seconds(text string) time.Duration {
	const longest = 1e9
	if text == "" {
		return 0
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value > 0 && value < longest) {
		return 0
	}
	return time.Duration(value * float64(time.Second))
}

// Path returns the URL up to its query, without a trailing slash.
func (h *HTTP) Path() string { return run.PathOf(h.URL) }

// IsModelAPI goes by the path alone, because gateways and local servers stand on any host.
func (h *HTTP) IsModelAPI() bool {
	return h.Method == http.MethodPost && (hasAnySuffix(h.Path(),
		"/chat/completions", "/v1/completions", "/v1/responses", "/openai/responses", "/v1/messages", "/embeddings",
		":generateContent", ":streamGenerateContent", ":embedContent", ":batchEmbedContents",
		":rawPredict", ":streamRawPredict", "/v1beta/interactions", "/images/generations") ||
		strings.Contains(h.URL, "/model/") &&
			hasAnySuffix(h.Path(), "/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream"))
}

// IsMCPTransport reports whether the request only carries MCP messages.
func (h *HTTP) IsMCPTransport() bool {
	return hasAnySuffix(h.Path(), "/mcp", "/sse") ||
		strings.HasSuffix(h.Path(), "/messages") && strings.Contains(strings.ToLower(h.URL), "?session")
}

// IsTelemetry reports whether the request exports telemetry, which runs beside any call.
func (h *HTTP) IsTelemetry() bool {
	return hasAnySuffix(h.Path(), "/v1/traces", "/v1/logs", "/v1/metrics", "/traces/ingest", "/runs/multipart", "/runs/batch")
}

// IsLogin reports whether the request fetches an OAuth token.
func (h *HTTP) IsLogin() bool { return strings.HasSuffix(h.Path(), "/token") }

// Unsafe reports whether the method is one that can change state.
func (h *HTTP) Unsafe() bool {
	switch h.Method {
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return true
	}
	return false
}

// Writes reports whether the request looks like a write: an unsafe method, in a protocol that
// does not also read by POST.
func (h *HTTP) Writes() bool {
	return h.Unsafe() && !h.IsProviderAPI() && !h.IsMCPTransport() && !h.IsTelemetry() && !h.IsLogin() &&
		(h.Mutation || !strings.HasSuffix(h.Path(), "/graphql"))
}

func hasAnySuffix(text string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}
