package guard

import (
	"errors"
	"strings"
	"sync"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// breaker is gobreaker with its changes as span events. gobreaker's hook gets no context, so each
// use first notes the span that it is made for.
type breaker struct {
	mu      sync.Mutex
	circuit *gobreaker.TwoStepCircuitBreaker[struct{}]
	span    trace.Span
}

// errNoVerdict is an attempt that says nothing of the target's health.
var errNoVerdict = errors.New("no verdict")

const rejectedEvent = "retrylens.breaker.rejected"

var breakerEvents = map[gobreaker.State]string{
	gobreaker.StateOpen:     "retrylens.breaker.opened",
	gobreaker.StateHalfOpen: "retrylens.breaker.half_opened",
	gobreaker.StateClosed:   "retrylens.breaker.closed",
}

func newBreaker(name string, policy Policy) *breaker {
	b := &breaker{}
	b.circuit = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		Name:        name,
		Timeout:     policy.BreakFor,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return int(counts.ConsecutiveFailures) >= policy.BreakAfter },
		IsExcluded:  func(err error) bool { return errors.Is(err, errNoVerdict) },
		OnStateChange: func(_ string, from, to gobreaker.State) {
			b.event(breakerEvents[to], from)
		},
	})
	return b
}

func (b *breaker) event(name string, from gobreaker.State) {
	b.span.AddEvent(name, trace.WithAttributes(
		attribute.String("retrylens.breaker.name", b.circuit.Name()),
		attribute.String("retrylens.breaker.from", strings.ReplaceAll(from.String(), "-", "_"))))
}

func (b *breaker) lock(span trace.Span) (unlock func()) {
	b.mu.Lock()
	b.span = span
	return b.mu.Unlock
}

func (b *breaker) isOpen(span trace.Span) bool {
	defer b.lock(span)()
	return b.circuit.State() == gobreaker.StateOpen
}

func (b *breaker) reject(span trace.Span) {
	defer b.lock(span)()
	b.event(rejectedEvent, gobreaker.StateOpen)
}

// admit returns nil if the attempt may not run, and else the function that takes its verdict.
func (b *breaker) admit(span trace.Span) func(verdict error) {
	defer b.lock(span)()
	done, err := b.circuit.Allow()
	if err != nil {
		b.event(rejectedEvent, b.circuit.State())
		return nil
	}
	return func(verdict error) {
		defer b.lock(span)()
		done(verdict)
	}
}

// verdict is what a breaker should make of an attempt. A refusal such as a 404 shows a healthy
// target, while a rate limit or a caller who left shows nothing.
func verdict(failure *Failure, callerLeft bool) error {
	switch {
	case failure == nil:
		return nil
	case callerLeft || failure.Class == RateLimited:
		return errNoVerdict
	}
	switch failure.Class {
	case Transient, Incomplete, UnknownWrite, Outage, Unclassified:
		return failure
	default:
		return nil
	}
}

func breakerOpen() *Failure {
	return &Failure{Class: Outage, Reason: "it has been failing, so calls to it are paused", NotApplied: true, code: "breaker_open"}
}
