package rule

import (
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

var leftHalfDone = &Rule{
	ID:       "left-half-done",
	Title:    "The run failed after a write",
	Severity: run.Critical,
	Explanation: "A write succeeded, the run then failed, and nothing undid the write, told a person or finished the job in " +
		"a later run. For an undeclared tool it is inferred, and needs a request that answered 201 or a name that says it writes.",
	Fix: "When progress is impossible, undo committed writes in reverse order, or hand over with a list of what is done. " +
		"Name the compensating tool in the tool table.",
	check: checkLeftHalfDone,
}

func checkLeftHalfDone(audited *run.Run) (findings []run.Finding) {
	if audited.Outcome != run.Failed || audited.Handoff != "" {
		return nil
	}
	var tools []string
	standing := map[string][]int{}
	for i := range audited.Calls {
		call := &audited.Calls[i]
		switch undone := standing[call.Compensates]; {
		case call.Failure != "":
		case len(undone) > 0:
			standing[call.Compensates] = undone[:len(undone)-1]
		case call.Compensates == "" && call.SurelyWrites():
			if _, seen := standing[call.Target.Name]; !seen {
				tools = append(tools, call.Target.Name)
			}
			standing[call.Target.Name] = append(standing[call.Target.Name], i)
		}
	}
	for _, tool := range tools {
		if len(standing[tool]) == 0 {
			continue
		}
		first := &audited.Calls[standing[tool][0]]
		found := run.Finding{Target: first.Target, Call: standing[tool][0] + 1, Grade: writeGrade(first)}
		found.Message = fmt.Sprintf("%s succeeded %s, then the run failed with no compensation and no handoff.", tool, times(len(standing[tool])))
		for _, i := range standing[tool] {
			found.SpanIDs = append(found.SpanIDs, audited.Calls[i].Last().SpanIDs...)
		}
		findings = append(findings, found)
	}
	return findings
}

// DropLeftHalfDone takes the finding from a run whose job a later run has taken over.
func DropLeftHalfDone(audited *run.Run) {
	audited.Findings = slices.DeleteFunc(audited.Findings, func(found run.Finding) bool { return found.Rule == leftHalfDone.ID })
}
