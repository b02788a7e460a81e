package rule

import (
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

// BlindWriteRetryID is the id of the rule that also reads the other runs of a task.
const BlindWriteRetryID = "blind-write-retry"

var blindWriteRetry = &Rule{
	ID:       BlindWriteRetryID,
	Title:    "A write of unknown outcome was sent again",
	Severity: run.Critical,
	Explanation: "An unknown write was sent again with neither the same idempotency key nor a read-back, in the run or " +
		"in another run of its task. A regenerated key is no key. It is inferred when request headers were not " +
		"recorded, as a key may then have been sent unseen.",
	Fix: "Never retry a write automatically unless it is idempotent. Make its key once, from the business reference, " +
		"outside every retry loop; or look the write up before sending it again.",
	check: checkBlindWrites,
}

func checkBlindWrites(audited *run.Run) (findings []run.Finding) {
	for _, write := range audited.Cases {
		if write.Step != run.BlindRetry {
			continue
		}
		call := &audited.Calls[write.Call-1]
		found := findingOfCase(audited, write)
		var keys string
		keys, found.Grade = keysOf(audited, call)
		found.Message = fmt.Sprintf("%s was sent again after an unknown outcome (%s), %s and with no read-back.", write.Tool, write.Cause, keys)
		if write.AtLeast > 1 {
			found.Message += fmt.Sprintf(" It happened at least %s.", times(write.AtLeast))
		}
		if write.AtMost > max(write.AtLeast, 1) {
			found.Message += fmt.Sprintf(" It may have happened up to %d times.", write.AtMost)
		}
		for i := 1; i < len(call.Attempts); i++ {
			if call.Attempts[i-1].Failure != run.UnknownWrite {
				continue
			}
			wasteRetry(&found, call, i)
			layer := call.Layers[call.LayerOf(i)]
			if setting := offSwitch(layer.Library, audited.Visibility.Language); setting != "" {
				found.Fix = fmt.Sprintf("Stop %s from retrying this write (%s). Send it again only with the same idempotency "+
					"key, or after a lookup shows that it did not happen.", who(layer), setting)
			}
		}
		findings = append(findings, found)
	}
	return findings
}

func keysOf(audited *run.Run, call *run.Call) (string, run.Grade) {
	grade := run.GradeObserved
	if call.WritesByName {
		grade = run.GradeInferred
	}
	switch {
	case slices.ContainsFunc(call.Attempts, func(a run.Attempt) bool { return a.KeyHash != "" }):
		return "under a new idempotency key", grade
	case slices.Contains(audited.Visibility.Missing, run.IdempotencyKeys):
		return "with no idempotency key on record", run.GradeInferred
	}
	return "with no idempotency key", grade
}

// BlindRepeat is the finding for a call that repeats, blindly, an unknown write of an earlier run of its task.
func BlindRepeat(repeat CallOf, earlierRun string, write run.Case) run.Finding {
	keys, grade := keysOf(repeat.Run, repeat.Call)
	return blindWriteRetry.Complete(run.Finding{
		Target: repeat.Target, Call: repeat.Number, Grade: grade, SpanIDs: repeat.Attempts[0].SpanIDs, OtherRuns: []string{earlierRun},
		WastedAttempts: 1, WastedTime: repeat.Attempts[0].End.Sub(repeat.Attempts[0].Start),
		Message: fmt.Sprintf("%s had an unknown outcome (%s) in an earlier run of this task, and was sent again %s and with no read-back.",
			write.Tool, write.Cause, keys),
		Fix: "Save the write's idempotency key with the checkpoint and reuse it on resume, or look the write up before the task goes on.",
	})
}
