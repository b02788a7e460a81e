package failure_test

import (
	"testing"

	"github.com/retrylens/retrylens/internal/audit/failure"
	"github.com/retrylens/retrylens/internal/run"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status int
		text   string
		class  run.Class
		cause  string
	}{
		{503, "", run.Transient, "503"},
		{529, "", run.Transient, "529"},
		{404, "", run.Permanent, "404"},
		{422, "", run.InvalidInput, "422"},
		{409, "accounting period closed", run.Rejected, "409"},
		{409, "row lock not available", run.Transient, "409"},
		{403, "", run.Denied, "403"},
		{403, "API rate limit exceeded", run.RateLimited, "403"},
		{429, "RESOURCE_EXHAUSTED You exceeded your current quota", run.RateLimited, "429"},
		{429, "RESOURCE_EXHAUSTED GenerateRequestsPerDayPerProject", run.Permanent, "429"},
		{0, "Error code: 429 - {'error': {'code': 'insufficient_quota'}}", run.Permanent, "429"},
		{0, "RateLimitError 429 Rate limit reached for requests.", run.RateLimited, "429"},
		{0, "GET /stock/SKU-1: 503 Service Unavailable", run.Transient, "503"},
		{0, "Server error '502 Bad Gateway' for url", run.Transient, "502"},
		{0, "HTTPError 404 Client Error: Not Found for url", run.Permanent, "404"},
		{0, "room 404 is taken until 500 guests leave", run.Unclassified, ""},
		{0, "context deadline exceeded", run.Transient, failure.Timeout},
		{0, "httpx.ConnectTimeout timed out", run.Transient, failure.Unsent},
		{0, "read: connection reset by peer", run.Transient, failure.Reset},
		{200, "UND_ERR_SOCKET other side closed", run.Transient, failure.StreamCut},
		{0, "Error terminated", run.Transient, failure.StreamCut},
		{0, "asyncio.CancelledError", run.Transient, failure.Cancelled},
		{0, "Error: no such customer\n    at listOnTimeout (node:internal/timers:581:17)", run.Unclassified, ""},
	} {
		if got := failure.Classify(run.ToolTarget, c.status, c.text); got.Class != c.class || got.Cause != c.cause {
			t.Errorf("%d %q is %+v, want %s %q", c.status, c.text, got, c.class, c.cause)
		}
	}
}
