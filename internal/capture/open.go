package capture

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// maxOpen bounds the spans that are held. A further one is lost only if its process dies.
const maxOpen = 10_000

// openSpans holds the spans that the hooks have begun and not ended. They are kept from the audit,
// to which a slow request would look like a broken one, until their process turns out to be dead.
type openSpans map[evidence.SpanID]evidence.Record

// hold reports whether a record is the copy of an open span. Any other replaces its copy.
func (o openSpans) hold(record *evidence.Record) bool {
	if record.Attrs.Get(evidence.HookOpen) != "true" {
		delete(o, record.ID)
		return false
	}
	if len(o) < maxOpen {
		o[record.ID] = *record
	}
	return true
}

// end returns, as failures, the spans of the processes that are gone.
func (o openSpans) end(now time.Time, isGone func(pid int) bool) (ended []evidence.Record) {
	gone := map[int]bool{}
	for id, record := range o {
		pid := pidOf(&record)
		if _, asked := gone[pid]; !asked {
			gone[pid] = isGone(pid)
		}
		if !gone[pid] {
			continue
		}
		delete(o, id)
		record.Attrs = slices.DeleteFunc(record.Attrs, func(attr evidence.Attr) bool { return attr.Key == evidence.HookOpen })
		record.Attrs.Set("error.type", "cancelled")
		record.End, record.Status, record.Message = max(now.UnixNano(), record.Start), evidence.Error, "cancelled: the process ended"
		ended = append(ended, record)
	}
	return ended
}
