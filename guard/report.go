package guard

import (
	"cmp"
	"fmt"
	"strings"
)

// Outcome says how a run ended.
type Outcome string

// The outcomes.
const (
	// Completed runs got through, though perhaps without an optional tool or with a refusal.
	Completed Outcome = "completed"
	// Parked runs wait for Resume.
	Parked Outcome = "parked"
	// Compensated runs could not go on, and undid all of their writes.
	Compensated Outcome = "compensated"
	// HandedOff runs need a person.
	HandedOff Outcome = "handed_off"
)

// Report is the end of a run, and the handoff of one that needs a person.
type Report struct {
	Outcome Outcome `json:"outcome"`
	// Reason states plainly why a run did not complete.
	Reason string `json:"reason,omitempty"`
	// Done are the writes that stand, and Undone those that were compensated.
	Done   []Step `json:"done,omitempty"`
	Undone []Step `json:"undone,omitempty"`
	// Failed are the calls that never succeeded, those of optional tools included.
	Failed []Step `json:"failed,omitempty"`
	// Unknown are the writes that may have happened.
	Unknown []Step `json:"unknown,omitempty"`
	// Next says what a person should do.
	Next []string `json:"next,omitempty"`
}

// String writes the report for a person.
func (r Report) String() string {
	var text strings.Builder
	if r.Outcome == Completed {
		text.WriteString("The run completed.\n")
	} else {
		fmt.Fprintf(&text, "The run was %s: %s.\n", strings.ReplaceAll(string(r.Outcome), "_", " "), r.Reason)
	}
	list := func(title string, steps []Step) {
		for _, step := range steps {
			fmt.Fprintf(&text, "%s: %s\n", title, strings.TrimSuffix(step.name()+": "+step.Reason, ": "))
		}
	}
	list("Done", r.Done)
	list("Undone", r.Undone)
	list("Failed", r.Failed)
	list("Unknown", r.Unknown)
	for _, next := range r.Next {
		fmt.Fprintf(&text, "Next: %s\n", next)
	}
	return strings.TrimSpace(text.String())
}

func (s Step) name() string {
	return strings.TrimSpace(s.Tool + " " + cmp.Or(s.Reference, s.Arguments))
}

func (r Report) nextSteps(cause Class) []string {
	var next []string
	for _, step := range r.Unknown {
		next = append(next, fmt.Sprintf("Look up %s in its target, and repeat it only if it is not there.", step.name()))
	}
	if cause == Denied {
		next = append(next, "Decide whether the agent should have this access.")
	}
	switch {
	case r.Outcome == Parked:
		return append(next, "Resume the run when the tool is back.")
	case r.Outcome == Compensated:
		return append(next, "Tell the user that the job cannot be done, and that nothing was left changed.")
	case len(r.Done) > 0:
		return append(next, "Finish the job by hand, or undo what is done.")
	}
	return append(next, "Finish the job by hand, or tell the user that it was not done.")
}
