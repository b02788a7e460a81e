package audit_test

import (
	"fmt"
	"testing"

	"github.com/retrylens/retrylens/internal/evidence"
)

// within gives a request the stack of main, a library and the function that asks, with their invocations.
func within(request span, library string, libraryCall, askCall int) {
	request.With(evidence.Hook, "request", evidence.HookFrames, fmt.Sprintf(`[{"call":1,"file":"agent.py","line":30,"function":"main"},
		{"call":%d,"library":%q},{"call":%d,"file":"agent.py","line":14,"function":"ask","def":12}]`, libraryCall, library, askCall))
}

func TestARetryingLibraryShowsARefusal(t *testing.T) {
	asked := func(library string, calls ...[2]int) func(span) {
		return func(root span) {
			for i, turn := range answers(root, []string{"one", "two", "three"}[:len(calls)]...) {
				within(turn, library, calls[i][0], calls[i][1])
			}
		}
	}
	checkStories(t, []story{
		{"it ran the function again", asked("tenacity", [2]int{2, 3}, [2]int{2, 4}), "retry 1 | answer-reasked"},
		{"twice", asked("backoff", [2]int{2, 3}, [2]int{2, 4}, [2]int{2, 5}), "retry 2 | answer-reasked"},
		{"the function takes a second opinion", asked("tenacity", [2]int{2, 3}, [2]int{2, 3}), ""},
		{"main calls the wrapped function twice", asked("tenacity", [2]int{2, 3}, [2]int{4, 5}), ""},
		{"a library that samples", asked("dspy", [2]int{2, 3}, [2]int{2, 4}), ""},
		{"the function failed at a later request", func(root span) {
			within(root.Ask("Count", 0).Answers("one"), "tenacity", 2, 3)
			within(root.Ask("Check", 100).Fails(), "tenacity", 2, 3)
			within(root.Ask("Count", 200).Answers("one"), "tenacity", 2, 4)
		}, "retry 1 | failed app:finished | work-redone"},
	})
}
