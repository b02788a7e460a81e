package budget

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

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

// Share words what a target took, as in "26 retries".
func (m Metric) Share(spent Spend) string {
	if m == Cost {
		return m.Write(spent.USD)
	}
	return m.Blamed().Phrase(m.Blamed().Of(spent))
}

// MainCause finds the target that took most of the budget in a run that spent some.
func (b *Budget) MainCause(r *run.Run) Cause {
	cause := b.mainCause(r)
	if b.Metric.InDollars() && r.CostAtMostAttempts > 0 {
		cause.Text += " These amounts may be too high, since the run's cache counts cannot be seen."
	}
	return cause
}

func (b *Budget) mainCause(r *run.Run) Cause {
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
	amount := b.Metric.Share(share)
	if position, why := b.costliestRepeat(r, target, share); position > 0 {
		cause.Call, cause.SpanIDs = position, r.Calls[position-1].Last().SpanIDs
		cause.Text = fmt.Sprintf("%s took %s: %s.", target, amount, why)
		return cause
	}
	if b.Metric == Cost {
		cause.Text = fmt.Sprintf("%s took %s.", target, amount)
		if waste := r.WasteUSD(); waste.IsPositive() {
			cause.Text += fmt.Sprintf(" Of the run's cost, %s was waste.", format.Money(waste))
		}
		return cause
	}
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
	for _, e := range b.entries(r) {
		shares[e.blamed] = shares[e.blamed].Plus(e.Spend)
		if target == "" || metric.Of(shares[e.blamed]).GreaterThan(metric.Of(shares[target])) {
			target = e.blamed
		}
	}
	return target, shares[target]
}

// costliestRepeat finds a loop, or work that was started over, that makes up at least half of a
// target's share. It returns the position of its first call, from 1, or else 0.
func (b *Budget) costliestRepeat(r *run.Run, target string, share Spend) (position int, why string) {
	if !b.Metric.InDollars() {
		return 0, ""
	}
	half := share.USD.Div(decimal.NewFromInt(2))
	for i, loop := range r.Loops {
		if b.Metric != RetryCost && loop.CostUSD.GreaterThanOrEqual(half) && (b.Metric == Cost || slices.Contains(loop.Tools, target)) {
			return 1 + slices.IndexFunc(r.Calls, func(c run.Call) bool { return c.Loop == i+1 }),
				fmt.Sprintf("the model called %s %d times, with the same arguments and the same result", strings.Join(loop.Tools, " and "), loop.Rounds)
		}
	}
	var redone decimal.Decimal
	for i := range r.Calls {
		if call := &r.Calls[i]; call.Redone && call.Target.Name == target {
			redone, position = run.AddUSD(redone, call.CostUSD), cmp.Or(position, i+1)
		}
	}
	if redone.LessThan(half) {
		return 0, ""
	}
	return position, "its work was thrown away when the job was started over"
}

func describe(call *run.Call) string {
	counts, commonest := map[string]int{}, ""
	for i := range call.Attempts {
		a := &call.Attempts[i]
		why := cmp.Or(a.Cause, string(a.Failure))
		if a.Refused != nil {
			why = "an answer that was " + string(a.Refused.Cause)
		}
		if why != "" {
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
	heading := "layer"
	if len(layers) > 1 {
		heading = strings.TrimPrefix(call.Factors()+"; layers", "; ")
	}
	return fmt.Sprintf("%s (%s: %s)", text, heading, strings.Join(layers, ", "))
}
