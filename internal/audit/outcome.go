package audit

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

// settleOutcome decides whether a unit failed, and which of its exchanges decided that.
func (u *unit) settleOutcome() {
	u.final = nil
	anyAnswered := false
	for _, x := range u.exchanges {
		if !x.lostRace && !x.neverArrived {
			u.final = x
			anyAnswered = anyAnswered || !x.failed()
		}
	}
	if u.Role == dialect.Model {
		u.settleModel()
	} else {
		u.settleTool(anyAnswered)
	}
}

func (u *unit) settleModel() {
	last := u.final
	lastFailed := last != nil && last.failed()
	switch {
	case u.Error.Failed:
	case !lastFailed:
		return
	case u.Turn.Usage != nil || u.Turn.ResponseID != "":
		// The answer came. Unless the caller just left this stream early, it came by a request
		// that is not in the evidence.
		if !succeeded(last.Status) && !last.served() {
			u.final = nil
		}
		return
	}
	verdict := u.classify(last, u.Error)
	// Anthropic states the input, and every provider the id, as the answer begins.
	began := succeeded(verdict.Status) || verdict.Status == 0 && u.Turn.ResponseID != ""
	if began && (u.Turn.Usage == nil || u.Turn.Usage.Output == 0) && verdict.Cause == "" {
		verdict.Cause = failure.StreamCut
		if verdict.Class == run.Unclassified {
			verdict.Class = run.Transient
		}
	}
	u.failure = &verdict
}

func (u *unit) settleTool(anyAnswered bool) {
	result := u.Tool.Result
	if result != "" {
		u.reply = &run.Reply{Text: result, Flaw: cmp.Or(u.Tool.Declared.Flaw, dialect.ResultFlaw(result))}
	} else if u.Tool.Declared.Flaw != "" {
		u.reply = &run.Reply{Flaw: u.Tool.Declared.Flaw}
	}
	if !u.Error.Failed && dialect.ResultIsError(result) {
		u.Error = dialect.Error{Failed: true, Message: result}
	}
	if u.reply != nil {
		u.reply.IsError = u.Error.Failed
	}
	last := u.final
	// A 404 that the tool handled is an answer: there is no such thing.
	lastFailed := last != nil && last.failed() && (u.Error.Failed || last.Status != http.StatusNotFound)
	if !u.Error.Failed {
		switch {
		case !lastFailed:
			return
		case result != "" && dialect.ResultIsEmpty(result):
			u.reply.Flaw = "it is empty, and came after the tool's request failed (" + u.classify(last, u.Error).Cause + ")"
		case u.leaf.standIn, result == "" && !anyAnswered && !last.adopted:
		default:
			return // The tool got by without that request.
		}
	}
	if !lastFailed {
		last = nil
	}
	verdict := u.classify(last, u.Error)
	u.failure = &verdict
}

// classify sorts a failure by an exchange and by the error that the unit reported for it.
// Either may be absent.
func (u *unit) classify(x *exchange, reported dialect.Error) failure.Failure {
	status, text := u.HTTP.Status, failure.WithoutStack(errorText(reported))
	if x != nil {
		status, text = x.Status, strings.TrimSpace(failure.WithoutStack(x.errorText())+" "+text)
	}
	verdict := failure.Classify(u.Target.Kind, status, text)
	if x != nil && x.failed() && verdict.Cause == "" {
		switch {
		case x.unanswered && status == 0:
			verdict.Class, verdict.Cause = run.Transient, failure.Timeout
		case succeeded(status):
			verdict.Class, verdict.Cause = run.Transient, failure.StreamCut
		default:
			// The request broke in a way that names no cause, so it is not provably unsent.
			verdict.Class, verdict.Cause = run.Transient, failure.Reset
		}
	}
	lower := strings.ToLower(text)
	if slices.ContainsFunc(u.tool.Rejections, func(words string) bool {
		return words != "" && strings.Contains(lower, strings.ToLower(words))
	}) {
		return failure.Failure{Class: run.Rejected, Status: verdict.Status}
	}
	// A 409 under an idempotency key says that the first request is still being worked on.
	if x != nil && x.Status == http.StatusConflict && x.KeyHash != "" {
		verdict.Class = run.Transient
	}
	verdict.Class = cmp.Or(reported.Class, verdict.Class)
	return verdict
}

// classifyEarlier sorts the failure of an exchange that was resent. The unit's own error
// explains it too when both ended the same way, since HTTP spans hold no response body.
func (u *unit) classifyEarlier(x *exchange) failure.Failure {
	if !x.failed() {
		return failure.Failure{Class: run.Unclassified, Status: x.Status}
	}
	if u.failure != nil && x.Status >= http.StatusBadRequest && u.failure.Status == x.Status && u.Error.Class != run.Outage {
		return *u.failure
	}
	return u.classify(x, dialect.Error{})
}
