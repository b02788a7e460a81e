package audit

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// signals holds, for each signal that the run gave occasion for, whether it always showed.
type signals map[run.Signal]bool

func (s signals) note(signal run.Signal, shown bool) {
	before, noted := s[signal]
	s[signal] = shown && (before || !noted)
}

// visibility says what the evidence hides, and marks the calls that are blind.
func (t *trace) visibility(root *node, sampled bool) run.Visibility {
	scopes := map[[2]string]bool{}
	var seesHTTP, logsSDKRetries bool
	for _, n := range t.nodes {
		if origin := &n.record.Origin; origin.Scope != "" && (n.Role != dialect.Other || n.record.Kind == evidence.Log) {
			scopes[[2]string{origin.Scope, origin.ScopeVersion}] = true
		}
		seesHTTP = seesHTTP || n.Role == dialect.Request && !n.isTap()
		logsSDKRetries = logsSDKRetries || slices.ContainsFunc(n.lines, func(l *retryLine) bool { return l.Layer == run.SDKLayer })
	}
	shown := signals{run.RootSpan: root != nil && root.Role == dialect.Other, run.EveryTrace: !sampled}
	for _, c := range t.calls {
		for _, u := range c.units {
			showsTries := len(u.exchanges) > 0 || u.ShowsTries
			if u.Role == dialect.Model {
				showsTries = showsTries || logsSDKRetries
				shown.note(run.SDKRetries, showsTries)
			} else {
				// A tool with no requests, in a process whose requests are traced, is local.
				showsTries = showsTries || seesHTTP || u.holdsUnits || u.TryOf.Layer != ""
				shown.note(run.ToolRequests, showsTries)
				shown.note(run.ToolArguments, u.Tool.ArgumentsHash != "")
			}
			c.Blind = c.Blind || !showsTries
		}
		c.noteSignals(shown)
	}
	found := run.Visibility{Sampled: sampled, Blind: blindSpots(shown)}
	for scope := range scopes {
		found.Instrumentation = append(found.Instrumentation, strings.TrimSpace(scope[0]+" "+scope[1]))
	}
	slices.Sort(found.Instrumentation)
	for _, signal := range slices.Sorted(maps.Keys(shown)) {
		if shown[signal] {
			found.Seen = append(found.Seen, signal)
		} else {
			found.Missing = append(found.Missing, signal)
		}
	}
	return found
}

func (c *call) noteSignals(shown signals) {
	for _, try := range c.tries {
		attempt, x := try.attempt, try.exchange
		captured := x != nil && x.HeadersCaptured
		if c.Target.Kind == run.ModelTarget && try.failure == nil {
			shown.note(run.TokenUsage, attempt.Usage != nil)
			if attempt.Usage != nil && !try.unit.Turn.Embedding {
				shown.note(run.CacheCounts, try.unit.Turn.CacheCounted || x.served())
			}
		}
		if attempt.Status == http.StatusTooManyRequests {
			shown.note(run.RetryAfter, attempt.RetryAfter > 0 || captured)
		}
		if c.Target.Kind == run.ToolTarget && (c.Effect == run.Write || c.Effect == run.Undeclared && x != nil && x.Writes()) {
			shown.note(run.IdempotencyKeys, attempt.KeyHash != "" || captured)
		}
	}
}

func blindSpots(shown signals) (spots []run.BlindSpot) {
	if seen, noted := shown[run.SDKRetries]; noted && !seen {
		spots = append(spots, run.BlindSpot{
			Layer:   run.SDKLayer,
			Message: "Retries inside the model's SDK cannot be seen: its spans have no HTTP requests under them.",
			Remedy:  "Turn on HTTP client instrumentation within the agent's root span, or send model requests through the tap.",
		})
	}
	if seen, noted := shown[run.ToolRequests]; noted && !seen {
		spots = append(spots, run.BlindSpot{
			Layer:   run.HTTPLayer,
			Message: "Requests that tools resend cannot be seen: the run has no HTTP spans.",
			Remedy:  "Turn on HTTP client instrumentation, beneath any retrying transport, or send the tools' requests through the tap.",
		})
	}
	return spots
}
