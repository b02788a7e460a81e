package audit

import (
	"net/http"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

// The OpenAI and Anthropic SDKs retry twice by default, after 0.5 s and 1 s less up to a quarter.
const (
	defaultRetries  = 2
	shortestBackoff = 1125 * time.Millisecond
	longestBackoff  = 1500 * time.Millisecond
	// slowRefusal is how long a provider may take to turn a request down.
	slowRefusal = 400 * time.Millisecond
)

// suspectedRetries infers the retries of a blind unit from its duration. Only a failure that comes
// quickly by itself qualifies: an answer or a timeout can take any time without a retry.
func (u *unit) suspectedRetries() int {
	sdk := u.Inside.Library
	if u.Role != dialect.Model || u.failure == nil || sdk != run.OpenAISDK && sdk != run.AnthropicSDK {
		return 0
	}
	status := u.failure.Status
	retried := status == http.StatusTooManyRequests || status >= http.StatusInternalServerError || u.failure.Cause == failure.Unsent
	took := time.Duration(u.end - u.Start)
	if !retried || took < shortestBackoff || took > longestBackoff+(defaultRetries+1)*slowRefusal {
		return 0
	}
	return defaultRetries
}
