package crossrun

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// passes holds the jobs that may be goes at the same work. Its reach is the longest that SQS hides a message,
// and keeps a daily job from being the next pass of yesterday's.
var passes = &topic{name: "pass", reach: 12 * time.Hour, nearest: 8}

// job is a run's go at one piece of work.
type job struct {
	run.Job
	// Index is its place in Run.Jobs.
	Index int       `json:"index"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Unfinished marks a run with no root span, and Midway a job whose last call is no answer of a model.
	Unfinished bool `json:"unfinished"`
	Midway     bool `json:"midway"`
	// First is the fingerprint of its first prompt, and Answered holds those of the last few that were answered.
	First    string   `json:"first"`
	Answered []string `json:"answered"`
}

func jobsOf(r *run.Run) []job {
	// A checkpoint is seldom older than this many turns.
	const rolledBack, longestError = 8, 200
	jobs := make([]job, len(r.Jobs))
	for i, own := range r.Jobs {
		own.Error = strings.ToValidUTF8(own.Error[:min(len(own.Error), longestError)], "")
		jobs[i] = job{Job: own, Index: i, Unfinished: r.Outcome == run.Unfinished}
	}
	for i := range r.Calls {
		call := &r.Calls[i]
		if call.Job >= len(jobs) || call.Within > 0 {
			continue
		}
		j := &jobs[call.Job]
		if j.Start.IsZero() {
			j.Start = call.Start
		}
		if call.End.After(j.End) {
			j.End = call.End
		}
		isModel := call.Target.Kind == run.ModelTarget
		if j.Midway = !isModel || call.Failure != ""; isModel {
			j.First = cmp.Or(j.First, call.PromptHash)
		}
		// Most jobs are healthy, and no other can take them up.
		if !j.Midway && (j.Error != "" || j.Unfinished || j.Message != "") {
			j.Answered = append(j.Answered[max(0, len(j.Answered)+1-rolledBack):], call.PromptHash)
		}
	}
	return jobs
}

// ties names what a job can share with another run's, its message aside: its task, and a trace that one links to.
func (j *job) ties(r *run.Run) (ties []string) {
	if r.Task != "" && r.Task != j.Message {
		ties = append(ties, "task "+r.Task)
	}
	if j.Link != "" {
		ties = append(ties, "trace "+j.Link)
	}
	if j.Error != "" {
		ties = append(ties, "trace "+r.ID)
	}
	return ties
}

func summariseJobs(r *run.Run) (summaries []Summary) {
	for _, j := range jobsOf(r) {
		if j.Opening == "" {
			continue
		}
		var keys []Key
		for _, tie := range j.ties(r) {
			keys = append(keys, passes.key(tie, j.Opening))
		}
		if j.Message != "" {
			keys = append(keys, passes.key("message", r.Service, j.Message))
		}
		if keys != nil {
			summaries = append(summaries, Summary{Keys: keys, At: j.Start, Place: j.Index + 1, Job: &j})
		}
	}
	return summaries
}

func followJobs(s *scene, notes Notes) {
	for _, line := range s.lines(passes) {
		for i, earlier := range line {
			later := line[i+1 : min(len(line), i+1+passes.nearest)]
			if len(later) == 0 || later[0].Run == earlier.Run || later[0].At.Sub(earlier.At) >= passes.reach {
				continue
			}
			notes.takeOver(earlier.Run, earlier.Job, later[0].Run, later[0].Job)
			finishes := func(next *Summary) bool {
				return next.At.Sub(earlier.At) < passes.reach && next.Job.Error == "" && !next.Job.Unfinished && !next.At.Before(earlier.Job.End)
			}
			if earlier.Job.Error != "" && slices.ContainsFunc(later, finishes) {
				notes.of(earlier.Run).Finished = true
			}
		}
	}
}

// redelivers reports whether the queue gave out the earlier job's message again. Some reuse an id for a new job.
func (j *job) redelivers(earlier *job) bool {
	return j.Message != "" && j.Message == earlier.Message && j.Delivery != 1
}

// endBefore says how a job ended if a later one takes it up, and is empty if nothing shows that it was given up.
func (j *job) endBefore(later *job) run.PassEnd {
	redelivered := later.redelivers(j)
	switch {
	case !redelivered && later.Start.Before(j.End):
		return ""
	case j.Error != "":
		return run.PassFailed
	// Where no run's root span is ever sent, the lack of one says nothing.
	case j.Unfinished && (redelivered || j.Midway || !later.Unfinished):
		return run.PassDied
	case redelivered:
		return run.PassFinished
	}
	return ""
}

func (j *job) startsOver(earlier *job) bool {
	return !j.Resumed && j.Opening != "" && j.Opening == earlier.Opening && len(earlier.Answered) > 0
}

// A handover is one end of the step from a run's pass to another run's.
type handover struct {
	// Run is the other one, and At when its pass began.
	Run string
	At  time.Time
	By  run.Layer
	// Ended is how the earlier pass ended. From is the prompt that a resume went back to, and empty for a new start.
	Ended run.PassEnd
	From  string
}

// takeOver notes that a later job does an earlier one's work again, if it does.
func (n Notes) takeOver(earlierRun string, earlier *job, laterRun string, later *job) {
	step := handover{Ended: earlier.endBefore(later)}
	if !later.startsOver(earlier) {
		if step.From = later.First; step.From == "" || !slices.Contains(earlier.Answered, step.From) {
			return
		}
	}
	if step.Ended == "" {
		return
	}
	if later.Message != "" {
		step.By = run.Layer{Name: run.QueueLayer, Library: later.Queue}
	}
	// Several keys can tie a job to several others. The nearest in time counts.
	keep := func(steps *map[int]handover, index int, other string, at time.Time, nearer int) {
		if known, ok := (*steps)[index]; !ok || cmp.Or(at.Compare(known.At), cmp.Compare(other, known.Run)) == nearer {
			if *steps == nil {
				*steps = map[int]handover{}
			}
			step.Run, step.At = other, at.UTC()
			(*steps)[index] = step
		}
	}
	keep(&n.of(earlierRun).Next, earlier.Index, laterRun, later.Start, -1)
	keep(&n.of(laterRun).Previous, later.Index, earlierRun, earlier.Start, 1)
}

// applyPasses gives a run the passes that it shares with others, and the waste of those that were started over.
func (n *Note) applyPasses(r *run.Run) {
	if n.Finished {
		rule.DropLeftHalfDone(r)
	}
	if len(n.Next)+len(n.Previous) == 0 {
		return
	}
	calls := make([][]*run.Call, len(r.Jobs))
	for i := range r.Calls {
		calls[r.Calls[i].Job] = append(calls[r.Calls[i].Job], &r.Calls[i])
	}
	for _, index := range slices.Sorted(maps.Keys(n.Previous)) {
		step := n.Previous[index]
		first, _ := passesOf(r, index, calls[index])
		pass := &r.Passes[first-1]
		pass.PreviousRun, pass.Layer, pass.Library = step.Run, cmp.Or(step.By.Name, run.AppLayer), step.By.Library
	}
	by := map[string]run.Layer{}
	for _, index := range slices.Sorted(maps.Keys(n.Next)) {
		step := n.Next[index]
		by[step.Run] = step.By
		step.giveUp(r, index, calls[index])
	}
	sortPasses(r)
	r.CountWaste()
	rule.ReviseRedoneWork(r, by)
}

// passesOf returns the positions of a job's first and last pass. A job with none becomes one.
func passesOf(r *run.Run, index int, calls []*run.Call) (first, last int) {
	for _, call := range calls {
		first, last = cmp.Or(first, call.Pass), max(last, call.Pass)
	}
	if first > 0 {
		return first, last
	}
	own := r.Jobs[index]
	pass := run.Pass{Job: own.Opening, Start: calls[0].Start, Ended: run.PassFinished, Error: own.Error}
	if own.Error != "" {
		pass.Ended = run.PassFailed
	} else if r.Outcome == run.Unfinished {
		pass.Ended = run.PassOpen
	}
	for _, call := range calls {
		if call.Pass = len(r.Passes) + 1; call.End.After(pass.End) {
			pass.End = call.End
		}
	}
	r.Passes = append(r.Passes, pass)
	return len(r.Passes), len(r.Passes)
}

func (h *handover) giveUp(r *run.Run, index int, calls []*run.Call) {
	_, last := passesOf(r, index, calls)
	pass := &r.Passes[last-1]
	pass.Redone, pass.NextRun, pass.Ended, pass.Error = true, h.Run, h.Ended, r.Jobs[index].Error
	for _, call := range slices.Backward(calls) {
		if !call.Redone {
			call.Redone, call.Pass = true, last
		}
		if h.From != "" && call.PromptHash == h.From && call.Failure == "" && call.Within == 0 {
			break
		}
	}
}

func sortPasses(r *run.Run) {
	order := make([]int, len(r.Passes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return r.Passes[a].Start.Compare(r.Passes[b].Start) })
	sorted, positions := make([]run.Pass, len(order)), make([]int, len(order)+1)
	for to, from := range order {
		sorted[to], positions[from+1] = r.Passes[from], to+1
	}
	for i := range r.Calls {
		r.Calls[i].Pass = positions[r.Calls[i].Pass]
	}
	r.Passes = sorted
}
