package agent

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.opentelemetry.io/otel/attribute"
)

// Retry is one layer's policy. Like many real ones, it retries whatever the error.
type Retry struct {
	// Tries includes the first. The zero Retry tries once.
	Tries int
	// Wait is the first pause. It triples each time, with jitter, unless one of these is set.
	Wait            time.Duration
	Fixed, NoJitter bool
}

// ModelRetries are the layers around a model call, outermost first.
type ModelRetries struct {
	App Retry
	// SDK counts retries and not tries, as the providers' SDKs do.
	SDK int
	// HTTP is go-retryablehttp, which retries only connection errors, 429 and 5xx.
	HTTP Retry
}

// ToolRetries are the layers around a tool call, outermost first. Above them is the model.
type ToolRetries struct {
	// Framework runs the tool again, App is a loop in the tool, and SDK one in the backend's client.
	Framework, App, SDK, HTTP Retry
	// NamesHTTP marks the HTTP client's tries with their layer, as the other layers' always are.
	NamesHTTP bool
}

func (r Retry) backOff() backoff.BackOff {
	if r.Fixed {
		return backoff.NewConstantBackOff(r.Wait)
	}
	policy := &backoff.ExponentialBackOff{InitialInterval: r.Wait, Multiplier: 3, RandomizationFactor: 0.2, MaxInterval: 5 * time.Second}
	if r.NoJitter {
		policy.RandomizationFactor = 0
	}
	policy.Reset()
	return policy
}

func retry[T any](ctx context.Context, r Retry, try func() (T, error)) (T, error) {
	return backoff.Retry(ctx, try, backoff.WithBackOff(r.backOff()), backoff.WithMaxTries(uint(max(r.Tries, 1))))
}

// marks returns the attributes that say whose try a span is.
func (r Retry) marks(layer string) []attribute.KeyValue {
	if r.Tries < 2 {
		return nil
	}
	return []attribute.KeyValue{attribute.String("retrylens.layer", layer)}
}

// wrap puts a retry layer around try, with a plain span for each of its tries.
func (a *Agent) wrap(r Retry, layer, name string, try func(context.Context) (string, error)) func(context.Context) (string, error) {
	if r.Tries < 2 {
		return try
	}
	return func(ctx context.Context) (string, error) {
		return retry(ctx, r, func() (string, error) {
			ctx, span := a.start(ctx, name, r.marks(layer)...)
			result, err := try(ctx)
			end(span, err)
			return result, err
		})
	}
}
