package audit

import (
	"cmp"
	"slices"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func (t *trace) readBreakerEvent(n *node, name string, at int64, attrs evidence.Attrs) {
	event, ok := dialect.ReadBreakerEvent(name, attrs)
	if !ok {
		return
	}
	operation := n
	if !n.isOperation() {
		operation = n.operation
	}
	if operation != nil {
		event.Target = operation.Target
		operation.breakerChanges = append(operation.breakerChanges, event.Change)
	}
	t.addBreakerEvent(event, n, at)
}

func (t *trace) addBreakerEvent(event run.BreakerEvent, n *node, at int64) {
	event.Service, event.Instance = n.record.Origin.Service, n.record.Origin.Instance
	event.Name = cmp.Or(event.Name, event.Target.Name, "unnamed")
	event.At, event.SpanID = evidence.Time(at), n.id()
	t.breakers = append(t.breakers, event)
}

// noteBreaker records what a unit's error says of a breaker, and reports whether one rejected it.
func (t *trace) noteBreaker(u *unit) (rejected bool) {
	announced := u.leaf.breakerChanges
	event, found := dialect.ReadBreakerError(u.Error)
	// An error that a nested call passed up was that call's rejection.
	if found && u.holdsUnits {
		return false
	}
	if found && !slices.Contains(announced, event.Change) {
		event.Target = u.Target
		t.addBreakerEvent(event, u.leaf, u.end)
	}
	return slices.Contains(announced, run.BreakerRejected) || found && event.Change == run.BreakerRejected
}
