package export

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/bill/sheet"
)

func BenchmarkReadCalls(b *testing.B) {
	var text strings.Builder
	text.WriteString("generation_id,created_at,cost_total,tokens_prompt,tokens_completion,tokens_cached,model_permaslug,provider_name,api_key_name\n")
	for i := range 100_000 {
		fmt.Fprintf(&text, "gen-1773482460-%020d,2026-03-14 10:01:00.836,0.%06d,%d,150,0,anthropic/claude-4.5-sonnet-20250929,Google,live\n", i, i, i)
	}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Read(strings.NewReader(text.String()), sheet.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
