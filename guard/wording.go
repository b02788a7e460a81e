package guard

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// Result is what the model is given for a tool call.
type Result struct {
	// Text is the tool's output as JSON, or a message that says what failed, why, and what to do next.
	Text    string
	IsError bool
}

// MarshalJSON writes the result as MCP's CallToolResult.
func (r Result) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{
		"content": []map[string]string{{"type": "text", "text": r.Text}},
		"isError": r.IsError,
	})
}

// ErrorResult words an error of the named tool for the model, with no stack, key, path or host.
func ErrorResult(tool string, err error) Result {
	failure := Classify(err)
	if failure == nil {
		return Result{}
	}
	advice, known := advice[failure.Class]
	if !known {
		advice = doNotRepeat
	}
	return Result{Text: fmt.Sprintf("%s failed: %s. %s", tool, failure.why(), advice), IsError: true}
}

const (
	mayRepeat   = "Nothing was changed. You may call it again."
	doNotRepeat = "The same call would fail again, so do not repeat it. Tell the user what could not be done."
)

var advice = map[Class]string{
	Transient:    mayRepeat,
	RateLimited:  mayRepeat,
	InvalidInput: "Correct the arguments and call it again.",
	ModelError:   "The tool did not run. Correct the call and make it again.",
	Rejected:     "This is a business rule, not a fault. Do not work around it; tell the user.",
	Incomplete:   "Do not use this result. Tell the user that the data is incomplete.",
	Denied:       "Stop. Do not try to reach this through another tool; tell the user that access was denied.",
	UnknownWrite: "It may have happened. Do not call it again; a person has to check.",
	Outage:       "The tool is unavailable. Do not call it again, and tell the user what is missing without it.",
}

var (
	stackStart = regexp.MustCompile(`(?m)^\s+at \S|Traceback \(most recent call last\)|goroutine \d+ \[|^\s+File "|\bat [\w.$<>]+ ?\([^)]*:\d+\)`)
	internals  = regexp.MustCompile(strings.Join([]string{
		`(?i:\b[a-z][a-z0-9+.-]*://[^\s"']+)`, // URLs
		`(?i:\b(?:bearer|basic) [\w.~+/=-]{12,})`,
		`(?i:\b[\w-]*(?:password|passwd|secret|token|api[_ -]?key|access[_-]?key|authorization)"?\s*[=:]\s*"?(?:bearer |basic )?[^\s"',;]+)`,
		`\b(?:sk|pk|rk|gh[pousr]|glpat|xox[a-z]|hf)[-_][\w*-]{8,}|\b(?:AKIA|ASIA|AIza)[\w-]{12,}|\beyJ[\w.-]{16,}`, // keys by their prefix
		`\b[A-Za-z0-9+]{32,}={0,2}`,                                                                              // keys by their length
		`\B(?:~|\.{1,2})?(?:/[\w.@-]+){2,}|\b[A-Za-z]:\\\S+`,                                                     // paths
		`\b[\w/-]+\.(?:go|py|js|ts|java|rb|php|cs):\d+`,                                                          // source positions
		`\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|\[[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*\](?::\d+)?`,                // addresses
		`\b[a-z][a-z0-9.-]*:\d{4,5}\b|\blocalhost\b`,                                                             // hosts with a port
		`@?\b(?:[a-zA-Z0-9-]+\.)+(?:internal|local|localdomain|lan|corp|svc|cluster|com|net|org|io|dev|cloud)\b`, // host names
	}, "|"))
)

// clean makes a reason fit for the model: one short line, with nothing of the system's insides.
func clean(reason string) string {
	const longest = 300
	if at := stackStart.FindStringIndex(reason); at != nil {
		reason = reason[:at[0]]
	}
	reason = internals.ReplaceAllStringFunc(reason, func(found string) string {
		// The domain of an e-mail address is the user's data, and often the very thing to correct.
		if strings.HasPrefix(found, "@") {
			return found
		}
		return "[removed]"
	})
	line := []rune(strings.Join(strings.Fields(reason), " "))
	return strings.TrimRight(string(line[:min(len(line), longest)]), ".: ")
}
