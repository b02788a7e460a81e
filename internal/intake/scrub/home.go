package scrub

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// homeTrace gives a trace to a log record that has none but that the audit must see.
// It returns zero for all others.
func homeTrace(record *evidence.Record) evidence.TraceID {
	key := dialect.Home(record)
	if key == nil {
		return evidence.TraceID{}
	}
	return xxh3.HashString128(record.Origin.Service + "\x00" + strings.Join(key, "\x00")).Bytes()
}
