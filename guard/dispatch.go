package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Offer returns the names of the Config.Tools that the model may call on its next turn. A tool that
// is lost, or whose breaker is open, is left out if it is optional and otherwise stops the run.
// Once the run has stopped, Offer returns the reason, as Err does.
func (r *Run) Offer(ctx context.Context) ([]string, error) {
	ctx = r.into(ctx)
	var names []string
	for _, tool := range r.config.Tools {
		t := tool.target()
		if r.Err() == nil && !r.hasLost(t) && t.breaker.isOpen(trace.SpanFromContext(ctx)) {
			r.withhold(ctx, tool)
		}
		if !r.hasLost(t) {
			names = append(names, t.name)
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return names, nil
}

// withhold takes a tool out of the run, and leaves a span that shows the breaker's part in that.
func (r *Run) withhold(ctx context.Context, tool Tool) {
	_, writes := tool.(compensator)
	t := tool.target()
	op := t.operation(ctx, "", writes)
	_, span := tracer(ctx).Start(ctx, op.spanName, trace.WithAttributes(op.attrs...))
	defer span.End()
	t.breaker.reject(span)
	_ = r.settle(t, Step{Tool: t.name}, &callState{}, nil, record(span, breakerOpen())) // Offer reads the run's state
}

// Dispatch runs a call that the model made, with its arguments as JSON, and returns what to tell the
// model. It may be called from several goroutines.
func (r *Run) Dispatch(ctx context.Context, callID, name, arguments string) Result {
	ctx = context.WithValue(r.into(ctx), callIDKey{}, callID)
	var output json.RawMessage
	var failure *Failure
	if i := slices.IndexFunc(r.config.Tools, func(tool Tool) bool { return tool.target().name == name }); i >= 0 {
		output, failure = r.config.Tools[i].dispatch(ctx, arguments)
	} else {
		offered, _ := r.Offer(ctx) // a stopped run offers nothing
		failure = r.malformed(ctx, name, arguments, "there is no such tool; the tools are: "+cmp.Or(strings.Join(offered, ", "), "none"))
	}
	if failure != nil {
		return ErrorResult(name, failure)
	}
	return Result{Text: string(output)}
}

func decodeAndCall[In, Out any](ctx context.Context, tool, arguments string,
	call func(context.Context, In) (Out, json.RawMessage, *Failure),
) (json.RawMessage, *Failure) {
	var in In
	// Models send nothing at all for a tool without arguments.
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(strings.TrimSpace(arguments), "{}")))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&in)
	if err == nil {
		if _, rest := decoder.Token(); !errors.Is(rest, io.EOF) {
			err = errors.New("more text follows the JSON value")
		}
	}
	if err != nil {
		return nil, runIn(ctx).malformed(ctx, tool, arguments, whatIsWrong(err))
	}
	_, output, failure := call(ctx, in)
	return output, failure
}

func whatIsWrong(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s must be of type %s, not %s", cmp.Or(mismatch.Field, "the arguments"), mismatch.Type.Kind(), mismatch.Value)
	}
	return "the arguments are not valid: " + strings.TrimPrefix(err.Error(), "json: ")
}

// malformed accounts for a call that cannot run.
func (r *Run) malformed(ctx context.Context, tool, arguments, reason string) *Failure {
	op := toolOperation(ctx, tool, Policy{}, arguments, false)
	attrs := slices.DeleteFunc(op.attrs, func(attr attribute.KeyValue) bool { return strings.HasPrefix(string(attr.Key), "retrylens.") })
	_, span := tracer(ctx).Start(ctx, op.spanName, trace.WithAttributes(attrs...))
	defer span.End()
	failure := record(span, &Failure{Class: ModelError, Reason: reason})
	if spent := r.spend(failure); spent != nil {
		failure = r.settle(&target{name: tool}, Step{Tool: tool, Arguments: arguments}, &callState{}, nil, spent)
	}
	span.SetAttributes(attribute.String("gen_ai.tool.call.result", ErrorResult(tool, failure).Text))
	return failure
}
