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
		audited.Calls[i] = c.Call
		addCall(audited, &c.Call)
	}
	for _, found := range audited.Cases {
		if found.Kind == run.UnknownWriteCase {
			audited.UnknownWrites++
		}
	}
	audited.Multiplication = audited.AttemptsPerCall()
	audited.TimeLost = timeLost(audited.Calls)
	audited.Provisional = audited.LoggedAttempts == 0 && slices.ContainsFunc(t.nodes, (*node).awaitsTelemetry)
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
	audited.CostUSD, audited.RetryCostUSD = run.AddUSD(audited.CostUSD, c.CostUSD), run.AddUSD(audited.RetryCostUSD, c.RetryCostUSD)
	for i := range c.Attempts {
		addAttempt(&audited.Totals, &c.Attempts[i])
	}
}

func addAttempt(totals *run.Totals, attempt *run.Attempt) {
	if attempt.Usage != nil {
		totals.InputTokens += attempt.Usage.Input
		totals.OutputTokens += attempt.Usage.Output
		if attempt.Price == nil {
			totals.UnpricedAttempts++
		}
	}
	if attempt.UsageMissing {
		totals.UsageMissingAttempts++
	}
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
