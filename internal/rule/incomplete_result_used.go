package rule

import (
	"fmt"

	"github.com/retrylens/retrylens/internal/run"
)

var incompleteResultUsed = &Rule{
	ID:       "incomplete-result-used",
	Title:    "An incomplete result was used as a success",
	Severity: run.Warning,
	Explanation: "A tool's result showed itself partial with no cursor, stale, or empty after the tool's own request had " +
		"failed. The tool reported a success, was not called again, and the model went on with it.",
	Fix: "Make the tool fetch every page or return a cursor, and report a stale or empty-after-error result as a " +
		"failure. State total, cursor and read time in each result.",
	check: eachCall(checkIncompleteResult),
}

func checkIncompleteResult(audited *run.Run, index int) *run.Finding {
	call := &audited.Calls[index]
	last := call.Last()
	if last.Reply == nil || last.Reply.Flaw == "" || last.Reply.IsError || !answeredAfter(audited, index) {
		return nil
	}
	later := after(audited, index)
	for i := range later {
		if later[i].Target == call.Target && later[i].Start.After(last.Start) && later[i].Failure == "" {
			return nil // The agent went back for more.
		}
	}
	return &run.Finding{
		Message: fmt.Sprintf("The result of %s was used as a success, although %s.", call.Target.Name, last.Reply.Flaw),
		SpanIDs: last.SpanIDs,
	}
}
