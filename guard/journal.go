package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Step is one call of a tool.
type Step struct {
	Tool string `json:"tool"`
	// Arguments are JSON. For a Transport they hold the request's method, path and fingerprint.
	Arguments string `json:"arguments,omitempty"`
	Reference string `json:"reference,omitempty"`
	// Output is set for a Write that is done.
	Output json.RawMessage `json:"output,omitempty"`
	// Reason is set for a step that failed or whose outcome is unknown.
	Reason string `json:"reason,omitempty"`

	writes bool
}

type failedStep struct {
	Step
	class    Class
	optional bool
}

type callID struct{ tool, arguments string }

// callState is what a run remembers of a tool and its arguments, to answer a repeat of them.
type callState struct {
	// turn is held while a write is under way, so that its twin waits for the outcome.
	turn     chan struct{}
	progress progress
	failure  *Failure
	// output is that of a write that is done.
	output json.RawMessage
	// writesBefore counts the writes that were done when the call failed.
	writesBefore int
}

func (r *Run) state(step Step) *callState {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := callID{step.Tool, step.Arguments}
	if r.calls[id] == nil {
		r.calls[id] = &callState{turn: make(chan struct{}, 1)}
	}
	return r.calls[id]
}

// perform makes a call unless the run's record already answers it, and records what came of it.
func (r *Run) perform(ctx context.Context, t *target, step Step, call func(*progress) (json.RawMessage, *Failure)) (json.RawMessage, *Failure) {
	state := r.state(step)
	if step.writes && ctx.Err() == nil {
		select {
		case state.turn <- struct{}{}:
			defer func() { <-state.turn }()
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, &Failure{Class: Transient, Reason: "it was not run, because the caller had left", NotApplied: true, Err: err}
	}
	earlier, refusal := r.recall(t, state)
	if refusal == nil && earlier.output == nil {
		refusal = r.admitRepeat(ctx, t, step, state, earlier)
	}
	if refusal != nil || earlier.output != nil {
		trace.SpanFromContext(ctx).AddEvent("retrylens.call.withheld", trace.WithAttributes(attribute.String("gen_ai.tool.name", t.name)))
		return earlier.output, refusal
	}

	output, failure := call(&earlier.progress)
	if failure != nil && failure.Class == InvalidInput {
		failure = cmp.Or(r.spend(failure), failure)
	}
	if failure != nil && failure.Class.retryable() && earlier.progress.tries >= t.policy.Tries {
		failure = failure.as(Outage)
	}
	r.mu.Lock()
	state.progress = earlier.progress
	r.mu.Unlock()
	return output, r.settle(t, step, state, output, failure)
}

// recall returns a copy of what is known of a call, or the reason why no call may be made.
func (r *Run) recall(t *target, state *callState) (callState, *Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stop != nil {
		return callState{}, &Failure{Class: Outage, Reason: "it was not run, because the run has stopped", NotApplied: true, Err: r.stop}
	}
	if state.output != nil {
		return *state, nil
	}
	return *state, r.lost[t.name]
}

// admitRepeat charges the repeat of a failed call, and waits until it is due. It refuses one that
// cannot end differently.
func (r *Run) admitRepeat(ctx context.Context, t *target, step Step, state *callState, earlier callState) *Failure {
	if earlier.failure == nil {
		return nil
	}
	if spent := r.spend(earlier.failure); spent != nil {
		return r.settle(t, step, state, nil, spent)
	}
	r.mu.Lock()
	// A write may have changed the answer, such as by creating what was not found.
	changed := len(r.done) > earlier.writesBefore
	r.mu.Unlock()
	if (earlier.failure.Class.retryable() || changed) && sleep(ctx, earlier.progress.notBefore) {
		return nil
	}
	return earlier.failure
}

// settle enters a call's outcome, stops the run if that is the right reaction, and returns the failure.
func (r *Run) settle(t *target, step Step, state *callState, output json.RawMessage, failure *Failure) *Failure {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed = slices.DeleteFunc(r.failed, func(old failedStep) bool {
		corrected := old.class == InvalidInput && failure == nil
		return old.Tool == step.Tool && (old.Arguments == step.Arguments || corrected)
	})
	state.failure, state.writesBefore = failure, len(r.done)
	if failure == nil {
		state.progress = progress{}
		if step.writes {
			state.output, step.Output = output, output
			r.done = append(r.done, step)
		}
		return nil
	}

	step.Reason = failure.why()
	if failure.Class == UnknownWrite {
		r.unknown = append(r.unknown, step)
	} else {
		r.failed = append(r.failed, failedStep{step, failure.Class, t.optional})
	}
	if failure.Class == Outage {
		r.lost[t.name] = failure
	}
	if words := stopWords(failure, t.optional); words != "" {
		stop := *failure
		stop.Reason = step.Tool + " " + words + ": " + step.Reason
		r.stop = cmp.Or(r.stop, &stop)
	}
	return failure
}

// stopWords says what became of a tool, if its failure stops the run, and is empty otherwise.
func stopWords(failure *Failure, optional bool) string {
	switch {
	case errors.Is(failure, ErrBudgetSpent):
		return "was given up"
	case failure.Class == Denied:
		return "was denied"
	case failure.Class == UnknownWrite:
		return "may or may not have happened"
	case failure.Class == Outage && !optional:
		return "is unavailable"
	}
	return ""
}
