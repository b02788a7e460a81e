package tap

import (
	"net/http"
	"testing"
)

func TestAProvidersOwnEndpointsAreNoWrites(t *testing.T) {
	for path, unknownWrites := range map[string]int64{
		"/v1/messages/count_tokens": 0, "/v1/moderations": 0, "/v1/decisions": 0, "/v1/images/generations": 0, "/v1beta/interactions": 0,
		"/v1/audio/speech": 0, "/v1beta/models/m:countTokens": 0, "/v1/orders": 1, "/crm/interactions": 1,
	} {
		statuses := make(chan int, 2)
		statuses <- http.StatusInternalServerError
		statuses <- http.StatusOK
		r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(<-statuses) }))
		body := map[int64]string{0: `{"model":"m"}`, 1: `{"customer":7}`}[unknownWrites]
		result := audited(r.send(http.MethodPost, "/up"+path, body).record, r.send(http.MethodPost, "/up"+path, body).record)[0]
		if result.Retries != 1 || result.UnknownWrites != unknownWrites || unknownWrites == 0 && len(result.Findings) > 0 {
			t.Errorf("%s: %d retries, %d unknown writes, findings %+v", path, result.Retries, result.UnknownWrites, result.Findings)
		}
	}
}
