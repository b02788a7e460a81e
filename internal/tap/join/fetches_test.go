package join

import (
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestABackgroundResponseIsBilledOnce(t *testing.T) {
	const id, address = "resp_0123456789abcdef0123", "https://api.openai.com/v1/responses"
	for name, hasTelemetry := range map[string]bool{"[unmatched]": false, "agent[unlogged]": true} {
		w := &world{t: t, store: storetest.Open(t), began: time.Now()}
		tap := func(number byte, at int64, method, url, answer string, attrs ...string) {
			record := w.record(evidence.Tap, evidence.TraceID{number}, number, at, at+50, append(attrs, "http.request.method", method, "url.full", url,
				"http.response.status_code", "200", evidence.TapState, evidence.TapPending, evidence.Answer, `{"id":"`+id+`","model":"gpt-4.1",`+answer+`}`)...)
			record.Origin.Service = ""
			w.must(w.joiner().Add(t.Context(), []evidence.Record{record}))
		}
		asks := []string{"gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4.1"}
		tap(1, 0, "POST", address, `"status":"queued","background":true`, asks...)
		tap(2, 1000, "GET", address+"/"+id, `"status":"in_progress"`)
		for number := range byte(2) {
			tap(3+number, 600_000, "GET", address+"/"+id, `"status":"completed","usage":{"input_tokens":100,"output_tokens":10}`)
		}
		w.want("[pending]", 100)

		if hasTelemetry {
			w.must(w.commit(t.Context(), []evidence.Record{w.record(evidence.Span, agentTrace, 9, -1, 51, append(asks, "gen_ai.response.id", id)...)}))
		}
		w.pass(2 * time.Hour)
		w.want(name, 100)
	}
}
