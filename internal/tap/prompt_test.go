package tap

import (
	"net/http"
	"testing"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestARecordHasThePromptsFingerprintsAndTheTaskInBaggage(t *testing.T) {
	const opening = `{"model":"gpt-4.1","messages":[{"role":"user","content":"Count"}`
	r := newRig(t, &scripted.Provider{})
	first := r.send(http.MethodPost, chatPath, opening+`]}`).record.Attrs.Get(evidence.PromptHash)
	if first == "" {
		t.Fatal("the prompt has no fingerprint")
	}
	second := r.send(http.MethodPost, chatPath, opening+`,{"role":"assistant","content":"three"},{"role":"user","content":"Invalid JSON"}]}`,
		"Baggage", "user=anna,retrylens.task.id=job%2F7")
	wantAttrs(t, second.record, evidence.PromptEarlier, first, evidence.PromptComplaint, "invalid json", "retrylens.task.id", "job/7")
}
