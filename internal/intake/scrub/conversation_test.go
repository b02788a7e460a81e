package scrub_test

import (
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func TestASecondTurnLeadsBackToTheFirst(t *testing.T) {
	for api, bodies := range map[string][2]string{
		"Chat Completions": {
			`{"model":"a","messages":[{"role":"user","content":"Go"}]}`,
			`{"model":"b","max_tokens":9,"messages":[{"content":"Go","role":"user"},{"role":"assistant","tool_calls":[]},{"role":"tool","content":"ok"}]}`,
		},
		"Responses": {
			`{"instructions":"Be brief","input":[{"role":"user","content":"Go"}]}`,
			`{"input":[{"role":"user","content":"Go"},{"type":"reasoning"},{"type":"function_call"},{"type":"function_call_output"}],"instructions":"Be brief"}`,
		},
		"Anthropic": {
			`{"system":"Be brief","messages":[{"role":"user","content":[{"type":"text","text":"Go","cache_control":{"type":"ephemeral"}}]}]}`,
			`{"system":"Be brief","messages":[{"role":"user","content":[{"type":"text","text":"Go"}]},{"role":"assistant","content":[]},` +
				`{"role":"user","content":[{"type":"tool_result","content":"validation error"}]}]}`,
		},
		"Gemini": {
			`{"contents":[{"role":"user","parts":[{"text":"Go"}]}]}`,
			`{"contents":[{"role":"user","parts":[{"text":"Go"}]},{"role":"model","parts":[]},{"role":"user","parts":[{"functionResponse":{}}]}]}`,
		},
		"Bedrock": {
			`{"messages":[{"role":"user","content":[{"text":"Go"}]}]}`,
			`{"messages":[{"role":"user","content":[{"text":"Go"}]},{"role":"assistant","content":[]},{"role":"user","content":[{"toolResult":{}}]}]}`,
		},
	} {
		first, second := scrub.Prompt(bodies[0]), scrub.Prompt(bodies[1])
		hash, opening := first.Get(evidence.PromptHash), first.Get(evidence.PromptOpening)
		if len(first) != 2 || len(second) != 4 || second.Get(evidence.PromptEarlier) != hash || second.Get(evidence.PromptHash) == hash ||
			second.Get(evidence.PromptOpening) != opening || second.Get(evidence.PromptResumes) != "true" {
			t.Errorf("%s: %v, then %v", api, first, second)
		}
	}
}

func TestOnlyASystemMessagesDigitsAreLeftOutOfTheOpening(t *testing.T) {
	opening := func(system, user string) string {
		return scrub.Prompt(`{"system":"` + system + `","messages":[{"role":"user","content":"` + user + `"}]}`).Get(evidence.PromptOpening)
	}
	base := opening("It is 12:01", "Order 1")
	if base != opening("It is 12:02", "Order 1") || base == opening("It is 12:01", "Order 2") || base == opening("Be brief", "Order 1") {
		t.Error("the openings compare wrongly")
	}
}

func TestABodyWithoutMessagesHasNoFingerprints(t *testing.T) {
	for _, body := range []string{"", "text", `{"messages":[{"role":"us`, `{"input":[1,2]}`, `{"system":"x"}`} {
		if got := scrub.Prompt(body); len(got) > 0 {
			t.Errorf("%q gave %v", body, got)
		}
	}
}

func BenchmarkPrompt(b *testing.B) {
	turn := `{"role":"assistant","content":"` + strings.Repeat("word ", 100) + `"},{"role":"user","content":"` + strings.Repeat("word ", 300) + `"},`
	body := `{"model":"a","messages":[` + strings.Repeat(turn, 50) + `{"role":"user","content":"Go"}]}`
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		scrub.Prompt(body)
	}
}
