package scrub

import (
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// homeTrace gives a trace to a log record that has none but that the audit must see.
// It returns zero for all others.
func homeTrace(record *evidence.Record) evidence.TraceID {
	var key []string
	switch {
	case dialect.IsBreakerEvent(dialect.EventName(record)):
		// An hour's events share a trace, so that none grows without bound.
		key = []string{"breaker", record.Origin.Instance, strconv.FormatInt(record.Start/int64(time.Hour), 10)}
	case dialect.IsClaudeCodeEvent(record), dialect.IsClaudeCodePrompt(record):
		key = []string{"claude-code", record.Attrs.Get("session.id"), record.Attrs.Get("prompt.id")}
	default:
		return evidence.TraceID{}
	}
	return xxh3.HashString128(record.Origin.Service + "\x00" + strings.Join(key, "\x00")).Bytes()
}
