package rule

import (
	"fmt"
	"slices"

	"github.com/retrylens/retrylens/internal/run"
)

var blindWriteRetry = &Rule{
	ID:       "blind-write-retry",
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
		keys := "with no idempotency key"
		switch {
		case slices.ContainsFunc(call.Attempts, func(a run.Attempt) bool { return a.KeyHash != "" }):
			keys = "under a new idempotency key"
		case slices.Contains(audited.Visibility.Missing, run.IdempotencyKeys):
			keys, found.Grade = "with no idempotency key on record", run.GradeInferred
		}
		found.Message = fmt.Sprintf("%s was sent again after an unknown outcome (%s), %s and with no read-back.", write.Tool, write.Cause, keys)
		if write.AtMost > 1 {
			found.Message += fmt.Sprintf(" It may have happened up to %d times.", write.AtMost)
		}
		for i := 1; i < len(call.Attempts); i++ {
			if call.Attempts[i-1].Failure != run.UnknownWrite {
				continue
			}
			wasteRetry(&found, call, i)
			layer := call.Layers[layerOf(call, i)]
			if setting := offSwitch(layer.Library, audited.Visibility.Language); setting != "" {
				found.Fix = fmt.Sprintf("Stop %s from retrying this write (%s). Send it again only with the same idempotency "+
					"key, or after a lookup shows that it did not happen.", who(layer), setting)
			}
		}
		findings = append(findings, found)
	}
	return findings
}
