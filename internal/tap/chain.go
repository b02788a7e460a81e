package tap

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"slices"
	"strconv"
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
	// headless marks one that began with a resend: another client took up the failure before it.
	headless bool
}

type chainEnd struct {
	chain
	failed time.Time
	// noticed marks a time that is later than the failure itself.
	noticed bool
}

func newChain(header http.Header) chain {
	fresh := chain{headless: isDeclaredResend(header)}
	_, _ = rand.Read(fresh.id[:]) // It never fails.
	return fresh
}

func isDeclaredResend(header http.Header) bool {
	retries, _ := strconv.Atoi(cmp.Or(header.Get("X-Stainless-Retry-Count"), "0"))
	return retries > 0
}

// failures is what is remembered of one request.
type failures struct {
	ends []chainEnd
	// crowded is when two chains of it were last open at a time, which one client cannot bring about.
	crowded time.Time
}

// chains remembers the chains that ended in a failure, by fingerprint, until a resend takes them up.
type chains struct {
	mu         sync.Mutex
	young, old map[fingerprint]*failures
	youngSince time.Time
	youngCount int
}

// resume takes the chain that a request which began at start continues, if there is one. Of
// several it takes the one that failed first, as that one's backoff ends first.
func (c *chains) resume(request fingerprint, start time.Time) (chain, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, known := range []*failures{c.old[request], c.young[request]} {
		if known == nil {
			continue
		}
		i := slices.IndexFunc(known.ends, func(end chainEnd) bool {
			pause := start.Sub(end.failed)
			return pause <= resendWindow && (pause >= 0 || end.noticed && pause >= -noticeLag)
		})
		if i >= 0 {
			found := known.ends[i].chain
			known.ends = slices.Delete(known.ends, i, i+1)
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
		c.old, c.young = c.young, map[fingerprint]*failures{}
		c.youngSince, c.youngCount = end.failed, 0
	}
	known := c.young[request]
	if known == nil {
		known = &failures{}
		c.young[request] = known
	}
	if len(known.ends) > 0 {
		known.crowded = end.failed
	}
	known.ends = append(known.ends, end)
	c.youngCount++
}

// crowded reports whether several clients have lately been failing with a request.
func (c *chains) crowded(request fingerprint) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc([]*failures{c.old[request], c.young[request]}, func(known *failures) bool {
		return known != nil && time.Since(known.crowded) <= resendWindow
	})
}
