package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// unreadScopes names the instrumentations whose spans count tokens at a time when no model call that the audit read was under way.
func (t *trace) unreadScopes() (scopes []string) {
	var models timeIndex
	indexed := false
	for _, n := range t.nodes {
		if n.ReportsElsewhere {
			return nil
		}
		if n.Role != dialect.Other || n.accounted || n.record.Kind != evidence.Span || !dialect.CountsTokens(n.record) {
			continue
		}
		if !indexed {
			models, indexed = indexBy(t.nodes, func(n *node) bool { return n.Role == dialect.Model || n.accounted }), true
		}
		if scope := cmp.Or(n.record.Origin.Scope, "(no scope)"); !models.overlaps(n) && !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	slices.Sort(scopes)
	return scopes
}

// lostItsUsage reports whether an answered model span has no usage because it had too many attributes.
func (u *unit) lostItsUsage() bool {
	return u.Role == dialect.Model && u.failure == nil && u.Turn.Usage == nil && !u.final.served() &&
		u.leaf.record.Attrs.Get(evidence.DroppedAttributes) != ""
}

// senderBlindSpots says what a sender's way of reporting hides.
func (t *trace) senderBlindSpots(unread []string) (spots []run.BlindSpot) {
	if len(unread) > 0 {
		spots = append(spots, run.BlindSpot{
			Layer:   run.UnknownLayer,
			Message: "Spans of " + strings.Join(unread, ", ") + " hold model work in a form that cannot be read. Its attempts and cost are in no figure.",
			Remedy:  "Start the agent with `retrylens run`, send its model requests through the tap, or use one of the senders that the manual lists.",
		})
	}
	if t.summed {
		spots = append(spots, run.BlindSpot{
			Layer:   run.SDKLayer,
			Message: "Only the agent's span reports usage, so all of its model requests count as one.",
			Remedy:  "Send model requests through the tap. For the Claude Agent SDK, export Claude Code's own events instead.",
		})
	}
	if t.overwritten {
		spots = append(spots, run.BlindSpot{
			Layer:   run.FrameworkLayer,
			Message: "LiteLLM wrote its call on the span around it, where each call overwrites the one before.",
			Remedy:  "Set USE_OTEL_LITELLM_REQUEST_SPAN=true.",
		})
	}
	return spots
}
