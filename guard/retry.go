package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// progress is how far a call has come. It outlives the call, because the model may repeat it.
type progress struct {
	tries int
	// notBefore is the earliest time for the next try.
	notBefore time.Time
}

// longestResult keeps a large output from getting its whole batch of spans refused.
const longestResult = 16 << 10

// persist attempts op until it succeeds or must not be tried again. It is the only retry loop.
func (r *Run) persist(ctx context.Context, op *operation, p *progress) (json.RawMessage, *Failure) {
	var unknown *Failure
	for {
		output, failure, span := op.attempt(ctx)
		if failure == nil {
			span.SetAttributes(text("gen_ai.tool.call.result", strings.ToValidUTF8(string(output[:min(len(output), longestResult)]), ""))...)
			span.End()
			return output, nil
		}
		p.tries++
		p.notBefore = time.Now().Add(op.policy.wait(p.tries, failure.RetryAfter))
		if failure.Class == UnknownWrite {
			unknown = failure
		}
		failure, again := r.decide(ctx, op, p, failure, span)
		// No later failure proves that an earlier try did not go through.
		failure = cmp.Or(unknown, failure)
		if !again && op.spanKind != trace.SpanKindClient && failure.Class != UnknownWrite {
			span.SetAttributes(attribute.String("gen_ai.tool.call.result", ErrorResult(op.tool, failure).Text))
		}
		span.End()
		if !again || !sleep(ctx, p.notBefore) {
			return nil, failure
		}
	}
}

// decide says whether to try again, and if not, what the call has failed with.
func (r *Run) decide(ctx context.Context, op *operation, p *progress, failure *Failure, span trace.Span) (_ *Failure, again bool) {
	safeToRepeat := !op.once && (!op.writes || op.key != "")
	mayPass := failure.Class.retryable() || op.writes && failure.Class == UnknownWrite
	switch {
	case ctx.Err() != nil, !mayPass:
		return failure, false
	case p.tries >= op.policy.Tries, failure.RetryAfter > op.policy.MaxWait, op.breaker != nil && op.breaker.isOpen(span):
		return failure.as(Outage), false
	case !safeToRepeat:
		return failure, false
	case op.unbudgeted:
		return failure, true
	}
	if spent := r.spend(failure); spent != nil {
		return spent, false
	}
	return failure, true
}
