package crossrun

import (
	"net/http"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// checkTasks links each unknown write that its run left unsettled to its repeats in later runs of the task.
func (n Notes) checkTasks(runs []*run.Run) {
	tasks := map[string][]*run.Run{}
	for _, r := range runs {
		if r.Task != "" {
			tasks[r.Task] = append(tasks[r.Task], r)
		}
	}
	for _, r := range runs {
		for _, write := range r.Cases {
			if r.Task != "" && write.Kind == run.UnknownWriteCase && write.ArgumentsHash != "" && r.Calls[write.Call-1].Failure != "" {
				task := tasks[r.Task]
				n.followWrite(r, write, task[slices.Index(task, r)+1:])
			}
		}
	}
}

func (n Notes) followWrite(origin *run.Run, write run.Case, later []*run.Run) {
	sent := &origin.Calls[write.Call-1]
	lookedUp := write.Step == run.ReadBack
	write.RepeatedIn = nil
	// The step is judged at the first repeat. If that too ends unknown, it has a case of its own.
	judged := false
	for repeat := range callsOf(later) {
		if repeat.Start.Before(sent.End) {
			continue
		}
		if repeat.Target != sent.Target || repeat.ArgumentsHash != sent.ArgumentsHash {
			lookedUp = lookedUp || readsBack(repeat.Call, sent, write)
			continue
		}
		step := stepOf(sent, repeat.Call, lookedUp)
		if !judged && step == run.BlindRetry {
			n.of(repeat.Run).Findings = append(n.of(repeat.Run).Findings, rule.BlindRepeat(repeat, origin.ID, write))
		}
		if !judged && write.Step != run.BlindRetry {
			write.Step = step
		}
		judged = true
		if !slices.Contains(write.RepeatedIn, repeat.Run.ID) {
			write.RepeatedIn = append(write.RepeatedIn, repeat.Run.ID)
		}
		countRepeat(&write, repeat.Call, step == run.SameKey && write.Step == run.SameKey && sent.Deduplicates)
		if repeat.Failure == "" {
			break
		}
	}
	if judged {
		n.of(origin).Cases = append(n.of(origin).Cases, write)
	}
}

func callsOf(runs []*run.Run) func(yield func(rule.CallOf) bool) {
	return func(yield func(rule.CallOf) bool) {
		for _, r := range runs {
			for i := range r.Calls {
				if !yield(rule.CallOf{Call: &r.Calls[i], Run: r, Number: i + 1}) {
					return
				}
			}
		}
	}
}

func stepOf(sent, repeat *run.Call, lookedUp bool) run.Step {
	switch key := sent.Last().KeyHash; {
	case key != "" && key == repeat.Attempts[0].KeyHash:
		return run.SameKey
	case lookedUp:
		return run.ReadBack
	}
	return run.BlindRetry
}

func countRepeat(write *run.Case, repeat *run.Call, deduplicated bool) {
	if repeat.Failure == "" {
		write.AtLeast++
	}
	if deduplicated {
		write.AtLeast = min(write.AtLeast, 1)
		write.Deduplicated = write.AtLeast == 1
		return
	}
	for i := range repeat.Attempts {
		if failure := repeat.Attempts[i].Failure; failure == "" || failure == run.UnknownWrite {
			write.AtMost++
		}
	}
}

// readsBack reports whether a call can have shown whether a write happened.
func readsBack(call, sent *run.Call, write run.Case) bool {
	last := call.Last()
	if call.Failure != "" && last.Status != http.StatusNotFound {
		return false
	}
	return call.Target.Name == write.ReadBackTool || call.ReadsBack == write.Tool ||
		last.Method == http.MethodGet && run.InCollection(run.PathOf(last.URL), run.PathOf(sent.Last().URL)) ||
		write.ReadBackTool == "" && !call.Writes && run.ReadsSameThing(call.Target.Name, call.Arguments, write.Tool, write.Arguments)
}
