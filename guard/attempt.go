package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// operation is something to attempt: a tool's call, its read-back or its compensation.
type operation struct {
	tool   string
	policy Policy
	// breaker is nil for what must be tried even though the tool is failing.
	breaker *breaker
	writes  bool
	// key is the idempotency key of a write that is safe to send again, and else empty.
	key string
	// once marks a request whose body cannot be read a second time.
	once bool
	// unbudgeted operations clean up, which a spent budget must not prevent.
	unbudgeted bool

	spanName string
	spanKind trace.SpanKind
	attrs    []attribute.KeyValue
	// do returns the output as JSON.
	do func(context.Context) (json.RawMessage, error)
}

type (
	attemptKey struct{}
	callIDKey  struct{}
)

// IdempotencyKey returns the key that the Do of a Write that Deduplicates must send to its target.
// It is the same for the same tool and arguments throughout a task, and empty anywhere else.
func IdempotencyKey(ctx context.Context) string {
	key, _ := ctx.Value(attemptKey{}).(string)
	return key
}

func toolOperation(ctx context.Context, name string, policy Policy, arguments string, writes bool) operation {
	effect := "read"
	if writes {
		effect = "write"
	}
	op := operation{tool: name, policy: policy, writes: writes, spanName: "execute_tool " + name, attrs: []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", name),
		attribute.String("retrylens.tool.effect", effect),
		attribute.String("retrylens.layer", "app"),
	}}
	callID, _ := ctx.Value(callIDKey{}).(string)
	op.declare("gen_ai.tool.call.id", callID)
	op.declare("gen_ai.tool.call.arguments", arguments)
	return op
}

func (op *operation) declare(name, value string) { op.attrs = append(op.attrs, text(name, value)...) }

// text is an attribute, or none for an empty value.
func text(name, value string) []attribute.KeyValue {
	if value == "" {
		return nil
	}
	return []attribute.KeyValue{attribute.String(name, value)}
}

// tracer is that of the span in ctx, else the global one.
func tracer(ctx context.Context) trace.Tracer {
	provider := otel.GetTracerProvider()
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		provider = span.TracerProvider()
	}
	return provider.Tracer(scope)
}

const scope = "github.com/retrylens/retrylens/guard"

// attempt makes one try under a span, which it leaves open: the span has yet to be told what the
// model is given, and that depends on the decision to retry.
func (op *operation) attempt(ctx context.Context) (json.RawMessage, *Failure, trace.Span) {
	ctx, span := tracer(ctx).Start(ctx, op.spanName, trace.WithSpanKind(op.spanKind), trace.WithAttributes(op.attrs...),
		trace.WithAttributes(attribute.String("retrylens.layer.library", "guard")))
	if op.key != "" {
		span.SetAttributes(attribute.String("retrylens.idempotency_key", op.key))
	}
	judge := func(error) {}
	if op.breaker != nil {
		if judge = op.breaker.admit(span); judge == nil {
			return nil, record(span, breakerOpen()), span
		}
	}
	output, err := op.run(ctx)
	failure := Classify(err)
	if failure != nil && op.writes && failure.mayHaveApplied() {
		failure = failure.as(UnknownWrite)
	}
	judge(verdict(failure, ctx.Err() != nil))
	return output, record(span, failure), span
}

func (op *operation) run(ctx context.Context) (output json.RawMessage, err error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, attemptKey{}, op.key), op.policy.Timeout)
	defer cancel()
	// A panic would lose a write's outcome, and keep a half-open breaker's only trial for ever.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in %s: %v", op.tool, cause)
		}
	}()
	return op.do(ctx)
}

// record puts a failure, if any, on its span.
func record(span trace.Span, failure *Failure) *Failure {
	if failure == nil {
		return nil
	}
	span.SetStatus(codes.Error, failure.why())
	span.SetAttributes(
		attribute.String("error.type", cmp.Or(failure.code, string(failure.Class))),
		attribute.String("retrylens.failure.class", string(failure.Class)))
	if failure.RetryAfter > 0 {
		span.SetAttributes(attribute.Float64("retrylens.retry_after", failure.RetryAfter.Seconds()))
	}
	return failure
}
