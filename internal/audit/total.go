package audit

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// total puts the calls into the run and adds them up.
func (t *trace) total(audited *run.Run) {
	audited.Calls = make([]run.Call, len(t.calls))
	for i, c := range t.calls {
		c.Failure = c.Last().Failure
		if within := c.units[0].within; within != nil && within.call != nil {
			c.Within = within.call.number
		}
		c.markRepeats()
		audited.Calls[i] = c.Call
		addCall(audited, &c.Call)
	}
	for _, found := range audited.Cases {
		if found.Kind == run.UnknownWriteCase && !found.ByName {
			audited.UnknownWrites++
		}
	}
	for _, p := range t.passes {
		audited.Passes = append(audited.Passes, p.Pass)
	}
	audited.CountWaste()
	audited.Multiplication = audited.AttemptsPerCall()
	audited.TimeLost = timeLost(audited.Calls)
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

func addCall(audited *run.Run, c *run.Call) {
	if c.Target.Kind == run.ModelTarget {
		audited.ModelCalls++
		audited.ModelAttempts += int64(len(c.Attempts))
	} else {
		audited.ToolCalls++
		audited.ToolAttempts += int64(len(c.Attempts))
	}
	audited.Retries += int64(c.Retries())
	audited.LoggedAttempts += c.LoggedAttempts()
	audited.Inferred.SuspectedRetries += int64(c.SuspectedRetries)
	audited.CostUSD = run.AddUSD(audited.CostUSD, c.CostUSD)
	for i := range c.Attempts {
		addAttempt(&audited.Totals, &c.Attempts[i])
	}
}

func addAttempt(totals *run.Totals, attempt *run.Attempt) {
	if attempt.Usage != nil {
		totals.InputTokens += attempt.Usage.Input
		totals.OutputTokens += attempt.Usage.Output
	}
	totals.CountCostGaps(attempt)
	inferred := &totals.Inferred
	if attempt.Billing == run.Unlogged {
		totals.UnloggedCalls++
	} else if slices.Contains([]run.Billing{run.Abandoned, run.StreamCut}, attempt.Billing) {
		inferred.UnloggedCalls++
	}
	if attempt.Estimate != nil {
		inferred.UnloggedCostLowUSD = inferred.UnloggedCostLowUSD.Add(attempt.Estimate.LowUSD)
		inferred.UnloggedCostHighUSD = inferred.UnloggedCostHighUSD.Add(attempt.Estimate.HighUSD)
	}
}

// timeLost counts each moment once, also when parallel or nested calls lost it together.
func timeLost(calls []run.Call) (lost time.Duration) {
	var until time.Time
	for i := range calls {
		start, end := calls[i].Start, calls[i].Start.Add(calls[i].TimeLost)
		if until.After(start) {
			start = until
		}
		if end.After(start) {
			lost, until = lost+end.Sub(start), end
		}
	}
	return lost
}
