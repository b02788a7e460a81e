package budget

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

// Cause is what a run spent most of a budget on.
type Cause struct {
	Target run.Target
	// Call is the position in Run.Calls, from 1, of the target's call with the most attempts, or 0.
	Call    int
	SpanIDs []string
	// Text is a sentence.
	Text string
}

// Blamed is the metric by which targets are ranked as causes. A multiplication does not add up.
func (m Metric) Blamed() Metric {
	if m == Multiplication {
		return Retries
	}
	return m
}

// MainCause finds the target that took most of the budget in a run that has charges.
func (b *Budget) MainCause(r *run.Run) Cause {
	target, share := b.heaviestTarget(r)
	cause := Cause{Target: run.Target{Kind: run.ToolTarget, Name: target}}
	worst := &run.Call{}
	for i := range r.Calls {
		if call := &r.Calls[i]; call.Target.Name == target && len(call.Attempts) > len(worst.Attempts) {
			worst, cause.Target, cause.Call = call, call.Target, i+1
		}
	}
	for i := range worst.Attempts {
		cause.SpanIDs = append(cause.SpanIDs, worst.Attempts[i].SpanIDs...)
	}
	amount := b.Metric.Blamed().Phrase(b.Metric.Blamed().Of(share))
	if len(worst.Attempts) > 1 {
		cause.Text = fmt.Sprintf("%s took %s: %s.", target, amount, describe(worst))
		return cause
	}
	for _, skipped := range r.Skipped {
		if skipped.Target.Name == target {
			cause.SpanIDs = append(cause.SpanIDs, skipped.SpanIDs...)
		}
	}
	cause.Text = fmt.Sprintf("%s took %s: the model asked for it again after it was refused.", target, amount)
	return cause
}

func (b *Budget) heaviestTarget(r *run.Run) (target string, share Spend) {
	metric := b.Metric.Blamed()
	shares := map[string]Spend{}
	for _, charge := range Charges(r) {
		if b.AimsAt(charge.Target) || b.AimsAt(charge.Tool) {
			name := cmp.Or(charge.Tool, charge.Target)
			shares[name] = shares[name].Plus(Spend{Retries: charge.Retries, RetryCost: charge.RetryCost})
			if target == "" || metric.Of(shares[name]).GreaterThan(metric.Of(shares[target])) {
				target = name
			}
		}
	}
	return target, shares[target]
}

func describe(call *run.Call) string {
	counts, commonest := map[string]int{}, ""
	for i := range call.Attempts {
		if why := cmp.Or(call.Attempts[i].Cause, string(call.Attempts[i].Failure)); why != "" {
			if counts[why]++; counts[why] > counts[commonest] {
				commonest = why
			}
		}
	}
	text := "one call became " + format.Plural(len(call.Attempts), "attempt")
	if commonest != "" {
		text += " after " + commonest
	}
	layers := make([]string, len(call.Layers))
	for i, layer := range call.Layers {
		layers[i] = string(layer.Name)
	}
	if len(layers) > 1 {
		return fmt.Sprintf("%s (%s; layers: %s)", text, call.Factors(), strings.Join(layers, ", "))
	}
	return fmt.Sprintf("%s (layer: %s)", text, strings.Join(layers, ""))
}
