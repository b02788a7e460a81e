package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// exchange is the sends of one request, and the response to the last of them.
type exchange struct {
	base         http.RoundTripper
	request      *http.Request
	unrepeatable bool

	sent     bool
	response *http.Response
}

// send makes one attempt. The attempt's context ends when send returns, so the request gets one of
// its own, which lasts until the body is closed.
func (x *exchange) send(attempt context.Context) (json.RawMessage, error) {
	x.discard()
	span, key := trace.SpanFromContext(attempt), IdempotencyKey(attempt)
	ctx, cancel := context.WithCancel(context.WithValue(trace.ContextWithSpan(x.request.Context(), span), attemptKey{}, key))
	defer context.AfterFunc(attempt, cancel)()

	request, err := x.next(ctx, key)
	if err != nil {
		cancel()
		return nil, &Failure{Class: Permanent, Reason: "the request's body cannot be read again", Err: err}
	}
	response, err := x.base.RoundTrip(request) //nolint:bodyclose // closed by discard, or by the caller of RoundTrip
	if err != nil {
		cancel()
		return nil, cmp.Or(attempt.Err(), err)
	}
	span.SetAttributes(attribute.Int("http.response.status_code", response.StatusCode))
	x.response = response
	// After a protocol switch the body is the connection, which must stay writable.
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body = cancelOnClose{cmp.Or[io.ReadCloser](response.Body, http.NoBody), cancel}
	}
	return nil, CheckResponse(response)
}

func (x *exchange) next(ctx context.Context, key string) (_ *http.Request, err error) {
	request := x.request.Clone(ctx)
	if x.sent && request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	x.sent = true
	if request.Header == nil {
		request.Header = http.Header{}
	}
	if key != "" {
		request.Header.Set(keyHeader, key)
	}
	if x.unrepeatable && request.Header.Get(keyHeader) != "" {
		// net/http takes the header as leave to send the body again by itself when a connection breaks.
		request.GetBody = nil
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	return request, nil
}

func (x *exchange) finish(failure *Failure) (*http.Response, error) {
	if !x.sent && x.request.Body != nil {
		_ = x.request.Body.Close() // a RoundTripper must, even if it sends nothing
	}
	if failure == nil || x.response != nil && failure.Class != UnknownWrite {
		return x.response, nil
	}
	x.discard()
	return nil, failure
}

func (x *exchange) discard() {
	if x.response != nil {
		_ = x.response.Body.Close() // its content is no longer wanted
		x.response = nil
	}
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b cancelOnClose) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
