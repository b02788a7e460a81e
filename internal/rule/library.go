package rule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

// settings names a library's options.
type settings struct {
	// off switches its retries off, by the agent's language; "" is for any other.
	off map[string]string
	// timeout is how long it waits for a model, by language too.
	timeout map[string]string
	// filter keeps it from retrying permanent errors, and backoff makes it wait.
	filter, backoff string
}

var stainless = settings{
	off: map[string]string{
		"": "max_retries=0 on the client", "nodejs": "maxRetries: 0 on the client", "go": "option.WithMaxRetries(0)",
	},
	timeout: map[string]string{
		"": "timeout= on the client, in seconds", "nodejs": "timeout on the client, in milliseconds", "go": "option.WithRequestTimeout",
	},
}

var librarySettings = map[run.Library]settings{
	run.OpenAISDK:    stainless,
	run.AnthropicSDK: stainless,
	"openai-go":      {off: map[string]string{"": "option.WithMaxRetries(0)"}, timeout: map[string]string{"": "option.WithRequestTimeout"}},
	run.VercelAI: {
		off:     map[string]string{"": "maxRetries: 0 in generateText or streamText"},
		timeout: map[string]string{"": "the abortSignal of generateText or streamText"},
	},
	run.LangChain: {
		off:     map[string]string{"": "max_retries=0 on the chat model, and no with_retry()", "nodejs": "maxRetries: 0 on the chat model"},
		timeout: map[string]string{"": "timeout= on the chat model, in seconds", "nodejs": "timeout on the chat model, in milliseconds"},
		filter:  "retry_if_exception_type in with_retry(), or onFailedAttempt in LangChain.js",
	},
	run.LangGraph: {
		off:     map[string]string{"": "RetryPolicy(max_attempts=1) on the node", "nodejs": "retryPolicy: { maxAttempts: 1 } on the node"},
		filter:  "retry_on (retryOn in JavaScript) in the node's retry policy",
		backoff: "backoff_factor=2 and jitter=True in the node's retry policy",
	},
	run.Tenacity: {
		off:     map[string]string{"": "stop=stop_after_attempt(1), or no @retry"},
		filter:  "retry=retry_if_exception(...)",
		backoff: "wait=wait_random_exponential(multiplier=0.5, max=30)",
	},
	run.Urllib3: {
		off:     map[string]string{"": "retries=False, or HTTPAdapter(max_retries=0)"},
		filter:  "status_forcelist=[429, 502, 503, 504]",
		backoff: "Retry(backoff_factor=0.5, backoff_jitter=0.5)",
	},
	run.Botocore:    {off: map[string]string{"": `Config(retries={"total_max_attempts": 1})`}, timeout: map[string]string{"": "Config(read_timeout=...)"}},
	run.AWSSDK:      {off: map[string]string{"": "maxAttempts: 1 on the client"}, timeout: map[string]string{"": "requestHandler: { requestTimeout }"}},
	run.GoogleGenAI: {off: map[string]string{"": "HttpRetryOptions(attempts=1)", "nodejs": "retryOptions: { attempts: 1 }"}},
	run.Codex:       {off: map[string]string{"": "request_max_retries = 0 and stream_max_retries = 0 for the model provider"}},
	run.SpringAI:    {off: map[string]string{"": "spring.ai.retry.max-attempts=1"}},
	run.LiteLLM:     {off: map[string]string{"": "num_retries=0"}, timeout: map[string]string{"": "timeout=, in seconds"}},
	"backoff":       {off: map[string]string{"": "max_tries=1, or no decorator"}, filter: "giveup=", backoff: "backoff.expo"},
	"p-retry":       {off: map[string]string{"": "retries: 0, or no pRetry"}, filter: "shouldRetry", backoff: "factor: 2 and randomize: true"},
	run.RetryableHTTP: {
		off:     map[string]string{"": "RetryMax = 0"},
		filter:  "CheckRetry",
		backoff: "a RetryWaitMax well above RetryWaitMin",
	},
	run.ClaudeCode: {off: map[string]string{"": "CLAUDE_CODE_MAX_RETRIES=0"}, timeout: map[string]string{"": "API_TIMEOUT_MS"}},
}

var layerWords = map[run.LayerName]string{
	run.HTTPLayer:      "the HTTP client",
	run.SDKLayer:       "the SDK",
	run.FrameworkLayer: "the framework",
	run.AppLayer:       "the application's loop",
	run.GatewayLayer:   "the gateway",
	run.QueueLayer:     "the queue",
	run.ModelLayer:     "the model",
	run.UnknownLayer:   "a layer inside the call",
}

// who names a layer in a sentence.
func who(layer run.Layer) string {
	switch where := layer.Where(); {
	case layer.Library != "" && where != "":
		return layerWords[layer.Name] + " (" + string(layer.Library) + ", " + where + ")"
	case layer.Library != "":
		return layerWords[layer.Name] + " (" + string(layer.Library) + ")"
	case where != "" && layer.Name != run.ModelLayer:
		return layerWords[layer.Name] + " " + where
	}
	return layerWords[layer.Name]
}

// withCode ends a fix with the line of its call, unless it names a line already.
func withCode(audited *run.Run, found run.Finding) run.Finding {
	if found.Call == 0 || audited.Calls[found.Call-1].Code == nil {
		return found
	}
	call := &audited.Calls[found.Call-1]
	names := func(code *run.Code) bool {
		return code != nil && strings.Contains(found.Message+found.Fix, code.File+":")
	}
	if !names(call.Code) && !slices.ContainsFunc(call.Layers, func(layer run.Layer) bool { return names(layer.Code) }) {
		found.Fix += " The call is made at " + call.Code.InWords() + "."
	}
	return found
}

func capital(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }

// offSwitch returns the setting that stops a library's retries, or "".
func offSwitch(library run.Library, language string) string {
	return inLanguage(librarySettings[library].off, language)
}

func inLanguage(spellings map[string]string, language string) string {
	return cmp.Or(spellings[language], spellings[""])
}
