package auditor

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/intake/scrub"
)

const (
	// tolerableLag is how long live evidence may wait before users are told.
	tolerableLag = time.Minute
	// Every page asks, so a good answer is kept for a moment, and no page waits long for one.
	lagMemory, lagTimeout = 2 * time.Second, 2 * time.Second
)

// Health says what is wrong with the audit. It is zero when nothing is.
type Health struct {
	// Behind is how long the oldest live evidence has waited, if that is over a minute.
	Behind time.Duration
	// Failure is why the last pass failed, or why a run can neither be audited nor set aside.
	Failure string
}

type health struct {
	mutex sync.Mutex
	Health
	measured time.Time
	// failures holds each lane's, by whether it is for large runs.
	failures map[bool]string
}

// Health reports on all replicas' lag and on this process's failure. If the database does not answer, the last lag stands.
func (a *Auditor) Health(ctx context.Context) Health {
	h := &a.health
	h.mutex.Lock()
	due := h.Behind > 0 || time.Since(h.measured) > lagMemory
	if due {
		h.measured = time.Now()
	}
	known := h.Health
	h.mutex.Unlock()
	if !due {
		return known
	}
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	lag, err := a.store.AuditLag(ctx)
	if err != nil {
		return known
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.Behind = 0; lag > tolerableLag {
		h.Behind = lag.Truncate(time.Second)
	}
	return h.Health
}

// report records how a pass ended.
func (l *lane) report(err error) {
	// Another replica may have taken the run over.
	if len(l.errors) == 0 || time.Since(l.blockedAt) > tolerableLag {
		l.blocked = nil
	}
	l.health.mutex.Lock()
	defer l.health.mutex.Unlock()
	failures := l.health.failures
	if failures[l.large] = ""; cmp.Or(err, l.blocked) != nil {
		failures[l.large] = scrub.Text(cmp.Or(err, l.blocked).Error())
	}
	l.health.Failure = cmp.Or(failures[false], failures[true])
}
