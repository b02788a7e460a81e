package audit

import (
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

// total puts the calls into the run and adds them up.
func (t *trace) total(audited *run.Run) {
	inPlace := len(t.calls) > 0
	for i, c := range t.calls {
		c.Failure = c.Last().Failure
		if within := c.units[0].within; within != nil && within.call != nil {
			c.Within = within.call.number
		}
		c.markRepeats()
		inPlace = inPlace && c.Call == &t.written[i]
	}
	if audited.Calls = t.written; !inPlace {
		audited.Calls = make([]run.Call, len(t.calls))
		for i, c := range t.calls {
			audited.Calls[i] = *c.Call
		}
	}
	for _, p := range t.passes {
		audited.Passes = append(audited.Passes, p.Pass)
	}
	audited.AddUp()
	audited.Provisional = audited.LoggedAttempts == 0 && slices.ContainsFunc(t.nodes, (*node).awaitsTelemetry)
}

// markRepeats goes by the call's last unit. Where a later pass took up a failed call, what came before is retry cost already.
func (c *call) markRepeats() {
	last := c.last()
	c.PromptHash, c.Redone = c.units[0].prompt.Hash, last.redone
	c.AskedAgain = c.AskedAgain || c.units[0].correctsOutput && last.call == c
	if last.pass != nil {
		c.Pass = last.pass.number
	}
}
