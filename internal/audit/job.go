package audit

import (
	"cmp"
	"strconv"

	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// opening is how the job begins of which u is the first turn. With no prompt on record it goes by the prompt's length.
func (u *unit) opening() string {
	if opening := cmp.Or(u.prompt.Opening, u.prompt.Hash); opening != "" || u.inputTokens() == 0 {
		return opening
	}
	return run.ByLength + strconv.FormatInt(u.inputTokens(), 10)
}

// describeJobs says what another run would have to share with this one to be a pass at the same work.
// A worker that takes a batch of messages has a job for each.
func (t *trace) describeJobs(audited *run.Run) {
	positions := map[string]int{}
	var lasts []*unit
	for _, u := range t.units {
		if u.call == nil {
			continue
		}
		var job run.Job
		if d := u.delivery; d != nil {
			job = run.Job{Queue: d.Queue, Message: d.Message, Delivery: d.Number}
		}
		at, known := positions[job.Message]
		if !known {
			at, positions[job.Message] = len(lasts), len(lasts)
			job.Link = u.leaf.link()
			audited.Jobs, lasts = append(audited.Jobs, job), append(lasts, u)
		}
		if u.call.Job = at; u.within != nil {
			continue
		}
		if job := &audited.Jobs[at]; job.Opening == "" && u.isTurn() {
			job.Opening, job.Resumed = u.opening(), u.prompt.Resumes
		}
		lasts[at] = u
	}
	for i, last := range lasts {
		text := last.errorAtEnd()
		if last.delivery != nil {
			text = cmp.Or(last.delivery.Error, text)
		}
		audited.Jobs[i].Error = failure.WithoutStack(text)
	}
	if len(audited.Jobs) == 1 {
		if audited.Outcome == run.Failed {
			audited.Jobs[0].Error = cmp.Or(audited.Jobs[0].Error, "failed")
		}
		audited.Task = cmp.Or(audited.Task, audited.Jobs[0].Message)
	}
}

// link returns the other trace that the nearest span with a link points to.
func (n *node) link() string {
	for level := 0; n != nil && level < maxAncestors; n, level = n.parent, level+1 {
		if linked := n.record.Attrs.Get(evidence.LinkedTrace); linked != "" {
			return linked
		}
	}
	return ""
}
