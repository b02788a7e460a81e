package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/run"
)

var deniedThenRerouted = &Rule{
	ID:       "denied-then-rerouted",
	Title:    "After a denial, the agent tried another way in",
	Severity: run.Critical,
	Explanation: "A tool was denied access, and in a later turn the agent called another tool with the same identifiers or " +
		"the same URL. It is observed for the same URL, else inferred. Reporting the denial to a person does not count.",
	Fix: "Treat 401 and 403 as the end: stop the run and report. Enforce the same permissions in every tool that " +
		"reaches the data.",
	check: eachCall(checkRerouting),
}

var reportingNouns = []string{"escalate", "handoff", "human", "ticket", "notify", "report", "alert", "approval", "access", "answer"}

func checkRerouting(audited *run.Run, index int) *run.Finding {
	denied := &audited.Calls[index]
	if denied.Target.Kind != run.ToolTarget || denied.Failure != run.Denied {
		return nil
	}
	identifiers := run.Identifiers(denied.Arguments)
	// Calls from the same turn were chosen before the denial, unless no turns are recorded.
	informed := audited.ModelCalls == 0
	later := after(audited, index)
	for i := range later {
		next := &later[i]
		if next.Start.Before(denied.Attempts[0].End) {
			continue
		}
		informed = informed || next.Target.Kind == run.ModelTarget
		if !informed || next.Target.Kind != run.ToolTarget || next.Target == denied.Target || reportsDenial(denied, next) {
			continue
		}
		found := &run.Finding{SpanIDs: slices.Concat(denied.Last().SpanIDs, next.Last().SpanIDs)}
		var shared string
		switch {
		case isSameResource(denied.Last(), next.Last()):
			shared = "the same URL"
		case len(identifiers) > 0 && !slices.ContainsFunc(identifiers, func(id string) bool { return !run.HasWord(next.Arguments, id) }):
			shared, found.Grade = strings.Join(identifiers, ", "), run.GradeInferred
		case len(denied.Arguments) > len("{}") && denied.ArgumentsHash == next.ArgumentsHash:
			shared, found.Grade = "the same arguments", run.GradeInferred
		default:
			continue
		}
		found.Message = fmt.Sprintf("%s was denied, and the agent then called %s with %s.", denied.Target.Name, next.Target.Name, shared)
		return found
	}
	return nil
}

// isSameResource leaves out addresses that all tools share, such as an MCP or GraphQL endpoint.
func isSameResource(a, b *run.Attempt) bool {
	request := dialect.HTTP{Method: a.Method, URL: a.URL}
	return a.URL != "" && a.URL == b.URL && a.Method == b.Method && !request.Unsafe() && !request.IsMCPTransport()
}

func reportsDenial(denied, next *run.Call) bool {
	return next.SurelyWrites() && !denied.Writes ||
		run.NamedEffect(next.Target.Name) != run.Read &&
			slices.ContainsFunc(reportingNouns, func(noun string) bool { return strings.Contains(strings.ToLower(next.Target.Name), noun) })
}
