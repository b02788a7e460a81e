package templates

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

func attemptTone(call *run.Call, i int) tone {
	switch failure := call.Attempts[i].Failure; {
	case call.Attempts[i].Refused != nil:
		return retry
	case failure == "":
		return callTone(call)
	case failure == run.UnknownWrite:
		return pending
	case i < call.Retries():
		return retry
	}
	return bad
}

// attemptClasses styles the shape that stands for an attempt.
func attemptClasses(call *run.Call, i int) templ.CSSClasses {
	a := &call.Attempts[i]
	return templ.Classes("try", string(attemptTone(call, i)), templ.KV("silent", a.Silent), templ.KV("untimed", a.Untimed))
}

func result(a *run.Attempt) string {
	if a.Refused != nil {
		return refusalWords(a.Refused)
	}
	if a.Failure == "" {
		return "ok"
	}
	return cmp.Or(a.Cause, words(a.Failure))
}

func took(a *run.Attempt) string {
	if a.Untimed {
		return "not timed"
	}
	return format.Duration(a.End.Sub(a.Start))
}

func waited(a *run.Attempt, i int) string {
	switch {
	case i == 0:
		return ""
	case a.Wait == nil:
		return "unknown"
	}
	return format.Duration(*a.Wait)
}

func attemptTip(call *run.Call, i int) string {
	a := &call.Attempts[i]
	tip := fmt.Sprintf("Attempt %d: %s, %s", i+1, result(a), took(a))
	if a.Wait != nil {
		tip += ", after a wait of " + waited(a, i)
	}
	return tip + choose(a.Silent, ", no span of its own", "")
}

// tryNumbers writes which try of each layer an attempt is, outermost first.
func tryNumbers(a *run.Attempt) string {
	numbers := make([]string, len(a.Path))
	for i, n := range a.Path {
		numbers[i] = strconv.Itoa(n)
	}
	return strings.Join(numbers, ".")
}

// attemptCost is an attempt's cost, or why it has none.
func attemptCost(a *run.Attempt) string {
	switch {
	case a.Price != nil:
		return run.Bound{MayBeMore: a.CostAtLeast(), MayBeLess: a.CostAtMost()}.Sign(format.Money(a.Price.USD))
	case a.Usage != nil:
		return "unpriced"
	case a.UsageMissing || a.Estimate != nil:
		return "unknown"
	}
	return "–"
}

// formula is the working behind attemptCost.
func formula(a *run.Attempt) string {
	switch {
	case a.Price != nil:
		terms := make([]string, len(a.Price.Terms))
		for i, t := range a.Price.Terms {
			if t.Fee {
				terms[i] = fmt.Sprintf("%s %s × $%s", format.Count(t.Tokens), t.Label, t.PerMillion.Shift(-6))
			} else {
				terms[i] = fmt.Sprintf("%s %s × $%s/M", format.Count(t.Tokens), t.Label, t.PerMillion)
			}
		}
		return strings.Join(terms, " + ")
	case a.Usage != nil:
		return fmt.Sprintf("%s input and %s output tokens, no price", format.Count(a.Usage.Input), format.Count(a.Usage.Output))
	case a.Estimate != nil && a.Estimate.HighUSD.IsPositive():
		return "no token counts; inferred " + moneyRange(a.Estimate.LowUSD, a.Estimate.HighUSD)
	case a.UsageMissing || a.Estimate != nil:
		return "no token counts; it may have been billed"
	}
	return ""
}

func callFigures(call *run.Call) figures {
	totals := &run.Totals{CostUSD: call.CostUSD, RetryCostUSD: call.RetryCostUSD, LoopCostUSD: call.LoopCostUSD, Retries: int64(call.Retries())}
	if call.Target.Kind == run.ModelTarget {
		totals.ModelCalls, totals.ModelAttempts = 1, int64(len(call.Attempts))
	} else {
		totals.ToolCalls, totals.ToolAttempts = 1, int64(len(call.Attempts))
	}
	for i := range call.Attempts {
		totals.CountCostGaps(&call.Attempts[i])
	}
	totals.UncostedRetryAttempts, totals.UncostedLoopAttempts = call.Uncosted()
	return figures{Totals: totals, Blind: call.Blind}
}

// callNotes says in sentences what the picture of a call cannot.
func callNotes(r *run.Run, call *run.Call) []string {
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, note)
		}
	}
	if call.Within > 0 && call.Within <= len(r.Calls) {
		add(true, "Made within the tool "+r.Calls[call.Within-1].Target.Name+".")
	}
	add(call.Last().Target != call.Target, "Fell back to "+call.Last().Target.Name+".")
	add(call.AskedAgain, "This turn only asked again for a failed or malformed tool call, so all of its cost is retry cost.")
	if refused := refusalOf(call); refused != nil {
		add(true, refusalNote(refused))
	}
	add(call.Redone, "The job was started over, so this work was thrown away"+choose(call.CostUSD.IsPositive(), " and all of its cost is retry cost.", "."))
	add(call.Loop > 0 && priced(call), "This turn only asked for a call that had been made, with the same result, so its cost is loop cost.")
	add(call.Loop > 0 && !priced(call), "This call repeats an earlier one, and got the same result.")
	add(call.Repeated, "The same prompt was sent again with no refusal in sight. That may be a re-ask or a vote, so it is not counted as waste.")
	add(call.Correction, "This call corrects the arguments of an earlier one.")
	add(call.Compensates != "", "This call undoes the write of "+call.Compensates+".")
	add(call.Optional, "The run can do without this tool.")
	add(call.ByOrder && call.Retries() > 0, "No arguments were recorded, so tries were joined by target and order.")
	add(call.Blind, "The telemetry cannot show all retries of this call: there may have been more attempts.")
	add(call.SuspectedRetries > 0, "Its duration suggests "+format.Plural(call.SuspectedRetries, "hidden retry")+" (inferred, and in no count).")
	return notes
}

var billingLabels = map[run.Billing]string{
	run.Pending: "awaiting telemetry", run.Unlogged: "billed, not reported", run.Unmatched: "seen by the tap alone",
	run.Abandoned: "abandoned, may be billed", run.StreamCut: "broke off, may be billed",
}

var billingMeanings = map[run.Billing]string{
	run.Pending:   "The tap saw this request. Telemetry about it may still arrive.",
	run.Logged:    "The tap saw this request, and the application reported its usage.",
	run.Unlogged:  "The provider served this request, and the application did not report its usage.",
	run.Unmatched: "The tap saw this request, and no telemetry matches it.",
	run.Abandoned: "The client gave up after sending. The provider may have finished the request and billed it.",
	run.StreamCut: "The answer broke off after it began, and came with no token counts.",
}
