package guard

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// CheckResponse returns nil for a status below 400, and otherwise a *Failure classified by the
// status, the Retry-After header and the start of the body. The body stays readable and open.
func CheckResponse(response *http.Response) error {
	status := response.StatusCode
	if status < http.StatusBadRequest {
		return nil
	}
	body := peek(response)
	failure := &Failure{
		Class:      classOf(status, body),
		Reason:     strings.TrimSpace("the service answered " + strconv.Itoa(status) + " " + http.StatusText(status)),
		RetryAfter: retryAfter(response.Header),
		// Any other 5xx can come from a server, or a gateway, that had already begun the work.
		NotApplied: status < http.StatusInternalServerError || status == http.StatusServiceUnavailable,
		code:       strconv.Itoa(status),
	}
	// A server's account of its own fault is of no use to the model, and is where stacks come from.
	if message := messageIn(body); message != "" && message != http.StatusText(status) && status < http.StatusInternalServerError {
		failure.Reason += ": " + message
	}
	return failure
}

var (
	exhaustedQuota = regexp.MustCompile(`insufficient_quota|enforced_spend_limit_reached|budget_exceeded|PerDay|limit: 0\b`)
	passingClash   = regexp.MustCompile(`(?i)\block|concurren|in progress|try again`)
)

func classOf(status int, body []byte) Class {
	switch status {
	case http.StatusTooManyRequests:
		if exhaustedQuota.Match(body) {
			return Permanent
		}
		return RateLimited
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired:
		return Denied
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return InvalidInput
	case http.StatusConflict:
		if passingClash.Match(body) {
			return Transient
		}
		return Rejected
	case http.StatusRequestTimeout, http.StatusLocked, http.StatusTooEarly:
		return Transient
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return Permanent
	}
	if status >= http.StatusInternalServerError {
		return Transient
	}
	return Permanent
}

// peek reads the start of a body and puts it back.
func peek(response *http.Response) []byte {
	const limit = 16 << 10
	if response.Body == nil {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, limit)) // the status alone will do
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	return start
}

func messageIn(body []byte) string {
	if !gjson.ValidBytes(body) {
		if strings.HasPrefix(http.DetectContentType(body), "text/plain") {
			return string(bytes.TrimSpace(body))
		}
		return ""
	}
	var message string
	for _, field := range gjson.GetManyBytes(body, "error.message", "message", "detail", "errors.0.message", "error", "title") {
		message = cmp.Or(message, field.Str)
	}
	return message
}

func retryAfter(header http.Header) time.Duration {
	const longest = 365 * 24 * time.Hour // keeps an absurd value from overflowing
	for _, form := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if count, err := strconv.ParseFloat(header.Get(form.name), 64); err == nil && count > 0 {
			return time.Duration(min(count*float64(form.unit), float64(longest)))
		}
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(time.Until(date), 0), longest)
	}
	return 0
}
