package access

import (
	"hash/maphash"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	mostTries   = 10
	triesWindow = 5 * time.Minute
	// mostClients bounds memory. Clients past it share one allowance.
	mostClients = 10_000
)

// Tries limits how often each client may guess a token. The zero value is ready.
type Tries struct {
	// IgnoreRepeats counts a wrong token once, so that a script with an old one does not lock
	// out the others at its address.
	IgnoreRepeats bool

	mu      sync.Mutex
	clients map[netip.Prefix]failures
	swept   time.Time
}

type failures struct {
	until   time.Time
	guesses []uint64
}

var guessSeed = maphash.MakeSeed()

// Try notes a guess, and returns how long the client must wait if it had no try left.
// A right guess waits too, or the answer would tell it from a wrong one.
func (t *Tries) Try(address, guess string, right bool) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.clients == nil {
		t.clients = map[netip.Prefix]failures{}
	}
	if now.Sub(t.swept) > triesWindow {
		maps.DeleteFunc(t.clients, func(_ netip.Prefix, f failures) bool { return !now.Before(f.until) })
		t.swept = now
	}
	client := network(address)
	if _, known := t.clients[client]; !known && len(t.clients) >= mostClients {
		client = netip.Prefix{}
	}
	failed := t.clients[client]
	if !now.Before(failed.until) {
		failed = failures{until: now.Add(triesWindow)}
	}
	if len(failed.guesses) >= mostTries {
		return failed.until.Sub(now)
	}
	if hash := maphash.String(guessSeed, guess); !right && (!t.IgnoreRepeats || !slices.Contains(failed.guesses, hash)) {
		failed.guesses = append(failed.guesses, hash)
		t.clients[client] = failed
	}
	return 0
}

// network takes an IPv6 client as its /64, in which it can choose any address.
func network(address string) netip.Prefix {
	ip, _ := netip.ParseAddr(address) // clients with no address share the zero Prefix
	ip = ip.Unmap()
	prefix, _ := ip.Prefix(min(ip.BitLen(), 64))
	return prefix
}
