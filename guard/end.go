package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
)

// End finishes the run, once all of its calls have returned. err is the agent's own reason for
// ending early, or nil.
//
// A run that an outage stopped is parked, if Config.Park is set. Writes are compensated, newest
// first, only when progress is impossible: after a denial, or when err is a Failure that is Rejected
// or Permanent. Any other run that did not get through is handed off. Further calls of End return
// the same report and do nothing.
func (r *Run) End(ctx context.Context, err error) Report {
	r.ending.Do(func() {
		// Cleaning up must go on when the caller has left. Each attempt has its own timeout.
		r.report = r.conclude(r.into(context.WithoutCancel(ctx)), Classify(err))
		if r.report.Outcome != Completed {
			r.span.SetAttributes(
				attribute.String("retrylens.run.outcome", string(r.report.Outcome)),
				attribute.String("retrylens.run.handoff", r.report.String()))
			r.span.SetStatus(codes.Error, r.report.Reason)
		}
		r.span.End()
	})
	return r.report
}

func (r *Run) conclude(ctx context.Context, given *Failure) Report {
	r.mu.Lock()
	cause := cmp.Or(r.stop, given)
	r.stop = cmp.Or(r.stop, &Failure{Class: Permanent, Reason: "the run has ended"})
	report := Report{Outcome: HandedOff, Done: slices.Clone(r.done), Unknown: slices.Clone(r.unknown)}
	for _, step := range r.failed {
		report.Failed = append(report.Failed, step.Step)
		// A refusal is an answer that the model can pass on. A fault leaves a gap in its answer.
		if cause == nil && !step.optional && (step.class.retryable() || step.class == Unclassified) {
			cause = &Failure{Class: Transient, Reason: step.Tool + " never succeeded: " + step.Reason}
		}
	}
	r.mu.Unlock()

	if cause == nil {
		report.Outcome = Completed
		return report
	}
	report.Reason = cause.why()
	switch {
	case len(report.Unknown) > 0:
		// Neither going on nor going back is safe until a person knows where things stand.
	case cause.Class == Outage && !errors.Is(cause, ErrBudgetSpent) && r.config.Park != nil:
		if err := r.config.Park(ctx, State{Task: r.config.Task, Done: slices.Clone(report.Done), Waiting: report.Reason}); err != nil {
			report.Reason += "; the run could not be parked: " + clean(err.Error())
		} else {
			report.Outcome = Parked
		}
	case cause.Class == Denied || cause.Class == Rejected || cause.Class == Permanent:
		r.compensate(ctx, &report)
	}
	report.Next = report.nextSteps(cause.Class)
	return report
}

// compensate undoes writes, newest first. It stops at the first that it cannot undo, because that
// one may rest on the writes before it.
func (r *Run) compensate(ctx context.Context, report *Report) {
	for _, step := range slices.Backward(report.Done) {
		r.mu.Lock()
		writer := r.writers[step.Tool]
		r.mu.Unlock()
		var op *operation
		if writer != nil {
			op = writer.compensation(ctx, r, step)
		}
		if op == nil {
			return
		}
		if _, failure := r.persist(ctx, op, &progress{}); failure != nil {
			undo := Step{Tool: op.tool, Arguments: step.Arguments, Reference: step.Reference, Reason: failure.why()}
			if failure.Class == UnknownWrite {
				report.Unknown = append(report.Unknown, undo)
			} else {
				report.Failed = append(report.Failed, undo)
			}
			return
		}
		report.Undone, report.Done = append(report.Undone, step), report.Done[:len(report.Done)-1]
		if len(report.Done) == 0 {
			report.Outcome = Compensated
		}
	}
}
