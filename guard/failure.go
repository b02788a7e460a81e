package guard

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// Class is a kind of failure. It decides the reaction.
type Class string

// The failure classes.
const (
	// Transient failures are retried with backoff.
	Transient Class = "transient"
	// RateLimited calls are retried, no sooner than Failure.RetryAfter.
	RateLimited Class = "rate_limited"
	// Permanent failures are never retried.
	Permanent Class = "permanent"
	// InvalidInput tells the model what to correct.
	InvalidInput Class = "invalid_input"
	// ModelError is a call that never ran: broken arguments, or no such tool.
	ModelError Class = "model_error"
	// Rejected is a business rule at work, not a fault.
	Rejected Class = "rejected"
	// Incomplete results are partial or stale, and count as failures.
	Incomplete Class = "incomplete"
	// Denied stops the run.
	Denied Class = "denied"
	// UnknownWrite is a write that may have happened. Unless it can be settled, it stops the run.
	UnknownWrite Class = "unknown_write"
	// Outage is a tool that is lost for now: its breaker is open, or its tries are used up.
	Outage Class = "outage"
	// Unclassified is an error that guard does not know. It is never retried.
	Unclassified Class = "unclassified"
)

func (c Class) retryable() bool { return c == Transient || c == RateLimited || c == Incomplete }

// Failure is a classified error. Tools return one to choose the reaction, and every error from a
// guarded call is one.
type Failure struct {
	Class Class
	// Reason says why, in words fit for the model. Stacks, keys, paths and hosts are removed from it.
	Reason string
	// RetryAfter is the least wait before another try.
	RetryAfter time.Duration
	// NotApplied says that the target provably did nothing. A write's Transient failure without it
	// is an UnknownWrite.
	NotApplied bool
	// Err is the cause. Neither the model nor a span is shown its text.
	Err error

	// code is the span's error.type.
	code string
}

// Fail returns a Failure of a class, with a reason for the model.
func Fail(class Class, reason string) error { return &Failure{Class: class, Reason: reason} }

func (f *Failure) Error() string {
	text := string(f.Class) + ": " + f.why()
	if f.Err != nil {
		text += ": " + f.Err.Error()
	}
	return text
}

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Err }

func (f *Failure) why() string { return cmp.Or(clean(f.Reason), "no reason was given") }

// as returns a copy of f in another class.
func (f *Failure) as(class Class) *Failure {
	changed := *f
	changed.Class = class
	return &changed
}

// mayHaveApplied reports whether a write that failed this way may have happened.
func (f *Failure) mayHaveApplied() bool {
	switch f.Class {
	case Transient, Incomplete, Unclassified:
		return !f.NotApplied
	default:
		return f.Class == UnknownWrite
	}
}

// Classify returns the Failure in err's chain, or else sorts the errors of the network and of
// contexts. It returns nil for nil.
func Classify(err error) *Failure {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	transient := func(code, reason string) *Failure {
		return &Failure{Class: Transient, Reason: reason, Err: err, code: code}
	}
	operation, isOperation := errors.AsType[*net.OpError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isOperation && operation.Op == "dial":
		failure := transient("connect_error", "no connection could be made")
		failure.NotApplied = true
		return failure
	case errors.Is(err, context.Canceled):
		return transient("cancelled", "the request was cancelled")
	case isNetwork && network.Timeout(), errors.Is(err, context.DeadlineExceeded):
		return transient("timeout", "the request timed out")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), isOperation:
		return transient("connection_reset", "the connection broke before the answer was complete")
	}
	return &Failure{Class: Unclassified, Reason: "an unexpected error occurred", Err: err}
}
