// Package rule holds the checks that turn a run into findings, one file a rule. It is pure.
package rule

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Rule is one check, with the words that the manual and the pages show for it.
type Rule struct {
	ID       string
	Title    string
	Severity run.Severity
	// Explanation says when the rule fires and why that matters.
	Explanation string
	// Fix is the general remedy. A finding has its own where the library is known.
	Fix string
	// flags follows a fix that advises a budget: see withFlags.
	flags string

	// A rule has one of these: check reads one run, checkTarget a target's calls across runs.
	check       func(*run.Run) []run.Finding
	checkTarget func(calls []CallOf, breakerSeen []time.Time, report func(CallOf, run.Finding))
}

// CallOf is a call with its run, and its position in that from 1.
type CallOf struct {
	*run.Call
	Run    *run.Run
	Number int
}

// All lists the rules in the manual's order.
var All = []*Rule{
	nestedRetries, permanentRetried, retryAfterIgnored, noBackoff, noJitter, modelRetryLoop, badArgumentsRepeated,
	answerReasked, workRedone, noProgressLoop,
	unknownWrite, blindWriteRetry, duplicateWrite, missingBreaker,
	answeredWithoutTool, deniedThenRerouted, incompleteResultUsed,
	rawErrorToModel, secretInError, leftHalfDone, unloggedCall, BudgetExceeded,
}

// ByID returns the rule with the given id, or nil.
func ByID(id string) *Rule {
	if at := slices.IndexFunc(All, func(rule *Rule) bool { return rule.ID == id }); at >= 0 {
		return All[at]
	}
	return nil
}

// Check applies every rule that one run can break. It never returns nil.
func Check(audited *run.Run) []run.Finding {
	findings := []run.Finding{}
	for _, rule := range All {
		if rule.check != nil {
			for _, found := range rule.check(audited) {
				findings = append(findings, rule.withFlags(audited, withCode(audited, rule.Complete(found))))
			}
		}
	}
	return findings
}

// CheckTarget applies the rules that read one service's calls of one target, ordered by start.
// breakerSeen holds, in order, the times at which a breaker showed in front of the target.
func CheckTarget(calls []CallOf, breakerSeen []time.Time, report func(*run.Run, run.Finding)) {
	for _, rule := range All {
		if rule.checkTarget != nil {
			rule.checkTarget(calls, breakerSeen, func(call CallOf, found run.Finding) {
				found.Target, found.Call = call.Target, call.Number
				report(call.Run, rule.Complete(found))
			})
		}
	}
}

// Complete fills in what a finding takes from its rule. The grade defaults to observed.
func (r *Rule) Complete(found run.Finding) run.Finding {
	// Enough to find the place; the call's attempts list the rest.
	const mostSpans = 50
	found.Rule, found.Severity = r.ID, r.Severity
	if found.Grade == "" {
		found.Grade = run.GradeObserved
	}
	if found.Fix == "" {
		found.Fix = r.Fix
	}
	cited := []string{}
	for _, id := range found.SpanIDs {
		if len(cited) < mostSpans && !slices.Contains(cited, id) {
			cited = append(cited, id)
		}
	}
	found.SpanIDs = cited
	return found
}

// eachCall makes a check of a function that looks at one call, given by its index, and may find one thing.
func eachCall(check func(audited *run.Run, index int) *run.Finding) func(*run.Run) []run.Finding {
	return func(audited *run.Run) (findings []run.Finding) {
		for i := range audited.Calls {
			if found := check(audited, i); found != nil {
				found.Target, found.Call = audited.Calls[i].Target, i+1
				findings = append(findings, *found)
			}
		}
		return findings
	}
}
