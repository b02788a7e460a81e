package templates

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

// callTone is the colour of a call's success, which is no good news if the work was for nothing.
func callTone(call *run.Call) tone {
	switch {
	case call.Redone:
		return retry
	case call.Loop > 0:
		return loop
	}
	return good
}

var refusalCauses = map[run.RefusalCause]string{
	run.Unparsed: "did not parse", run.Invalid: "failed validation", run.Truncated: "hit the token limit",
	run.Discarded: "was thrown away",
}

func refusalWords(r *run.Refusal) string { return cmp.Or(refusalCauses[r.Cause], "was refused") }

func refusalNote(r *run.Refusal) string {
	return "An answer " + refusalWords(r) + ", and " + cmp.Or(string(r.Library), "the agent") + " asked again."
}

// refusalOf is why the first of a call's answers to be refused was, or nil.
func refusalOf(call *run.Call) *run.Refusal {
	if at := slices.IndexFunc(call.Attempts, func(a run.Attempt) bool { return a.Refused != nil }); at >= 0 {
		return call.Attempts[at].Refused
	}
	return nil
}

var passEnds = map[run.PassEnd]struct {
	tone  tone
	words string
}{
	run.PassFinished: {good, "finished"}, run.PassFailed: {bad, "failed"}, run.PassDied: {bad, "died"}, run.PassOpen: {plain, "no end seen"},
}

// passOrigin says who began a pass, and nothing for a job's first.
func passOrigin(p *run.Pass) string {
	switch {
	case p.Layer == "":
		return ""
	case p.Layer == run.QueueLayer:
		return "Delivered again by " + cmp.Or(string(p.Library), "the queue") + "."
	case p.Layer == run.UnknownLayer:
		return "Started again."
	case p.Code != nil:
		return "Started again by " + cmp.Or(string(p.Library), "the "+string(p.Layer)) + ", at " + p.Code.InWords() + "."
	}
	return "Started again by " + cmp.Or(string(p.Library), "the "+string(p.Layer)) + "."
}

// passFate says what became of a pass's work, and nothing where it stands.
func passFate(p *run.Pass) string {
	switch {
	case !p.Redone:
		return ""
	case p.WastedUSD.LessThan(p.CostUSD):
		return "Part of its work was done again."
	}
	return "All of its work was thrown away."
}

// sumFigures adds up the calls of a run that meet a condition.
func sumFigures(r *run.Run, counts func(*run.Call) bool) figures {
	sum := figures{Totals: &run.Totals{}}
	for i := range r.Calls {
		if call := &r.Calls[i]; counts(call) {
			sum.Add(callFigures(call).Totals)
			sum.Blind = sum.Blind || call.Blind
		}
	}
	return sum
}

func passFigures(r *run.Run, position int) figures {
	return sumFigures(r, func(call *run.Call) bool { return call.Pass == position })
}
