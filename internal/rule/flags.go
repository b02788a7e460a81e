package rule

import "github.com/retrylens/retrylens/internal/run"

// The sentences that name the flags of `retrylens run` which give an agent one budget.
const (
	maxRetriesFlag = "`retrylens run --max-retries N` gives this agent one budget for every layer and the model's repeats, with no change to its code."
	maxCostFlag    = "`retrylens run --max-cost USD` ends such a run at a fixed cost, with no change to its code."
	bothFlags      = "`retrylens run --max-retries N --max-cost USD` does that for this agent, with no change to its code."
)

// withFlags adds a rule's sentence on `retrylens run` for the languages that its hooks reach.
func (r *Rule) withFlags(audited *run.Run, found run.Finding) run.Finding {
	if language := audited.Visibility.Language; r.flags != "" && (language == "python" || language == "nodejs") {
		found.Fix += " " + r.flags
	}
	return found
}
