package dialect

import (
	"strconv"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/scope"
)

// common is OpenTelemetry's conventions that are not about models, and names that many applications choose.
var common = sender{
	names: names{
		Text: append(scope.Attributes(),
			"event.name", "exception.message", "exception.type", "error.type", "error.message", "url.full", "url.path", "http.url", "http.target",
			"http.route", "http.response.header.retry-after", "http.response.header.retry_after",
			"service.name", "service.instance.id", "host.name", "session.id",
		),
		// A command line can hold any credential under any flag, and a stack trace quotes source code.
		Bulk:   {"process.command_args", "process.command_line", "exception.stacktrace", "http.request.body.content", "http.response.body.content"},
		Prompt: {"prompt"},
	},
}

// own is the attributes and events of docs/reference/attributes.md, and those that retrylens writes itself.
var own = sender{
	sent: func(record *evidence.Record) bool { return record.Kind == evidence.Log },
	logs: true,
	names: names{
		Text:               {"retrylens."},
		responseID:         {evidence.ResponseID},
		finishReason:       {evidence.FinishReason},
		cacheWrite1hTokens: {evidence.CacheWrite1hTokens},
	},
	home: func(record *evidence.Record) []string {
		if !record.Trace.IsZero() || !IsBreakerEvent(EventName(record)) {
			return nil
		}
		// An hour's events share a trace, so that none grows without bound.
		return []string{"breaker", record.Origin.Instance, strconv.FormatInt(record.Start/int64(time.Hour), 10)}
	},
}
