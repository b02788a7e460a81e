// Package failure sorts an error into its class, from a status code and the error's own words.
package failure

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// The causes that are not a status code.
const (
	Timeout   = "timeout"
	Cancelled = "cancelled"
	Reset     = "reset"
	StreamCut = "stream cut"
	// Unsent requests provably never left: no connection was made.
	Unsent = "no connection"
)

// Failure is a classified error.
type Failure struct {
	Class run.Class
	// Cause is a status code, one of the causes above, or "" when nothing says.
	Cause  string
	Status int
}

// Uncertain reports whether the target may have done the work although the caller saw a failure.
func (f Failure) Uncertain() bool {
	switch f.Cause {
	case Timeout, Cancelled, Reset, StreamCut, "500", "502", "504":
		return true
	}
	return f.Class == run.UnknownWrite
}

// Classify sorts a failure of a model or tool. Status is 0 when no answer was recorded, and text
// holds the error's type and message.
func Classify(kind run.TargetKind, status int, text string) Failure {
	text = WithoutStack(text)
	if status == 0 {
		status = statusIn(text)
	}
	lower := strings.ToLower(text)
	if status >= http.StatusBadRequest {
		return Failure{classOfStatus(kind, status, lower), strconv.Itoa(status), status}
	}
	if cause := transportCause(lower); cause != "" {
		if status != 0 && cause != Timeout && cause != Cancelled {
			cause = StreamCut
		}
		return Failure{run.Transient, cause, status}
	}
	for _, known := range wordings {
		if evidence.HoldsAny(lower, known.words) {
			return Failure{Class: known.class, Status: status}
		}
	}
	return Failure{Class: run.Unclassified, Status: status}
}

func classOfStatus(kind run.TargetKind, status int, text string) run.Class {
	switch status {
	case http.StatusTooManyRequests:
		if evidence.HoldsAny(text, exhaustedQuota) {
			return run.Permanent
		}
		return run.RateLimited
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		if strings.Contains(text, "rate limit") {
			return run.RateLimited
		}
		return run.Denied
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		// Nobody corrects the input of a model request, as a model does a tool's.
		if kind == run.ModelTarget {
			return run.Permanent
		}
		return run.InvalidInput
	case http.StatusConflict:
		if kind == run.ModelTarget || evidence.HoldsAny(text, []string{" lock", "concurren", "in progress", "try again"}) {
			return run.Transient
		}
		return run.Rejected
	case http.StatusRequestTimeout, http.StatusLocked, http.StatusTooEarly, statusClientClosed:
		return run.Transient
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return run.Permanent
	}
	if status >= http.StatusInternalServerError {
		return run.Transient
	}
	return run.Permanent
}

const statusClientClosed = 499

// exhaustedQuota holds the providers' words for a limit that no wait lifts.
var exhaustedQuota = []string{
	"insufficient_quota", "enforced_spend_limit_reached", "specified api usage limits", "billing_error", "perday",
	"limit: 0", "budget_exceeded", "exceededbudget", "budget has been exceeded", "crossed budget",
	"servicequotaexceeded", "credit balance is too low",
	// Gemini opens a passing limit with the same sentence, and then links to its rate limits.
	"billing details. for more information on this error, read the docs",
}

var wordings = []struct {
	class run.Class
	words []string
}{
	{run.Permanent, exhaustedQuota},
	{run.RateLimited, []string{"ratelimit", "rate limit", "rate_limit", "too many requests", "throttl", "resource_exhausted"}},
	{run.Denied, []string{"permissiondenied", "permission denied", "permission_denied", "permissionerror", "authenticationerror",
		"unauthorized", "unauthenticated", "forbidden", "access denied", "accessdenied", "incorrect api key", "invalid api key"}},
	{run.Transient, []string{"overloaded", "unavailable", "internalservererror", "internal server error", "bad gateway",
		"server had an error", "server_error", "apiconnectionerror", "connection error", "connectionerror", "connection_error", "fetch failed"}},
	{run.Permanent, []string{"notfounderror", "not found", "not_found", "context_length_exceeded", "badrequesterror", "invalid_request_error"}},
	{run.InvalidInput, []string{"validationerror", "validation error", "invalid_argument", "invalid argument", "invalid input",
		"invalid date", "invalid format", "must be ", "must match "}},
}

