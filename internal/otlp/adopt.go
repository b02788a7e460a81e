package otlp

import (
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

// Adopt adds a record that was read from another format, and scrubs it as one of OTLP. Of its origin, it brings only the scope.
func (e *Export) Adopt(r evidence.Record, resource evidence.Attrs) {
	origin := e.originOf(resource)
	origin.Scope, origin.ScopeVersion = scrub.Text(r.Origin.Scope), scrub.Text(r.Origin.ScopeVersion)
	r.Origin, r.TraceState = origin, scrub.Text(r.TraceState)
	if r.Kind == evidence.Log {
		r.ID = logID(&r, 0)
	}
	e.Keep.Record(&r, 0)
	e.Records = append(e.Records, r)
}
