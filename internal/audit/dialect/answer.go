package dialect

import (
	"cmp"
	"net/http"
	"path"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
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

// Fetched returns the id of the stored response that the tap or a hook saw a request ask for, or
// "". Usage is set once the response is complete.
func Fetched(record *evidence.Record) (id string, usage *run.Usage) {
	attrs := record.Attrs
	if record.Kind != evidence.Tap && attrs.Get(evidence.Hook) == "" || attrs.Get("http.request.method") != http.MethodGet {
		return "", nil
	}
	address := run.PathOf(attrs.Get("url.full"))
	if wire.Detect(http.MethodGet, address) == nil {
		return "", nil
	}
	return path.Base(address), wire.Read(attrs.Get(evidence.Answer)).Usage
}
