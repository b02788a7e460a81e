package crossrun

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// Both topics hold one tool's successful writes to one thing, and the calls that undid them.
var (
	tiedWrites       = &topic{name: "write", reach: taskMemory, nearest: 16, sparse: true}
	referencedWrites = &topic{name: "reference", reach: 24 * time.Hour, nearest: 16, sparse: true}
)

// written is a run's successful writes with the same arguments, or a compensation.
type written struct {
	rule.Write
	// Standing counts those that the run did not undo. AfterUndo marks a first that followed a compensation.
	Standing  int  `json:"standing"`
	AfterUndo bool `json:"after_undo"`
	Undoes    bool `json:"undoes"`
	// Task is empty where it is only the job's message.
	Task string `json:"task"`
	Job  job    `json:"job"`
}

func summariseDuplicates(r *run.Run) (summaries []Summary) {
	var jobs []job
	standing, undone := map[string]map[[2]string]*written{}, map[string]bool{}
	for i := range r.Calls {
		call := &r.Calls[i]
		write, writes := rule.WriteOf(r, i)
		undoes := call.Compensates != "" && call.Failure == ""
		if !writes && !undoes || call.Job >= len(r.Jobs) {
			continue
		}
		if jobs == nil {
			jobs = jobsOf(r)
		}
		j := jobs[call.Job]
		file := func(tool string, things []string, referenced bool, w *written) {
			if keys := writeKeys(r, &j, tool, things, referenced); keys != nil {
				summaries = append(summaries, Summary{Keys: keys, At: call.Start, Place: i + 1, Written: w})
			}
		}
		identifiers := run.Identifiers(call.Arguments)
		if undoes {
			const mostThings = 4
			for _, w := range standing[call.Compensates] {
				w.Standing = 0
			}
			delete(standing, call.Compensates)
			undone[call.Compensates] = true
			file(call.Compensates, append(identifiers[:min(len(identifiers), mostThings)], call.Reference), true, &written{Undoes: true})
			continue
		}
		tool, same := call.Target.Name, [2]string{write.Gist, write.ArgumentsHash}
		if w := standing[tool][same]; w != nil {
			w.Standing++
			continue
		}
		if standing[tool] == nil {
			standing[tool] = map[[2]string]*written{}
		}
		w := &written{Write: write, Standing: 1, AfterUndo: undone[tool], Job: j}
		if standing[tool][same] = w; r.Task != j.Message {
			w.Task = r.Task
		}
		thing := write.Gist
		if len(identifiers) > 0 {
			thing = slices.Min(identifiers)
		}
		file(tool, []string{cmp.Or(call.Reference, thing)}, write.Referenced, w)
	}
	return summaries
}

func writeKeys(r *run.Run, j *job, tool string, things []string, referenced bool) (keys []Key) {
	ties := j.ties(r)
	if j.Message != "" {
		ties = append(ties, "message "+r.Service+" "+j.Message)
	}
	for _, thing := range slices.Compact(slices.Sorted(slices.Values(things))) {
		if thing == "" {
			continue
		}
		for _, tie := range ties {
			keys = append(keys, tiedWrites.key(tie, tool, thing))
		}
		if referenced {
			keys = append(keys, referencedWrites.key(r.Service, tool, thing))
		}
	}
	return keys
}

// findDuplicates reports a write in the run that made it again.
func findDuplicates(s *scene, notes Notes) {
	found := map[*Summary]rule.Duplicate{}
	for _, t := range []*topic{tiedWrites, referencedWrites} {
		for _, line := range s.lines(t) {
			for i, repeat := range line {
				if d, ok := repeated(notes, repeat, line[max(0, i-t.nearest):i], t); ok && d.Before > found[repeat].Before {
					found[repeat] = d
				}
			}
		}
	}
	for _, summary := range s.summaries {
		if d, ok := found[summary]; ok {
			notes.of(summary.Run).Duplicates = append(notes.of(summary.Run).Duplicates, d)
		}
	}
}

// repeated looks among the writes before one for those that it repeats.
func repeated(notes Notes, repeat *Summary, before []*Summary, t *topic) (d rule.Duplicate, ok bool) {
	w := repeat.Written
	if w.Undoes || w.AfterUndo {
		return d, false
	}
	for _, earlier := range slices.Backward(before) {
		e := earlier.Written
		if e.Undoes || repeat.At.Sub(earlier.At) >= t.reach {
			break
		}
		sameJob := w.Job.redelivers(&e.Job) || w.Task != "" && w.Task == e.Task || w.Job.Link == earlier.Run ||
			w.Job.Link != "" && w.Job.Link == e.Job.Link
		startedOver := w.Job.startsOver(&e.Job) && e.Job.endBefore(&w.Job) != ""
		if earlier.Run == repeat.Run || e.Standing == 0 || e.Gist != w.Gist || t == tiedWrites && !sameJob || !w.Repeats(e.Write, startedOver) {
			continue
		}
		// A worker that dies never sends the span that names its task. The same prompt and the same write show the job.
		if !ok && startedOver && repeat.At.Sub(earlier.At) < passes.reach {
			notes.takeOver(earlier.Run, &e.Job, repeat.Run, &w.Job)
		}
		if reworded := w.Rewords(e.Write); !ok || d.Reworded && !reworded {
			d = rule.Duplicate{Calls: []int{w.Call}, OtherRun: earlier.Run, InTask: sameJob, Reworded: reworded, Before: d.Before}
		}
		d.Before, ok = d.Before+e.Standing, true
	}
	return d, ok
}
