package capture

import (
	"slices"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
)

// These bound the models that are warned of, and the refusals that are remembered.
const mostWarnings, mostCounted = 10, 1000

// A tally is what the user must be told of the limits: what they refused, and what they cannot hold.
type tally struct {
	options Options
	count   int
	// counted has the latest refusals, as a hook may send a span twice.
	counted []evidence.SpanID
	why     string
	warned  []string
}

func (t *tally) add(record *evidence.Record) {
	if record.Attrs.Get(evidence.BlockedBy) != "" && !slices.Contains(t.counted, record.ID) {
		t.why, t.count = record.Attrs.Get(evidence.BlockedWhy), t.count+1
		t.counted = append(t.counted[max(0, len(t.counted)-mostCounted):], record.ID)
	}
	limitsDollars := slices.ContainsFunc(t.options.Budgets, func(b budget.Budget) bool { return b.Metric == budget.Cost })
	if !limitsDollars || record.Status == evidence.Error || record.Attrs.Get(evidence.Answer) == "" {
		return
	}
	audited := audit.Run([]evidence.Record{*record}, t.options.Audit)
	for _, call := range audited.Calls {
		switch name := call.Target.Name; {
		case slices.Contains(t.warned, name) || len(t.warned) == mostWarnings:
		case audited.UnpricedAttempts > 0:
			t.warned = append(t.warned, name)
			t.options.Warn("%s has no price, so no limit on dollars holds it. Give it one with --config.", name)
		case audited.UsageMissingAttempts > 0:
			t.warned = append(t.warned, name)
			t.options.Warn("%s answered without usage, so a limit on dollars counts only an estimate of its input. "+
				"For OpenAI's streams, set stream_options.include_usage.", name)
		}
	}
}

func (t *tally) refusals() string {
	if t.count == 0 {
		return ""
	}
	return "refused " + format.Plural(t.count, "model request") + ". " + t.why
}
