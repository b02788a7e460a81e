package scrub_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func FuzzRecord(f *testing.F) {
	keys := []string{
		"exception.message", "url.full", "gen_ai.input.messages", "gen_ai.output.messages",
		"gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "input.value", "ai.prompt.messages",
	}
	for key := range keys {
		f.Add(uint8(key), `{"password":"hunter2","url":"https://u:p@host/?api_key=1","items":[1.0,null]}`)
		f.Add(uint8(key), `[{"role":"tool","parts":[{"type":"tool_call_response","id":"1","response":"Bearer abcdefghijkl"}]}]`)
	}
	f.Add(uint8(5), `["`+strings.Repeat("long ", scrub.TextLimit)+`"]`)
	f.Fuzz(func(t *testing.T, key uint8, value string) {
		// The decoders pass on only valid UTF-8.
		value = strings.ToValidUTF8(value, "?")
		record := evidence.Record{Kind: evidence.Span, Attrs: evidence.Attrs{{Key: keys[int(key)%len(keys)], Value: value}}}
		scrub.Record(&record)
		first := slices.Clone(record.Attrs)
		scrub.Record(&record)
		for _, attr := range first {
			if !utf8.ValidString(attr.Value) || attr.Key == keys[int(key)%len(keys)] && len(attr.Value) > scrub.TextLimit {
				t.Errorf("%s is kept as %q", attr.Key, attr.Value)
			}
			// Exported evidence is scrubbed again on import. That may unwrap a payload further, but what was derived stands.
			if again := record.Attrs.Get(attr.Key); strings.HasPrefix(attr.Key, "retrylens.") && again != attr.Value {
				t.Errorf("a second scrub changed %s from %q to %q", attr.Key, attr.Value, again)
			}
		}
		const secret = "sk-proj-abcdefghijklmnop12"
		if text := scrub.Text(value + " " + secret); strings.HasSuffix(text, " "+secret) || !utf8.ValidString(text) {
			t.Errorf("scrubbed to %q", text)
		}
	})
}
