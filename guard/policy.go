package guard

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says how hard to try one tool. A field that is zero or less takes its default.
type Policy struct {
	// Tries limits a call's attempts, the model's repeats included. The default is 3.
	Tries int
	// Timeout bounds one attempt. The default is 30 s, and 10 min for a model's Transport.
	Timeout time.Duration
	// FirstWait is the pause before the first retry. It doubles each time, with a quarter of jitter
	// either way. The default is 500 ms.
	FirstWait time.Duration
	// MaxWait caps a pause. A longer Retry-After is an Outage. The default is 30 s.
	MaxWait time.Duration
	// BreakAfter failed attempts in a row, over all runs, open the breaker. The default is 5.
	BreakAfter int
	// BreakFor is how long the breaker stays open before it allows one trial. The default is 30 s.
	BreakFor time.Duration
}

func (p Policy) withDefaults() Policy {
	return Policy{
		Tries:      positiveOr(p.Tries, 3),
		Timeout:    positiveOr(p.Timeout, 30*time.Second),
		FirstWait:  positiveOr(p.FirstWait, 500*time.Millisecond),
		MaxWait:    positiveOr(p.MaxWait, 30*time.Second),
		BreakAfter: positiveOr(p.BreakAfter, 5),
		BreakFor:   positiveOr(p.BreakFor, 30*time.Second),
	}
}

func positiveOr[T int | time.Duration](value, fallback T) T { return cmp.Or(max(value, 0), fallback) }

// wait is the pause after a call's nth failed attempt.
func (p Policy) wait(failures int, retryAfter time.Duration) time.Duration {
	// The library adds jitter after its cap, so the cap is lowered by as much.
	const jitter = 0.25
	ceiling := time.Duration(float64(p.MaxWait) / (1 + jitter))
	waits := backoff.ExponentialBackOff{InitialInterval: min(p.FirstWait, ceiling), Multiplier: 2, RandomizationFactor: jitter, MaxInterval: ceiling}
	var wait time.Duration
	for range failures {
		wait = waits.NextBackOff()
	}
	if retryAfter > 0 {
		// Clients that were all told the same Retry-After must not all come back at once.
		return max(wait, min(retryAfter+rand.N(wait+1), p.MaxWait))
	}
	return wait
}

// sleep reports false, and does not wait in vain, if ctx ends before the time is up.
func sleep(ctx context.Context, until time.Time) bool {
	if deadline, bounded := ctx.Deadline(); bounded && deadline.Before(until) {
		return false
	}
	select {
	case <-ctx.Done():
	case <-time.After(time.Until(until)):
	}
	return ctx.Err() == nil
}
