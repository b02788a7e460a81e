package scrub

import (
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

// moveHome gives a trace to a log record that the audit must see, and that has none or one of no use.
func moveHome(record *evidence.Record) {
	if key := dialect.Home(record); key != nil {
		record.Trace = xxh3.HashString128(record.Origin.Service + "\x00" + strings.Join(key, "\x00")).Bytes()
	}
}
