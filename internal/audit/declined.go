package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

// withinRequest is the depth of a repeat that the provider made: below that of any other.
const withinRequest = withinUnit + withinUnit/2

func isDeclined(step run.Inference) bool { return step.Kind == run.Declined }

// writeWithFallbacks is writeAttempts for a call in whose requests a model may have declined, after
// which the provider asked another. Each model's try is an attempt, with its own usage.
func (t *trace) writeWithFallbacks(c *call) {
	var declined map[*try][]*try
	for i, answered := range slices.Backward(c.tries) {
		if before := answered.declinedBefore(); len(before) > 0 {
			if declined == nil {
				declined = map[*try][]*try{}
			}
			declined[answered], c.tries = before, slices.Insert(c.tries, i, before...)
		}
	}
	t.writeAttempts(c)
	for answered, before := range declined {
		last := answered.attempt
		rest, steps, usages := last.Usage.Split(isDeclined)
		for i, step := range steps[:min(len(steps), len(before))] {
			attempt := before[i].attempt
			attempt.Target.Name, attempt.Usage, attempt.Billing = cmp.Or(step.Model, attempt.Target.Name), &usages[i], last.Billing
		}
		last.Usage, last.Target.Name = &rest, cmp.Or(last.ResponseModel, last.Target.Name)
	}
}

// declinedBefore returns a try for each model that declined within this one's request.
func (t *try) declinedBefore() (declined []*try) {
	var usage *run.Usage
	if t.exchange.served() {
		usage = t.exchange.tap.Turn.Usage
	} else if t.isFinal {
		usage = t.unit.Turn.Usage
	}
	if usage == nil || t.unit.Role != dialect.Model {
		return nil
	}
	for _, step := range usage.Steps {
		if isDeclined(step) {
			declined = append(declined, &try{
				unit: t.unit, start: t.start, end: t.end, untimed: true, spanIDs: t.spanIDs,
				failure: &failure.Failure{Class: run.Rejected, Cause: run.Declined}, err: "The model declined, and the provider asked another.",
				then: repeat{by: dialect.Retrier{Layer: run.GatewayLayer}, depth: withinRequest},
			})
		}
	}
	return declined
}
