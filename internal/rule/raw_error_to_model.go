package rule

import (
	"regexp"

	"github.com/retrylens/retrylens/internal/run"
)

var rawErrorToModel = &Rule{
	ID:       "raw-error-to-model",
	Title:    "The model was given a raw error",
	Severity: run.Warning,
	Explanation: "A tool's error reached the model as a stack trace or a bare code. Neither says what to do next, so the " +
		"model guesses, often by repeating the call. The rule needs the tool's result or the next prompt on record.",
	Fix:   "Tell the model what failed, why, and what to do next. Keep the stack trace in your logs.",
	check: eachErrorTold(rawError),
}

var (
	stackTrace = regexp.MustCompile(`Traceback \(most recent call last\)|goroutine \d+ \[|(?:\n|\\n)(?:\s|\\t)+at \S.*?:\d+|File \\?"[^"]+", line \d+`)
	bareCode   = regexp.MustCompile(`^\W*(?i:(?:error|err|http|status|code|exit|failed)\W*)*(?:\d{1,5}|E[A-Z_]{3,}\d*|E\d+|0x[0-9a-fA-F]+)\W*$`)
)

func rawError(tool, text string) string {
	switch {
	case stackTrace.MatchString(text):
		return tool + " gave the model a stack trace."
	case bareCode.MatchString(text):
		return tool + " gave the model only a code: " + text
	}
	return ""
}
