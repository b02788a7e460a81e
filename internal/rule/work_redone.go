package rule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

var workRedone = &Rule{
	ID:       "work-redone",
	Title:    "A job was started over",
	Severity: run.Warning,
	Explanation: "A pass at a job failed or died, or its queue delivered it again, and the job began anew from the same " +
		"prompt: in the run, or in a later run of its task. What the pass had paid for is retry cost, in the run that spent " +
		"it. A resume from a checkpoint wastes only the answers that it asks for again.",
	Fix: "Retry the step that failed, not the whole agent. Save the conversation after each turn, and resume from it " +
		"when the job runs again.",
	check: func(audited *run.Run) []run.Finding { return redoneWork(audited, nil) },
}

// resumeSettings says how to keep a library from running a whole agent again.
var resumeSettings = map[run.Library]string{
	run.Celery: "Celery runs the whole task again. Save the conversation after each turn under self.request.id, which retries and " +
		"redeliveries keep, and resume from it; or make the steps after the agent a task of their own.",
	run.BullMQ: "BullMQ runs the whole processor again. Save the conversation after each turn with job.updateData() and resume " +
		"from job.data; or make the steps after the agent a job of their own.",
	run.Temporal: "Temporal runs the whole activity again. Make each model and tool call an activity of its own, or save the " +
		"conversation with a heartbeat and resume from the heartbeat's details.",
	run.SQS: "SQS delivers a message again unless it is deleted within its visibility timeout. Extend that with " +
		"ChangeMessageVisibility while the agent works, and save the conversation under the MessageId to resume from it.",
	run.LangGraph: "A node's retry runs the whole node again. Give each model call a node or @task of its own, and the graph a checkpointer.",
}

// redoneWork makes a finding of each job's passes that were started over. by says who did that to a pass
// whose next is in another run, by that run's id.
func redoneWork(audited *run.Run, by map[string]run.Layer) (findings []run.Finding) {
	if len(audited.Passes) == 0 {
		return nil
	}
	type job struct {
		run.Finding
		first  *run.Pass
		by     run.Layer
		passes int
	}
	var jobs []*job
	open, jobOf := map[string]*job{}, make([]*job, len(audited.Passes)+1)
	for i := range audited.Passes {
		pass := &audited.Passes[i]
		j := open[pass.Job]
		if j != nil && j.by.Name == "" && j.OtherRuns == nil {
			j.by = run.Layer{Name: pass.Layer, Library: pass.Library, Code: pass.Code}
		}
		if !pass.Redone {
			delete(open, pass.Job)
			continue
		}
		if j == nil {
			j = &job{first: pass}
			open[pass.Job], jobs = j, append(jobs, j)
		}
		if j.passes++; pass.NextRun != "" {
			j.by, j.OtherRuns = by[pass.NextRun], append(j.OtherRuns, pass.NextRun)
		}
		j.WastedUSD, j.WastedTime, jobOf[i+1] = j.WastedUSD.Add(pass.WastedUSD), j.WastedTime+pass.End.Sub(pass.Start), j
	}
	answers := map[*job]int{}
	for i := range audited.Calls {
		call := &audited.Calls[i]
		j := jobOf[call.Pass]
		if j == nil || !call.Redone {
			continue
		}
		j.WastedAttempts, j.SpanIDs = j.WastedAttempts+len(call.Attempts), append(j.SpanIDs, call.Last().SpanIDs...)
		if call.Target.Kind == run.ModelTarget && call.Failure == "" {
			answers[j]++
			j.Target, j.Call = cmp.Or(j.Target, call.Target), cmp.Or(j.Call, i+1)
		}
	}
	for _, j := range jobs {
		if answers[j] == 0 {
			continue
		}
		starter := cmp.Or(who(j.by), "a later run")
		j.Message = fmt.Sprintf("A pass %s, and %s started the work over %s. That threw away %s.",
			endingOf(j.first), starter, times(j.passes), counted(answers[j], "paid answer"))
		j.Fix = resumeSettings[j.by.Library]
		findings = append(findings, j.Finding)
	}
	return findings
}

func endingOf(pass *run.Pass) string {
	switch {
	case pass.Ended == run.PassDied:
		return "died"
	case pass.Ended == run.PassFinished:
		return "finished with no error on record"
	case pass.Error != "":
		return "failed (" + briefly(pass.Error) + ")"
	}
	return "failed"
}

// ReviseRedoneWork brings a run's findings in line with passes that a later run took up. by says who began that
// run, by its id.
func ReviseRedoneWork(audited *run.Run, by map[string]run.Layer) {
	audited.Findings = slices.DeleteFunc(audited.Findings, func(found run.Finding) bool { return found.Rule == workRedone.ID })
	for _, found := range redoneWork(audited, by) {
		audited.Findings = append(audited.Findings, workRedone.Complete(found))
	}
}
