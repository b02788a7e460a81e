package tracing

import (
	"net/http"

	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Transport traces each request. Give it to every HTTP client, beneath anything that retries:
// with go-retryablehttp, as client.HTTPClient.Transport.
var Transport http.RoundTripper = otelhttp.NewTransport(withHeaders{http.DefaultTransport})

type withHeaders struct{ next http.RoundTripper }

func (t withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	span := trace.SpanFromContext(request.Context())
	span.SetAttributes(attribute.Bool("retrylens.http.complete", true))
	keep := func(prefix string, header http.Header, names ...string) {
		for _, name := range names {
			if values := header.Values(name); len(values) > 0 {
				span.SetAttributes(attribute.StringSlice(prefix+name, values))
			}
		}
	}
	keep("http.request.header.", request.Header, "idempotency-key", "x-stainless-retry-count")
	response, err := t.next.RoundTrip(request)
	if err == nil {
		keep("http.response.header.", response.Header, "retry-after", "retry-after-ms")
	}
	return response, err
}
