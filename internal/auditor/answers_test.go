package auditor

import (
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestOneAnswerInTwoTracesCountsOnceInAnyOrder(t *testing.T) {
	const id = "chatcmpl-0123456789abcdefghij"
	agent, sdk := audittest.Root(100), audittest.Root(100)
	sdk.Trace = evidence.TraceID{2}
	agent.Turn(10, 50).With("gen_ai.response.id", id)
	agent.Tool("get_order", "{}", 60, 70)
	sdk.Turn(11, 49).In("sdk").With("gen_ai.response.id", id)
	r := newRig(t)
	for _, order := range [][]audittest.Span{{agent, sdk}, {sdk, agent}} {
		r.empty()
		for _, trace := range order {
			r.commit(trace.Records(), 0)
			r.settle()
		}
		var runs, attempts uint64
		r.must(r.store.Conn.QueryRow(t.Context(), "SELECT count(), toUInt64(sum(model_attempts)) FROM runs FINAL WHERE is_run").Scan(&runs, &attempts))
		if runs != 1 || attempts != 1 {
			t.Errorf("%d runs with %d model attempts", runs, attempts)
		}
	}
}