var transportCauses = []struct {
	cause string
	words []string
}{
	{Unsent, []string{"econnrefused", "connection refused", "connectionrefused", "enotfound", "eai_again", "no such host",
		"name or service not known", "name resolution", "nameresolutionerror", "getaddrinfo", "connecttimeout", "connect_timeout",
		"connect timeout", "connecterror", "newconnectionerror", "pooltimeout", "dial tcp", "ehostunreach", "enetunreach",
		"certificate verify failed", "x509:", "tls handshake", "unknownhostexception"}},
	{Timeout, []string{"timeout", "timed out", "etimedout", "deadline exceeded", "deadlineexceeded", "deadline_exceeded"}},
	{StreamCut, []string{"incomplete chunked read", "without sending complete message body", "incompleteread",
		"chunkedencodingerror", "premature close", "typeerror terminated", "typeerror: terminated",
		"stream ended before its last event"}},
	{Reset, []string{"econnreset", "connection reset", "connectionreset", "connection aborted", "broken pipe", "epipe",
		"socket hang up", "other side closed", "und_err_socket", "server disconnected", "remotedisconnected",
		"remoteprotocolerror", "readerror", "unexpected eof", ": eof", "errorstring eof"}},
	{Cancelled, []string{"cancellederror", "context canceled", "aborterror", "was aborted", "operationcanceled",
		"request canceled", "request cancelled"}},
}

func transportCause(lower string) string {
	if lower = strings.TrimSpace(lower); lower == "terminated" || strings.HasSuffix(lower, "error terminated") {
		return StreamCut // Node's fetch has no other word for a body that broke off.
	}
	for _, known := range transportCauses {
		if evidence.HoldsAny(lower, known.words) {
			return known.cause
		}
	}
	return ""
}

var (
	labelledStatus = regexp.MustCompile(`(?i)(?:^\s*|\b(?:error code|status(?:[ _]?code)?|http(?: error| status)?|returned|\w*error)"?[:= ]+'?)([45]\d\d)(?:$|[\s:,.)'"])`)
	phrasedStatus  = regexp.MustCompile(`\b([45]\d\d):? ([A-Z][A-Za-z ]+)`)
)

// statusIn finds a status code in an error's words. A bare number is not enough: it may be an id.
func statusIn(text string) int {
	if !strings.ContainsAny(text, "45") {
		return 0
	}
	if match := labelledStatus.FindStringSubmatch(text); match != nil {
		status, _ := strconv.Atoi(match[1])
		return status
	}
	for _, match := range phrasedStatus.FindAllStringSubmatch(text, -1) {
		status, _ := strconv.Atoi(match[1])
		phrase := http.StatusText(status)
		if phrase != "" && strings.HasPrefix(match[2], phrase) || hasAnyPrefix(match[2], "Client Error", "Server Error") {
			return status
		}
	}
	return 0
}

// WithoutStack cuts a stack trace off an error, since its frames name timeouts and retries that
// have nothing to do with the cause.
func WithoutStack(text string) string {
	for _, opening := range []string{"\n    at ", "\n\tat ", "Traceback (most recent call last)", "\ngoroutine "} {
		if before, _, found := strings.Cut(text, opening); found && strings.TrimSpace(before) != "" {
			text = before
		}
	}
	return strings.TrimSpace(text)
}

var badArguments = []string{
	"invalidtoolinputerror", "invalidtoolargumentserror", "invalid input for tool", "did not match expected schema",
	"toolinputparsingexception", "invalid json input for tool", "input validation error", "invalid arguments for tool",
	"error invoking tool", "while parsing tool arguments", "-32602", "mandatory input parameters are not present",
}

// IsUnknownTool reports whether an error says that the model named a tool that does not exist.
func IsUnknownTool(tool, text string) bool {
	return evidence.HoldsAny(strings.ToLower(text), []string{
		"nosuchtoolerror", "is not a valid tool", "unknown tool", "tried to call unavailable tool",
		"tool " + strings.ToLower(tool) + " not found", `tool "` + strings.ToLower(tool) + `" not found`,
	})
}

// IsBadArguments reports whether an error is a framework's refusal to run the tool at all.
func IsBadArguments(tool, text string) bool {
	lower := strings.ToLower(WithoutStack(text))
	tool = strings.ToLower(tool)
	return evidence.HoldsAny(lower, badArguments) || IsUnknownTool(tool, lower) ||
		evidence.HoldsAny(lower, []string{"validation error for " + tool, "validation errors for " + tool,
			tool + "() got an unexpected keyword argument"}) ||
		strings.Contains(lower, tool+"() missing ") && strings.Contains(lower, " required ") ||
		strings.Contains(lower, "validation error") && strings.Contains(lower, "fix the errors and try again")
}

var sentMethod = regexp.MustCompile(`\b(POST|PUT|PATCH|DELETE|Post|Put|Patch|Delete) "?((?:https?://|/)[^\s":]*(?::\d+[^\s":]*)?)`)

// RequestIn finds the state-changing request that an error names, as Go's client and many tools do.
func RequestIn(text string) (method, url string) {
	if match := sentMethod.FindStringSubmatch(WithoutStack(text)); match != nil {
		return strings.ToUpper(match[1]), match[2]
	}
	return "", ""
}

func hasAnyPrefix(text, first, second string) bool {
	return strings.HasPrefix(text, first) || strings.HasPrefix(text, second)
}
