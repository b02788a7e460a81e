package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Transport guards the HTTP requests to one target, within the Run that their context carries.
// It traces each attempt, as a tool call unless the caller's span is one, and so takes the place of
// other HTTP instrumentation. Inside a Read or a Write it only passes requests on, since the tool
// already retries.
//
// Like any http.RoundTripper it returns the last response, whatever its status. It returns a
// *Failure when there was no response, when a write's outcome is unknown, or when the run
// withholds the request, as it does the repeat of a refused one. Policy.Timeout bounds the
// wait for the headers; a body that breaks later is the caller's to handle.
//
// A Transport is safe for concurrent use, and must not be changed or copied after its first use.
type Transport struct {
	// Name is the tool's name in spans, and the breaker's. The default is the first request's host.
	Name string
	// Base defaults to http.DefaultTransport.
	Base http.RoundTripper
	// Model marks a model's API. All of its requests count as reads, and their spans as HTTP requests
	// of the SDK's model span and not as tool calls.
	Model bool
	// Reads, if set, picks out the requests that change nothing although their method is not GET, HEAD
	// or OPTIONS, such as GraphQL queries.
	Reads func(*http.Request) bool
	// Deduplicates says that the target documents deduplication by the Idempotency-Key header. Writes
	// are then retried, and get a key if they have none.
	Deduplicates bool
	// Optional lets a run go on without the target.
	Optional bool
	Policy   Policy

	shared target
}

const keyHeader = "Idempotency-Key"

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	x := &exchange{base: cmp.Or(t.Base, http.DefaultTransport), request: request}
	if ctx.Value(attemptKey{}) != nil {
		return x.base.RoundTrip(request)
	}
	policy := t.Policy
	if t.Model {
		policy.Timeout = positiveOr(policy.Timeout, 10*time.Minute)
	}
	run, target := runIn(ctx), t.shared.init(cmp.Or(t.Name, request.URL.Hostname()), t.Optional, policy)
	step := Step{Tool: target.name}
	if !t.Model {
		step.Arguments, step.writes = identify(request), t.writes(request)
	}
	op := target.operation(ctx, step.Arguments, step.writes)
	if t.Model || underToolSpan(ctx) {
		op.spanName, op.attrs = request.Method, nil
	}
	if op.writes && t.Deduplicates {
		op.key = cmp.Or(request.Header.Get(keyHeader), run.key(step.Tool, step.Arguments))
	}
	op.spanKind, op.once, op.do = trace.SpanKindClient, !replayable(request), x.send
	op.attrs = append(op.attrs, requestAttributes(request)...)
	x.unrepeatable = op.writes && op.key == ""

	attempts := func(p *progress) (json.RawMessage, *Failure) { return run.persist(ctx, &op, p) }
	if t.Model {
		// A stopped run may still need the model, to tell the user.
		_, failure := attempts(&progress{})
		return x.finish(failure)
	}
	_, failure := run.perform(ctx, target, step, attempts)
	return x.finish(failure)
}

func (t *Transport) writes(request *http.Request) bool {
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions:
		return false
	}
	return t.Reads == nil || !t.Reads(request)
}

// underToolSpan reports whether the caller traces the tool call itself. A second tool span inside
// that one would count the call twice.
func underToolSpan(ctx context.Context) bool {
	span, readable := trace.SpanFromContext(ctx).(interface{ Attributes() []attribute.KeyValue })
	return readable && slices.Contains(span.Attributes(), attribute.String("gen_ai.operation.name", "execute_tool"))
}

func replayable(request *http.Request) bool {
	return request.Body == nil || request.Body == http.NoBody || request.GetBody != nil
}

// identify gives equal requests equal arguments, without showing their query or body.
func identify(request *http.Request) string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, request.URL.String()+"\n"+request.Header.Get(keyHeader)+"\n")
	known := replayable(request)
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err == nil {
			_, err = io.Copy(hash, body)
			_ = body.Close()
		}
		known = err == nil
	}
	if !known {
		_, _ = io.WriteString(hash, rand.Text())
	}
	return fmt.Sprintf(`{"request":%q,"fingerprint":"%.8x"}`, request.Method+" "+request.URL.EscapedPath(), hash.Sum(nil))
}

func requestAttributes(request *http.Request) []attribute.KeyValue {
	// The user and the query are left out, because they can hold keys.
	public := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	return []attribute.KeyValue{
		attribute.String("http.request.method", cmp.Or(request.Method, http.MethodGet)),
		attribute.String("url.full", public.String()),
		attribute.String("retrylens.layer", "http"),
	}
}
