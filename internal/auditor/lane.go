package auditor

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// pollGap is how soon an idle auditor sees touches that it was not told of.
const pollGap = 2 * time.Second

// A lane works through touches, one pass after another. Every touch begins in the lane for small runs,
// which hands the large ones over, so that no short run waits for a long one.
type lane struct {
	*Auditor
	large bool
	// wake tells of new touches, and alarm of one whose time has come, which cuts a pause short.
	wake, alarm chan struct{}

	// passing guards what follows.
	passing  sync.Mutex
	revision *store.Revision
	settings audit.Settings
	charged  map[uint64]bool
	// lastAudits was last cleared of old entries at swept.
	lastAudits map[evidence.TraceID]lastAudit
	swept      time.Time
	// errors counts the failures of runs that were tried alone, and blocked is why one could not be set aside.
	errors    map[evidence.TraceID]int
	blocked   error
	blockedAt time.Time
}

func newLane(a *Auditor, large bool) *lane {
	return &lane{
		Auditor: a, large: large, wake: make(chan struct{}, 1), alarm: make(chan struct{}, 1),
		charged: map[uint64]bool{}, errors: map[evidence.TraceID]int{}, lastAudits: map[evidence.TraceID]lastAudit{},
	}
}

func signal(waiting chan<- struct{}) {
	select {
	case waiting <- struct{}{}:
	default:
	}
}

// wakeFor has a stored touch's lane begin a pass when it is due.
func (a *Auditor) wakeFor(touch store.Touch) {
	l := a.smallLane
	if touch.Large {
		l = a.largeLane
	}
	time.AfterFunc(time.Until(touch.Due), func() { signal(l.alarm) })
}

func (l *lane) run(ctx context.Context) {
	waits := backoff.NewExponentialBackOff()
	waits.MaxInterval = 10 * time.Second
	var pace pace
	for ctx.Err() == nil {
		began := time.Now()
		done, err := l.pass(ctx, store.Live)
		if err != nil && ctx.Err() == nil {
			l.log.Error("the audit failed and will be repeated", "error", err)
			await(ctx, time.After(waits.NextBackOff()), nil, nil)
			continue
		}
		waits.Reset()
		// The lane for small runs looks for both.
		poll := time.After(pollGap)
		if l.large {
			poll = nil
		}
		switch {
		case done.more:
		case done.traces == 0:
			await(ctx, poll, l.wake, l.alarm)
		case !await(ctx, time.After(pace.pauseAfter(began, done, l.isWatched() || l.Hurried(ctx))), nil, l.alarm):
			await(ctx, poll, l.wake, l.alarm)
		}
	}
}

// await returns at the first of its signs, and reports whether that was the alarm.
func await(ctx context.Context, timeout <-chan time.Time, wake, alarm <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-timeout:
	case <-wake:
	case <-alarm:
		return true
	}
	return false
}
