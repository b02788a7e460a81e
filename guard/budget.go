package guard

import "errors"

// Budget limits a whole run, over all of its tools and goroutines. A field that is zero takes its
// default; a negative one allows none.
type Budget struct {
	// Retries counts guard's own retries, the model's repeats and its corrections. The default is 10.
	Retries int
	// Corrections is how often the model may be asked to correct an InvalidInput or a ModelError.
	// The default is 3.
	Corrections int
}

// ErrBudgetSpent is in the chain of the failure that stops a run whose Budget is used up.
var ErrBudgetSpent = errors.New("the run's retry budget is spent")

// spend takes one retry from the budget. If none is left, it returns the failure that stops the run.
func (r *Run) spend(after *Failure) *Failure {
	correction := after.Class == InvalidInput || after.Class == ModelError
	r.mu.Lock()
	defer r.mu.Unlock()
	limit := r.config.Budget
	if r.spent.Retries >= limit.Retries || correction && r.spent.Corrections >= limit.Corrections {
		return &Failure{Class: Outage, Reason: after.why() + ", and the run has used up its retries", Err: ErrBudgetSpent}
	}
	r.spent.Retries++
	if correction {
		r.spent.Corrections++
	}
	return nil
}
