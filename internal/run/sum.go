package run

import (
	"maps"
	"slices"
	"time"
)

// AddUp works out the run's figures from its calls and cases.
func (r *Run) AddUp() {
	r.Totals, r.LoggedAttempts = Totals{BreakerTrips: r.BreakerTrips}, 0
	// What cannot be read is at least one attempt whose usage is not known, so that no cost passes for exact.
	r.UsageMissingAttempts = int64(len(r.Visibility.Unread))
	for i := range r.Calls {
		r.addCall(&r.Calls[i])
	}
	for _, found := range r.Cases {
		if found.Kind == UnknownWriteCase && !found.ByName {
			r.UnknownWrites++
		}
	}
	r.CountWaste()
	r.Multiplication = r.AttemptsPerCall()
}

// Yield takes out the calls that other runs count, with their findings. It is given those runs by the calls' positions, from 1.
func (r *Run) Yield(to map[int]string) {
	if len(to) == 0 {
		return
	}
	// A position of 0 is no call.
	moved, kept := make([]int, len(r.Calls)+1), r.Calls[:0]
	for i := range r.Calls {
		if to[i+1] == "" {
			kept = append(kept, r.Calls[i])
			moved[i+1] = len(kept)
		}
	}
	r.Calls = kept
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return to[f.Call] != "" })
	for i := range r.Calls {
		r.Calls[i].Within = moved[r.Calls[i].Within]
	}
	for i := range r.Findings {
		r.Findings[i].Call = moved[r.Findings[i].Call]
	}
	for i := range r.Cases {
		r.Cases[i].Call = moved[r.Cases[i].Call]
	}
	const mostNamed = 8
	others := slices.Compact(slices.Sorted(maps.Values(to)))
	r.Visibility.CountedIn = others[:min(len(others), mostNamed)]
	r.AddUp()
}

func (r *Run) addCall(c *Call) {
	if c.Target.Kind == ModelTarget {
		r.ModelCalls++
		r.ModelAttempts += int64(len(c.Attempts))
	} else {
		r.ToolCalls++
		r.ToolAttempts += int64(len(c.Attempts))
	}
	r.Retries += int64(c.Retries())
	r.LoggedAttempts += c.LoggedAttempts()
	r.Inferred.SuspectedRetries += int64(c.SuspectedRetries)
	r.CostUSD = AddUSD(r.CostUSD, c.CostUSD)
	for i := range c.Attempts {
		r.addAttempt(&c.Attempts[i])
	}
}

func (t *Totals) addAttempt(attempt *Attempt) {
	if attempt.Usage != nil {
		t.InputTokens += attempt.Usage.Input
		t.OutputTokens += attempt.Usage.Output
	}
	t.CountCostGaps(attempt)
	inferred := &t.Inferred
	if attempt.Billing == Unlogged {
		t.UnloggedCalls++
	} else if slices.Contains([]Billing{Abandoned, StreamCut}, attempt.Billing) {
		inferred.UnloggedCalls++
	}
	if attempt.Estimate != nil {
		inferred.UnloggedCostLowUSD = inferred.UnloggedCostLowUSD.Add(attempt.Estimate.LowUSD)
		inferred.UnloggedCostHighUSD = inferred.UnloggedCostHighUSD.Add(attempt.Estimate.HighUSD)
	}
}

// timeLost is the time that retries, loops and work that was started over took. It counts each moment once,
// also when parallel or nested calls lost it together.
func (r *Run) timeLost() time.Duration {
	var spans []Span
	for i := range r.Calls {
		if c := &r.Calls[i]; c.Redone {
			spans = append(spans, Span{c.Start, c.End})
		} else if c.TimeLost > 0 {
			spans = append(spans, Span{c.Start, c.Start.Add(c.TimeLost)})
		}
	}
	for i := range r.Loops {
		spans = append(spans, Span{r.Loops[i].Start, r.Loops[i].End})
	}
	return Covered(spans)
}
