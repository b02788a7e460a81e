package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Tool is a *Read or a *Write.
type Tool interface {
	target() *target
	// dispatch decodes the model's arguments and calls the tool.
	dispatch(ctx context.Context, arguments string) (json.RawMessage, *Failure)
}

// target is what all runs share of a tool.
type target struct {
	once     sync.Once
	name     string
	optional bool
	policy   Policy
	breaker  *breaker
}

func (t *target) init(name string, optional bool, policy Policy) *target {
	t.once.Do(func() {
		t.name, t.optional, t.policy = name, optional, policy.withDefaults()
		t.breaker = newBreaker(name, t.policy)
	})
	return t
}

func (t *target) operation(ctx context.Context, arguments string, writes bool) operation {
	op := toolOperation(ctx, t.name, t.policy, arguments, writes)
	op.breaker = t.breaker
	if t.optional {
		op.attrs = append(op.attrs, attribute.Bool("retrylens.tool.optional", true))
	}
	return op
}

// Read is a tool that changes nothing, and so is safe to retry. In and Out must encode as JSON.
// It is safe for concurrent use, and must not be changed or copied after its first use.
type Read[In, Out any] struct {
	Name string
	// Do makes one attempt, and returns when its context ends.
	Do func(context.Context, In) (Out, error)
	// Optional lets a run go on without the tool. By default, losing it stops the run.
	Optional bool
	// MaxAge, if set, is how old the output's Completeness.ReadAt may be.
	MaxAge time.Duration
	Policy Policy

	shared target
}

// Call runs the tool within the Run that ctx carries, or else as a run of its own.
// An error is a *Failure.
func (t *Read[In, Out]) Call(ctx context.Context, in In) (Out, error) {
	out, _, failure := t.call(ctx, in)
	return out, asError(failure)
}

func (t *Read[In, Out]) call(ctx context.Context, in In) (out Out, _ json.RawMessage, _ *Failure) {
	arguments, failure := encodeArguments(in)
	if failure != nil {
		return out, nil, failure
	}
	op := t.target().operation(ctx, arguments, false)
	op.do = func(ctx context.Context) (json.RawMessage, error) {
		got, err := t.Do(ctx, in)
		if err == nil {
			err = checkCompleteness(trace.SpanFromContext(ctx), got, t.MaxAge)
		}
		return keep(&out, got, err)
	}
	run := runIn(ctx)
	output, failure := run.perform(ctx, t.target(), Step{Tool: t.Name, Arguments: arguments}, func(p *progress) (json.RawMessage, *Failure) {
		return run.persist(ctx, &op, p)
	})
	return out, output, failure
}

func (t *Read[In, Out]) target() *target { return t.shared.init(t.Name, t.Optional, t.Policy) }

func (t *Read[In, Out]) dispatch(ctx context.Context, arguments string) (json.RawMessage, *Failure) {
	return decodeAndCall(ctx, t.Name, arguments, t.call)
}

// keep stores and encodes the output of an attempt that succeeded.
func keep[Out any](into *Out, got Out, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	*into = got
	return json.Marshal(got)
}

func encodeArguments(in any) (string, *Failure) {
	arguments, err := json.Marshal(in)
	if err != nil {
		return "", &Failure{Class: Permanent, Reason: "its arguments cannot be written as JSON", Err: fmt.Errorf("encode arguments: %w", err)}
	}
	return string(arguments), nil
}

// asError keeps a nil *Failure from becoming an error that is not nil.
func asError(failure *Failure) error {
	if failure == nil {
		return nil
	}
	return failure
}
