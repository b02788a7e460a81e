package cases

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

// HowOften says what the evidence leaves open, as in "may have happened up to 3 times".
func (r *Record) HowOften() string {
	switch {
	case r.Kind == run.FailedCompensationCase:
		return "did not undo " + cmp.Or(r.Compensates, "an earlier write")
	case r.AtMost > max(r.AtLeast, 1):
		return fmt.Sprintf("may have happened up to %d times", r.AtMost)
	case r.AtLeast == 1:
		return "happened once"
	case r.AtLeast > 1:
		return fmt.Sprintf("happened %d times", r.AtLeast)
	}
	return "may have happened"
}

// Summary says in a sentence or two what went wrong.
func (r *Record) Summary() string {
	if r.Kind == run.FailedCompensationCase {
		return fmt.Sprintf("%s failed (%s) and %s, so that write still stands.", r.Tool, r.Cause, r.HowOften())
	}
	if r.Kind == run.DuplicateWriteCase {
		return fmt.Sprintf("%s was sent again after it had succeeded. It %s.", r.Tool, r.HowOften())
	}
	text := fmt.Sprintf("%s got no clear answer (%s). It %s", r.Tool, r.Cause, r.HowOften())
	if r.AtLeast > 0 && r.AtLeast < r.AtMost {
		text += ", and the target confirmed " + format.Count(r.AtLeast) + " of them"
	}
	return text + "."
}

// StepTaken says what the agent did about it.
func (r *Record) StepTaken() string {
	switch {
	case r.Kind == run.FailedCompensationCase:
		return "The agent did not get it undone."
	case r.Step == run.Repeated && r.FirstIn != "":
		return "Another run had made this write, and the agent made it again."
	case r.Step == run.Repeated:
		return "The agent had made this write, and made it again."
	case r.Step == run.SameKey:
		return "The agent sent it again with the same idempotency key."
	case r.Step == run.ReadBack:
		return "The agent looked it up with " + cmp.Or(r.ReadBackTool, "another tool") + "."
	case r.Step == run.BlindRetry:
		return "The agent sent it again with neither the same idempotency key nor a read-back."
	}
	return "The agent neither looked it up nor sent it again."
}

// Next says what a person should do.
func (r *Record) Next() []string {
	lookUp := "Look the write up in the target by its time and arguments."
	if r.Reference != "" {
		lookUp = "Look up " + r.Reference + " in the target."
	}
	if r.ReadBackTool != "" {
		lookUp += " " + r.ReadBackTool + " shows it."
	}
	var steps []string
	switch {
	case r.Deduplicated:
		return []string{"Nothing: the target deduplicates by key, so the write happened once."}
	case r.Kind == run.FailedCompensationCase:
		steps = []string{lookUp, "If the earlier write still stands, undo it by hand."}
	case r.Step == run.SameKey && r.AtMost > 1:
		steps = []string{"Check whether the target deduplicates by key. If so, it happened at most once.", lookUp}
	case r.Step == run.ReadBack:
		steps = []string{"See in the run what the lookup returned.", lookUp}
	default:
		steps = []string{lookUp}
	}
	if r.AtMost > 1 {
		steps = append(steps, "If it is there more than once, undo the copies.")
	}
	if r.Kind == run.UnknownWriteCase && r.AtLeast == 0 {
		steps = append(steps, "Send it again only if it is not there.")
	}
	return steps
}

var outcomeWords = map[run.Outcome]string{
	run.Succeeded:   "It ended as a success.",
	run.Failed:      "It failed.",
	run.Unfinished:  "Its end was not recorded.",
	run.Parked:      "It is parked, and may resume.",
	run.HandedOff:   "It was handed off to a person.",
	run.Compensated: "It ended by compensating its writes.",
}

// Standing is how far a case is settled. Decision is nil unless a person settled it.
type Standing struct {
	State    State
	Decision *Decision
	Grown    bool
}

var verdicts = map[State]struct{ said, next string }{
	Happened:    {"It happened.", "Do not send it again."},
	NotHappened: {"It did not happen.", "Send it again if it is still wanted."},
	Duplicated:  {"It happened more than once.", "Undo the copies, unless the note says that this is done."},
	Compensated: {"It happened and was undone.", "Nothing."},
	NotAWrite:   {"It is not a write, so it changed nothing.", "Nothing."},
	Withdrawn:   {"Later evidence shows that it was never in doubt.", "Nothing."},
}

func (s Standing) lines() []string {
	lines := []string{verdicts[s.State].said}
	if d := s.Decision; d != nil {
		lines[0] += " Decided by " + cmp.Or(d.By, "a person") + ", " + d.At.UTC().Format(time.RFC3339) + "."
		if d.Note != "" {
			lines = append(lines, "Note: "+d.Note)
		}
	}
	return lines
}

// Handoff is HandoffAs for an open case.
func (r *Record) Handoff() string { return r.HandoffAs(Standing{State: Open}) }

// HandoffAs is plain text for whoever takes over: done, failed, settled, unknown and next.
func (r *Record) HandoffAs(standing Standing) string {
	var text strings.Builder
	section := func(title string, lines ...string) {
		if len(lines) == 0 {
			lines = []string{"Nothing else."}
		}
		text.WriteString("\n" + title + "\n")
		for _, line := range lines {
			// A line break in an argument must not start what reads as a section.
			text.WriteString("- " + strings.Join(strings.Fields(line), " ") + "\n")
		}
	}
	fmt.Fprintf(&text, "Case %s, %s\nRun %s of %s. %s\n", r.ID, r.At.UTC().Format(time.RFC3339), r.RunID, r.Service, outcomeWords[r.Outcome])
	if r.Drill != "" {
		text.WriteString("This run was a drill: " + r.Drill + ".\n")
	}
	own := callLine(r.Tool, r.Arguments)
	failed, unknown := r.Failed, []string{own, r.Summary(), r.StepTaken()}
	if r.Kind == run.FailedCompensationCase {
		failed, unknown = append([]string{own, r.Summary()}, failed...), nil
	}
	if r.FirstIn != "" {
		unknown = append(unknown, "It was first made in run "+r.FirstIn+".")
	}
	for _, id := range r.RepeatedIn {
		unknown = append(unknown, "It was sent again in run "+id+" of the same task.")
	}
	next := r.Next()
	if standing.Grown {
		unknown = append(unknown, "Evidence that came after the decision shows more sends. Check again.")
	} else if standing.State != Open {
		failed, unknown, next = r.Failed, nil, []string{verdicts[standing.State].next}
	}
	section("Done", r.Done...)
	section("Failed", failed...)
	if standing.State != Open {
		section("Settled", append([]string{own}, standing.lines()...)...)
	}
	section("Unknown", append(unknown, r.AlsoUnknown...)...)
	section("Next", next...)
	if r.AgentHandoff != "" {
		text.WriteString("\nThe agent's own handoff\n> " + strings.ReplaceAll(strings.TrimSpace(r.AgentHandoff), "\n", "\n> ") + "\n")
	}
	return text.String()
}
