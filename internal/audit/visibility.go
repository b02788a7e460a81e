package audit

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// signals holds, for each signal that the run gave occasion for, whether it always showed.
type signals map[run.Signal]bool

func (s signals) note(signal run.Signal, shown bool) {
	if before, noted := s[signal]; !noted || before && !shown {
		s[signal] = shown
	}
}

// A sight is what a run's evidence shows that its process reports.
type sight struct {
	someHTTP, allHTTP bool
	// logsSDK and logsUrllib3 are set when these libraries' retry lines are exported.
	logsSDK, logsUrllib3 bool
}

func (s *sight) add(n *node) {
	s.someHTTP = s.someHTTP || n.Role == dialect.Request && !n.isTap()
	s.allHTTP = s.allHTTP || n.HTTP.Complete
	s.logsSDK = s.logsSDK || slices.ContainsFunc(n.lines, func(l *retryLine) bool { return l.Layer == run.SDKLayer })
	s.logsUrllib3 = s.logsUrllib3 || n.record.Kind == evidence.Log && dialect.IsUrllib3Debug(n.record.Message)
}

// instant is too short for a request and its resend.
const instant = int64(2 * time.Millisecond)

func (s *sight) showsTries(u *unit) bool {
	hides := func(x *exchange) bool { return x.HidesRetries && x.tap == nil && !s.allHTTP && !s.logsUrllib3 }
	switch {
	case len(u.exchanges) > 0:
		return !slices.ContainsFunc(u.exchanges, hides)
	case u.ShowsTries:
		return true
	case u.Role == dialect.Model:
		return s.logsSDK
	}
	// One traced client says nothing of another, so it does not make a tool with no requests local.
	return s.allHTTP || u.holdsUnits || u.TryOf.Layer != "" || s.someHTTP && u.end-u.Start < instant
}

// lacksToolSpans reports whether the model of a run with no tool call asked for one. A last turn
// does not count, as frameworks take structured answers that way, unless it is all of its run.
func (t *trace) lacksToolSpans(root *node) bool {
	if root == nil || t.isHooked || len(t.calls) == 0 || len(t.skipped) > 0 {
		return false
	}
	turns := t.calls
	if root.Role != dialect.Model {
		turns = turns[:len(turns)-1]
	}
	return slices.ContainsFunc(turns, func(c *call) bool { return c.last().Turn.WantsTools })
}

var noToolSpans = run.BlindSpot{
	Layer:   run.AppLayer,
	Message: "The model asked for a tool, and the run has no tool span: what became of the call cannot be seen.",
	Remedy:  "Make a span for each tool call, within a root span for the run.",
}

// visibility says what the evidence hides, and marks the calls that are blind.
func (t *trace) visibility(root *node, sampled bool) run.Visibility {
	scopes := map[[2]string]bool{}
	var view sight
	var last [2]string
	for _, n := range t.nodes {
		scope := [2]string{n.record.Origin.Scope, n.record.Origin.ScopeVersion}
		if scope != last && scope[0] != "" && (n.Role != dialect.Other || n.record.Kind == evidence.Log) {
			scopes[scope], last = true, scope
		}
		view.add(n)
	}
	gatewayHides := false
	shown := signals{run.RootSpan: root != nil && root.Role == dialect.Other, run.EveryTrace: !sampled}
	for _, c := range t.calls {
		for _, u := range c.units {
			showsTries := view.showsTries(u)
			if u.Role == dialect.Model {
				shown.note(run.SDKRetries, showsTries)
			} else {
				shown.note(run.ToolRequests, showsTries)
				shown.note(run.ToolArguments, u.Tool.ArgumentsHash != "")
			}
			if !showsTries {
				c.Blind = true
				c.SuspectedRetries += u.suspectedRetries()
			}
			if u.hiddenByGateway() {
				c.Blind, gatewayHides = true, true
			}
		}
		c.noteSignals(shown)
	}
	found := run.Visibility{Sampled: sampled, Blind: append(t.hookBlindSpots(), blindSpots(shown)...)}
	if gatewayHides {
		found.Blind = append(found.Blind, gatewaySpot)
	}
	found.UsageDropped = slices.ContainsFunc(t.units, (*unit).lostItsUsage)
	found.Unread = t.unreadScopes()
	found.Blind = append(found.Blind, t.senderBlindSpots(found.Unread)...)
	if _, ranTools := shown[run.ToolRequests]; !ranTools && t.lacksToolSpans(root) {
		shown[run.ToolRequests], shown[run.ToolArguments] = false, false
		found.Blind = append(found.Blind, noToolSpans)
	}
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
				shown.note(run.CacheCounts, !attempt.Usage.CacheUnseen)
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
			Message: "Retries inside the model's SDK cannot be seen: no HTTP span shows each of its requests.",
			Remedy:  "Turn on HTTP client instrumentation within the agent's root span, or send model requests through the tap.",
		})
	}
	if seen, noted := shown[run.ToolRequests]; noted && !seen {
		spots = append(spots, run.BlindSpot{
			Layer:   run.HTTPLayer,
			Message: "Requests that tools resend cannot be seen: their HTTP client has no spans, or retries beneath them.",
			Remedy:  "Trace every HTTP client beneath its retries, as the setup page shows, or send the tools' requests through the tap.",
		})
	}
	return spots
}
