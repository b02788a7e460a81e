package whatif

import (
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

type caller struct {
	service string
	target  run.Target
}

// breakers holds the imagined breakers, each shared by all runs of a service.
type breakers struct {
	after    int
	cooldown time.Duration
	byCaller map[caller]*breaker
}

type breaker struct {
	failures int
	// openUntil is zero while the breaker is closed.
	openUntil time.Time
}

// admits lets one probe through after each cooldown.
func (all *breakers) admits(who caller, at time.Time) bool {
	b := all.byCaller[who]
	if b == nil || b.openUntil.IsZero() {
		return true
	}
	if at.Before(b.openUntil) {
		return false
	}
	b.openUntil = at.Add(all.cooldown)
	return true
}

// learn tells a call's breaker how its attempt in flight ended.
func (all *breakers) learn(call *replayedCall, at time.Time) {
	attempt := call.inFlight
	if call.inFlight = nil; attempt == nil || all.after == 0 {
		return
	}
	who := caller{call.run.Service, attempt.Target}
	// A target that refuses a request is up.
	if attempt.Failure == "" || attempt.Failure.Final() {
		delete(all.byCaller, who)
		return
	}
	if all.byCaller[who] == nil {
		all.byCaller[who] = &breaker{}
	}
	b := all.byCaller[who]
	if b.failures++; b.failures >= all.after {
		b.openUntil = at.Add(all.cooldown)
	}
}
