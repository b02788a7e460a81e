package dialect

import (
	"cmp"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
)

// readAnswer reads what the tap or a hook kept of the provider's answer, which outranks any retelling.
func readAnswer(record *evidence.Record, turn *Turn) {
	kept := record.Attrs.Get(evidence.Answer)
	if kept == "" {
		return
	}
	answer := wire.Read(kept)
	turn.ResponseID, turn.ResponseModel = cmp.Or(answer.ID, turn.ResponseID), cmp.Or(answer.Model, turn.ResponseModel)
	if answer.Stop != "" {
		turn.readFinishReason(answer.Stop)
	}
	if answer.Usage != nil {
		turn.Usage, turn.CacheCounted = answer.Usage, true
	}
}
