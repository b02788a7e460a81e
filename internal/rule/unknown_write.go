package rule

import (
	"fmt"

	"github.com/retrylens/retrylens/internal/run"
)

var unknownWrite = &Rule{
	ID:       "unknown-write",
	Title:    "A write's outcome is unknown",
	Severity: run.Critical,
	Explanation: "A write ended in a timeout, reset, cancellation, 500, 502 or 504, and is not provably unsent, so it may " +
		"have happened. An undeclared tool counts if it sent POST, PUT, PATCH or DELETE. With no request in sight, a name " +
		"that says it writes is enough for an inferred finding. Each one opens a case.",
	Fix: "Resend with the same idempotency key only if the target documents deduplication. Otherwise look the " +
		"business reference up in the target. If neither is possible, stop and hand over to a person.",
	check: checkUnknownWrites,
}

var stepWords = map[run.Step]string{
	run.SameKey:    "It was sent again with the same idempotency key.",
	run.ReadBack:   "The agent looked it up afterwards.",
	run.Stopped:    "It was neither looked up nor sent again.",
	run.BlindRetry: "It was sent again without checking.",
}

func checkUnknownWrites(audited *run.Run) (findings []run.Finding) {
	for _, write := range audited.Cases {
		if write.Kind != run.UnknownWriteCase {
			continue
		}
		found := findingOfCase(audited, write)
		found.Message = fmt.Sprintf("%s got no clear answer (%s), so the write may have happened. %s", write.Tool, write.Cause, stepWords[write.Step])
		if len(write.RepeatedIn) > 0 {
			found.Message += " A later run of the task repeated it."
		}
		if write.ByName {
			found.Message += " The tool is undeclared, and counts as a write for its name."
		} else if write.Undeclared {
			found.Message += " The tool is undeclared, and counts as a write for the HTTP method it sent."
		}
		switch {
		case write.Deduplicated:
			found.Fix = "Nothing to do: the target deduplicates, so the write happened once."
		case write.Step == run.SameKey:
			found.Fix = "Check that the target deduplicates by key, and declare that in the tool table; such cases then close by themselves."
		}
		findings = append(findings, found)
	}
	return findings
}

func findingOfCase(audited *run.Run, write run.Case) run.Finding {
	found := run.Finding{Target: audited.Calls[write.Call-1].Target, Call: write.Call, SpanIDs: write.SpanIDs}
	if write.ByName {
		found.Grade = run.GradeInferred
	}
	return found
}

// RewordUnknownWrites brings a run's unknown-write findings in line with its amended cases.
func RewordUnknownWrites(audited *run.Run) {
	reworded := checkUnknownWrites(audited)
	for i, found := range audited.Findings {
		if found.Rule == unknownWrite.ID {
			audited.Findings[i], reworded = unknownWrite.Complete(reworded[0]), reworded[1:]
		}
	}
}
