package audit

import (
	"cmp"

	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// account gives a model attempt its usage, once, from the telemetry or the tap.
func (t *trace) account(try *try) {
	attempt, turn := try.attempt, &try.unit.Turn
	if try.isFinal {
		attempt.ResponseID, attempt.ResponseModel, attempt.Usage = turn.ResponseID, turn.ResponseModel, turn.Usage
		if turn.Usage != nil && turn.Usage.CacheUnseen && t.countsCache(try.unit.leaf.source()) {
			usage := *turn.Usage
			usage.CacheUnseen, attempt.Usage = false, &usage
		}
		if turn.Usage != nil && try.brokeOff() {
			partial := *attempt.Usage
			partial.LowerBound, attempt.Usage = true, &partial
		}
	}
	switch {
	case try.exchange.served():
		t.accountTapped(try)
	case attempt.Usage != nil && attempt.Usage.LowerBound && try.failure != nil:
		attempt.Billing = run.StreamCut
	case attempt.Usage != nil, try.failure == nil:
	case try.exchange != nil && try.exchange.tap != nil && try.exchange.tap.HTTP.Status != 0:
		// The caller gave up, but the tap saw that the provider refused the request.
	case succeeded(try.failure.Status), try.failure.Cause == failure.StreamCut:
		attempt.Billing = run.StreamCut
	case try.failure.Cause == failure.Timeout, try.failure.Cause == failure.Cancelled:
		attempt.Billing = run.Abandoned
	}
	attempt.UsageMissing = attempt.Usage == nil && (try.failure == nil || attempt.Billing != "")
}

// countsCache reports whether a source states a cache count on any of its spans. It then had no hit on the others.
func (t *trace) countsCache(from source) bool {
	if t.counting == nil {
		t.counting = map[source]bool{}
		for _, n := range t.nodes {
			if n.Turn.CacheCounted {
				t.counting[n.source()] = true
			}
		}
	}
	return t.counting[from]
}

// brokeOff reports whether a try ended before its answer did, so that its usage counts only what had arrived.
func (t *try) brokeOff() bool {
	if t.failure == nil {
		return false
	}
	left := t.failure.Cause == failure.Cancelled || t.failure.Cause == failure.Timeout || t.failure.Cause == failure.Reset
	// Gateways have their own words for a client that left, such as "disconnected".
	began := t.failure.Status < 400 && t.unit.Turn.Usage != nil && t.unit.Turn.Usage.Output > 0
	return t.failure.Cause == failure.StreamCut || (left || began) && !t.unit.Turn.Finished
}

func (t *trace) accountTapped(try *try) {
	attempt, tap := try.attempt, try.exchange.tap
	attrs := tap.record.Attrs
	attempt.ResponseID = cmp.Or(attempt.ResponseID, tap.Turn.ResponseID)
	attempt.ResponseModel = cmp.Or(tap.Turn.ResponseModel, attempt.ResponseModel)
	logged := attempt.Usage != nil || try.unit.logsAllItsRequests()
	partial := attrs.Get(evidence.TapPartialUsage) == "true"
	// The provider's own answer is more exact than the telemetry, which often lacks the cache counts.
	if tap.Turn.Usage != nil && (attempt.Usage == nil || !partial) {
		usage := *tap.Turn.Usage
		usage.FromTap, usage.LowerBound = !logged, partial
		attempt.Usage = &usage
	}
	switch {
	case logged:
		attempt.Billing = run.Logged
	case try.brokeOff():
		attempt.Billing = run.Unlogged // a client cannot log an answer that it never received
	case tap.awaitsTelemetry():
		attempt.Billing = run.Pending
	case !t.hasModelSpan, attrs.Get(evidence.TapUnsampled) == "true":
		attempt.Billing = run.Unmatched
	default:
		attempt.Billing = run.Unlogged
	}
}

func (n *node) awaitsTelemetry() bool {
	return n.isTap() && n.record.Attrs.Get(evidence.TapState) == evidence.TapPending
}

// logsAllItsRequests reports whether a span's usage is the sum over several requests, as for
// embeddings sent in batches.
func (u *unit) logsAllItsRequests() bool {
	if u.Turn.Usage == nil {
		return false
	}
	var input int64
	for _, x := range u.exchanges {
		if x.served() && x.tap.Turn.Usage == nil {
			return false
		} else if x.served() {
			input += x.tap.Turn.Usage.Input
		}
	}
	return input == u.Turn.Usage.Input && u.final.served()
}
