package whatif

import (
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

// Report answers "what should my policy be?". The JSON names are those of the API.
type Report struct {
	Grade       run.Grade `json:"grade"`
	Assumptions []string  `json:"assumptions"`
	Recorded    Recorded  `json:"recorded"`
	// Chosen is nil when no policy was given.
	Chosen *Result `json:"chosen"`
	// Usual holds the common remedies, each alone.
	Usual []Result `json:"usual"`
}

// NewReport replays the chosen policy and the usual ones. See Record for the target.
func NewReport(runs []*run.Run, target string, chosen Policy) Report {
	const usualBreaker = 5
	rec := Record(runs, target)
	report := Report{Grade: run.GradeInferred, Assumptions: assumptions, Recorded: rec.Describe()}
	if chosen != (Policy{Cooldown: chosen.Cooldown}) {
		report.Chosen = new(rec.Replay(chosen))
	}
	usual := []Policy{{Layer: Outermost}, {Layer: Innermost}, {StopOnPermanent: true}, {BreakerAfter: usualBreaker}}
	if advice := report.Recorded.Budget; advice != nil {
		usual = append(usual, Policy{Budget: &advice.Retries})
	}
	if slices.ContainsFunc(runs, func(r *run.Run) bool { return len(r.Loops) > 0 }) {
		usual = append(usual, Policy{LoopRounds: FewestLoopRounds})
	}
	if slices.ContainsFunc(runs, func(r *run.Run) bool { return len(r.Passes) > 0 }) {
		usual = append(usual, Policy{Resume: true})
	}
	for _, policy := range usual {
		report.Usual = append(report.Usual, rec.Replay(policy))
	}
	return report
}
