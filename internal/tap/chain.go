package tap

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	// resendWindow is how long after a failure an equal request counts as its resend. The longest
	// default backoff of a known library is LangGraph's 128 s.
	resendWindow = 3 * time.Minute
	// noticeLag allows for a resend that arrives before the hang-up that caused it is noticed.
	noticeLag = 250 * time.Millisecond
	// maxFailures bounds each of the two generations that are remembered.
	maxFailures = 50_000
	// maxChain ends the chain of a client that polls a broken upstream for ever.
	maxChain = 1000
)

// A chain is a request and its resends. Its id is their trace when they bring none.
type chain struct {
	id     evidence.TraceID
	length int
}

type chainEnd struct {
	chain
	failed time.Time
	// noticed marks a time that is later than the failure itself.
	noticed bool
}

func newChain() chain {
	var fresh chain
	_, _ = rand.Read(fresh.id[:]) // It never fails.
	return fresh
}

// chains remembers the chains that ended in a failure, by fingerprint, until a resend takes them up.
type chains struct {
	mu         sync.Mutex
	young, old map[fingerprint][]chainEnd
	youngSince time.Time
	youngCount int
}

// resume takes the chain that a request which began at start continues, if there is one. Of
// several it takes the one that failed first, as that one's backoff ends first.
func (c *chains) resume(request fingerprint, start time.Time) (chain, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, generation := range []map[fingerprint][]chainEnd{c.old, c.young} {
		ends := generation[request]
		i := slices.IndexFunc(ends, func(end chainEnd) bool {
			pause := start.Sub(end.failed)
			return pause <= resendWindow && (pause >= 0 || end.noticed && pause >= -noticeLag)
		})
		if i >= 0 {
			found := ends[i].chain
			generation[request] = slices.Delete(ends, i, i+1)
			return found, true
		}
	}
	return chain{}, false
}

// leave offers a chain to the next equal request.
func (c *chains) leave(request fingerprint, end chainEnd) {
	if end.length++; end.length >= maxChain {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.youngCount >= maxFailures || end.failed.Sub(c.youngSince) > resendWindow {
		c.old, c.young = c.young, map[fingerprint][]chainEnd{}
		c.youngSince, c.youngCount = end.failed, 0
	}
	c.young[request] = append(c.young[request], end)
	c.youngCount++
}
