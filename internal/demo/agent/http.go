package agent

import (
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// client traces each request below go-retryablehttp, where its retries are still visible.
func (a *Agent) client(r Retry, timeout time.Duration, marks ...attribute.KeyValue) *http.Client {
	once := &http.Client{Transport: a.Wire, Timeout: timeout}
	if !a.Blind {
		once.Transport = otelhttp.NewTransport(headerCapture{a.Wire},
			otelhttp.WithTracerProvider(a.Traces),
			otelhttp.WithPropagators(propagation.TraceContext{}),
			otelhttp.WithSpanOptions(trace.WithAttributes(marks...), trace.WithAttributes(attribute.Bool("retrylens.http.complete", true))))
	}
	if r.Tries < 2 {
		return once
	}
	retrying := &retryablehttp.Client{
		HTTPClient:   once,
		RetryMax:     r.Tries - 1,
		CheckRetry:   retryablehttp.DefaultRetryPolicy,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
		Backoff: func(_, _ time.Duration, retries int, _ *http.Response) time.Duration {
			policy := r.backOff()
			for range retries {
				policy.NextBackOff()
			}
			return policy.NextBackOff()
		},
	}
	return retrying.StandardClient()
}

// headerCapture adds the headers that matter to retries to the request's span.
type headerCapture struct{ next http.RoundTripper }

func (h headerCapture) RoundTrip(request *http.Request) (*http.Response, error) {
	capture := func(attr string, values []string) {
		if len(values) > 0 {
			trace.SpanFromContext(request.Context()).SetAttributes(attribute.StringSlice(attr, values))
		}
	}
	capture("http.request.header.idempotency-key", request.Header.Values("Idempotency-Key"))
	capture("http.request.header.x-stainless-retry-count", request.Header.Values(retryCountHeader))
	response, err := h.next.RoundTrip(request)
	if err == nil {
		capture("http.response.header.retry-after", response.Header.Values("Retry-After"))
	}
	return response, err
}
