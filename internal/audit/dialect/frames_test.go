package dialect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/evidence"
)

func stackOf(frames string) Stack {
	return ReadStack(&evidence.Record{Attrs: evidence.Attrs{{Key: evidence.HookFrames, Value: frames}}})
}

func TestAHelperRetriesForWhoeverCalledIt(t *testing.T) {
	for names, want := range map[string]string{
		"me *tenacity me openai":                "app tenacity",
		"me langchain_core *tenacity me":        "app tenacity",
		"me *tenacity openai":                   "app tenacity",
		"me google *tenacity google httpx2":     "sdk google-genai",
		"me @langchain/core *p-retry openai":    "framework langchain",
		"me requests *urllib3":                  "http urllib3",
		"me *@smithy/core":                      "sdk aws-sdk",
		"langgraph *me openai":                  "app ",
		"me *a_library_of_next_year openai":     "framework a_library_of_next_year",
		"me *@langchain/langgraph me p-retry":   "framework langgraph",
		"*backoff me":                           "app backoff",
		"me instructor *tenacity openai httpx2": "framework instructor",
	} {
		var frames []string
		retrier := 0
		for i, name := range strings.Fields(names) {
			name, retries := strings.CutPrefix(name, "*")
			if retries {
				retrier = i
			}
			frames = append(frames, strings.Replace(`{"library":"`+name+`"}`, `"library":"me"`, `"file":"agent.py"`, 1))
		}
		by := stackOf("[" + strings.Join(frames, ",") + "]").Retrier(retrier)
		if got := fmt.Sprint(by.Layer, " ", by.Library); got != want {
			t.Errorf("%s: %s, want %s", names, got, want)
		}
	}
}

func TestDamagedFramesShareNothing(t *testing.T) {
	for _, frames := range []string{"", "{}", "[1, null, []]", `[{"call": 4}]`, `[{"file": "agent.py"}]`, `[{"call": "x", "library": "openai"`} {
		if stack := stackOf(frames); stack.Shared(stack) >= 0 {
			t.Errorf("%s reads as %+v", frames, stack)
		}
	}
}
