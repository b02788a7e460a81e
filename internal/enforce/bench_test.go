package enforce

import (
	"testing"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/budget"
)

func BenchmarkAdmitAndSettle(b *testing.B) {
	g := New(price.New(nil), blocking(budget.Cost, "1e9", "run").Budget, blocking(budget.Cost, "1e9", "1d").Budget, blocking(budget.Retries, "1e9", "5m").Budget)
	outcome := Outcome{Answer: `{"choices.0.finish_reason":"stop","id":"chatcmpl-1","model":"gpt-4.1-2025-04-14","usage":{"prompt_tokens":900,"completion_tokens":40}}`}
	b.ReportAllocs()
	for b.Loop() {
		g.Admit(b.Context(), Request{Run: "a", Provider: "openai", Model: "gpt-4.1", Bytes: 4000, Prompt: "p"}).Settle(outcome)
	}
}
