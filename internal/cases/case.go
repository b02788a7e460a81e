// Package cases defines what is kept of a write that a person has to settle, what they can
// decide about it, and the words for both. It is pure.
package cases

import (
	"cmp"
	"fmt"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// Record is a case with all that it needs of its run, as it outlives the run.
// The JSON names are those of the API.
type Record struct {
	run.Case
	RunID   string      `json:"run_id"`
	RunName string      `json:"run_name"`
	Service string      `json:"service"`
	Task    string      `json:"task,omitempty"`
	User    string      `json:"user,omitempty"`
	Outcome run.Outcome `json:"run_outcome"`
	Drill   string      `json:"drill,omitempty"`
	Tags    scope.Tags  `json:"tags,omitzero"`
	// AgentHandoff is what the agent itself told a person when it stopped.
	AgentHandoff string `json:"agent_handoff,omitempty"`
	// Compensates is the tool whose write this one was to undo.
	Compensates string `json:"compensates,omitempty"`
	// Done, Failed and AlsoUnknown describe the run's other calls, one a line.
	Done        []string `json:"done,omitempty"`
	Failed      []string `json:"failed,omitempty"`
	AlsoUnknown []string `json:"also_unknown,omitempty"`
}

// Scope is that of the case's run.
func (r *Record) Scope() scope.Scope {
	return scope.Scope{Service: r.Service, User: r.User, Tags: r.Tags}
}

// mostLines keeps a handoff readable, and a run with thousands of cases from growing quadratically.
const mostLines = 12

// Of returns the records of a run's cases.
func Of(audited *run.Run) []Record {
	if len(audited.Cases) == 0 {
		return nil
	}
	done, failed := account(audited)
	records := make([]Record, len(audited.Cases))
	for i, found := range audited.Cases {
		records[i] = Record{
			Case: found, RunID: audited.ID, RunName: audited.Name, Service: audited.Service, Task: audited.Task,
			User: audited.User, Tags: audited.Tags, Outcome: audited.Outcome, Drill: audited.Drill, AgentHandoff: audited.Handoff,
			Compensates: audited.Calls[found.Call-1].Compensates,
			Done:        done, Failed: failed, AlsoUnknown: otherCases(audited.Cases, i),
		}
	}
	return records
}

// account lists the calls that opened no case: the tools that succeeded, writes first, and all that failed.
func account(audited *run.Run) (done, failed []string) {
	inDoubt := map[int]bool{}
	for _, found := range audited.Cases {
		inDoubt[found.Call] = true
	}
	var reads []string
	for i := range audited.Calls {
		call := &audited.Calls[i]
		line := callLine(call.Target.Name, call.Arguments)
		switch {
		case inDoubt[i+1]:
		case call.Failure != "":
			failed = append(failed, fmt.Sprintf("%s: %s, after %s", line,
				cmp.Or(call.Last().Cause, string(call.Failure)), format.Plural(len(call.Attempts), "attempt")))
		case call.Compensates != "":
			done = append(done, line+" (undoes "+call.Compensates+")")
		case call.Writes:
			done = append(done, line+" (a write)")
		case call.Target.Kind == run.ToolTarget:
			reads = append(reads, line)
		}
	}
	for _, skipped := range audited.Skipped {
		if skipped.Reason == run.BreakerOpen {
			failed = append(failed, callLine(skipped.Target.Name, skipped.Arguments)+": not sent, as its breaker was open")
		}
	}
	done = append(done, reads...)
	return shortened(done, len(done)), shortened(failed, len(failed))
}

func otherCases(all []run.Case, except int) (lines []string) {
	for i := range all[:min(len(all), mostLines+1)] {
		if i != except {
			lines = append(lines, callLine(all[i].Tool, all[i].Arguments)+": see case "+all[i].ID)
		}
	}
	return shortened(lines, len(all)-1)
}

// shortened cuts lines, which are the first of total, to mostLines.
func shortened(lines []string, total int) []string {
	if total <= mostLines {
		return lines
	}
	return append(lines[:mostLines:mostLines], "and "+format.Count(total-mostLines)+" more")
}

func callLine(target, arguments string) string {
	const longest = 160
	if arguments == "" {
		return target
	}
	if text := []rune(arguments); len(text) > longest {
		arguments = string(text[:longest]) + "…"
	}
	return target + " " + arguments
}
