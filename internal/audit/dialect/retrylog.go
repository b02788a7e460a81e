package dialect

import (
	"regexp"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

// RetryLine is a library's log line that announces one retry.
type RetryLine struct {
	Retrier
	// Error is the failure that caused the retry, where the line names it.
	Error string
}

var retryLines = []struct {
	by Retrier
	// The first group, if any, is the error.
	line *regexp.Regexp
}{
	{Retrier{run.SDKLayer, ""}, regexp.MustCompile(`^Retrying request (?:to \S+ )?in [\d.]+ seconds()`)},
	{Retrier{run.FrameworkLayer, run.LangGraph}, regexp.MustCompile(`(?s)^Retrying task .+? after [\d.]+ ?(?:seconds|ms) \(attempt \d+\) after (.*)`)},
	{Retrier{run.AppLayer, run.Tenacity}, regexp.MustCompile(`(?s)^Retrying \S+ in [\d.e+-]+ seconds as it (?:raised|returned) (.*)`)},
	{Retrier{run.HTTPLayer, run.Urllib3}, regexp.MustCompile(`(?s)^Retrying \(\w*Retry\(.*?\)\) after connection broken by (.*)`)},
	{Retrier{run.HTTPLayer, run.Urllib3}, regexp.MustCompile(`^Retry: (?:/|https?://)\S*$()`)},
	{Retrier{run.SDKLayer, run.Botocore}, regexp.MustCompile(`^Retry needed, (?:action of:|retrying request after delay of:) [\d.]+()`)},
}

// ReadRetryLine recognises a retry in a log record's body or a span event's text. The logger's
// name tells the OpenAI SDK's line from the Anthropic SDK's, which reads the same.
func ReadRetryLine(text, logger string) (RetryLine, bool) {
	if !strings.HasPrefix(text, "Retry") {
		return RetryLine{}, false
	}
	for _, known := range retryLines {
		if match := known.line.FindStringSubmatch(text); match != nil {
			line := RetryLine{known.by, match[1]}
			if line.Library == "" {
				module, _, _ := strings.Cut(logger, ".")
				line.Library = ProviderSDK(module)
			}
			return line, true
		}
	}
	return RetryLine{}, false
}

// IsTelling reports whether the audit reads a log line, which ingest then keeps.
func IsTelling(line string) bool {
	_, announcesRetry := ReadRetryLine(line, "")
	return announcesRetry || IsUrllib3Debug(line)
}

var urllib3Answer = regexp.MustCompile(`^https?://\S+ "[A-Z]+ \S+ HTTP/[\d.]+" \d{3} `)

// IsUrllib3Debug recognises urllib3's line for each answer. Where that is exported, so are all its retry lines.
func IsUrllib3Debug(text string) bool {
	return strings.Contains(text, "HTTP/") && urllib3Answer.MatchString(text)
}

var triesInError = []struct {
	by Retrier
	// first is 1 where the number counts retries, not tries.
	first int
	hint  string
	count *regexp.Regexp
}{
	{Retrier{run.HTTPLayer, run.RetryableHTTP}, 0, "giving up after", regexp.MustCompile(`giving up after (\d+) attempt\(s\)`)},
	{vercelSDK, 0, "Failed after", regexp.MustCompile(`Failed after (\d+) attempts(?:\. Last error| with non-retryable)`)},
	{Retrier{run.GatewayLayer, run.LiteLLM}, 1, "LiteLLM Retried", regexp.MustCompile(`(?s)\b[45]\d\d .*litellm\..*LiteLLM Retried: (\d+) times`)},
	{Retrier{run.SDKLayer, run.Botocore}, 1, "max retries:", regexp.MustCompile(`\(reached max retries: (\d+)\)`)},
}

// ResendsInError reads the resend count that some libraries put into their final error.
func ResendsInError(message string) (int, Retrier) {
	for _, known := range triesInError {
		if !strings.Contains(message, known.hint) {
			continue
		}
		if match := known.count.FindStringSubmatch(message); match != nil {
			return plausible(number(match[1]) + int64(known.first) - 1), known.by
		}
	}
	return 0, Retrier{}
}
