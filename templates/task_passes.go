package templates

import (
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
)

// These bound the page of a task that was started over again and again.
const (
	jobsShown      = 5
	passesShown    = 8
	passCallsShown = 30
)

// passColumn is one pass beside the others of its job.
type passColumn struct {
	query.Pass
	// number counts the job's passes from 1.
	number int
	calls  []passCall
}

type passCall struct {
	*run.Call
	// position is the call's in its run, from 1.
	position int
	// again marks a write that an earlier pass had made too.
	again bool
}

// jobsOf sorts passes into the columns of each job, in the order in which the jobs began.
func jobsOf(passes []query.Pass) (jobs [][]passColumn) {
	type write struct{ job, tool, arguments string }
	index, firstMadeIn := map[string]int{}, map[write]int{}
	for _, p := range passes {
		if _, known := index[p.Job]; !known {
			index[p.Job], jobs = len(jobs), append(jobs, nil)
		}
		job := &jobs[index[p.Job]]
		column := passColumn{Pass: p, number: len(*job) + 1}
		for i := range p.Run.Calls {
			call := passCall{Call: &p.Run.Calls[i], position: i + 1}
			if call.Pass != p.Position {
				continue
			}
			if made := (write{p.Job, call.Target.Name, call.ArgumentsHash}); call.Writes && call.Failure == "" && made.arguments != "" {
				if firstMadeIn[made] == 0 {
					firstMadeIn[made] = column.number
				}
				call.again = firstMadeIn[made] < column.number
			}
			column.calls = append(column.calls, call)
		}
		*job = append(*job, column)
	}
	return jobs
}

// firstAndLast keeps a job's first passes and its last, which says how it ended.
func firstAndLast(job []passColumn) []passColumn {
	if len(job) <= passesShown {
		return job
	}
	return append(job[:passesShown-1:passesShown-1], job[len(job)-1])
}
