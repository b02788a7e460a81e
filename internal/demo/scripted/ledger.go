package scripted

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// Entry is one request that reached a server.
type Entry struct {
	At time.Time
	// Route is the method and the collection, as in "POST /emails", or the model's name.
	Route  string
	Header http.Header
	// ResponseID and Billed are set when a provider did the work.
	ResponseID string
	Billed     Usage
	// Committed is set when the request changed a backend's data.
	Committed bool
}

// Ledger lists requests in the order of their arrival.
type Ledger []Entry

// Of returns the requests to one route.
func (l Ledger) Of(route string) Ledger {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return e.Route != route })
}

// Commits counts the requests that changed data.
func (l Ledger) Commits() int {
	commits := 0
	for _, entry := range l {
		if entry.Committed {
			commits++
		}
	}
	return commits
}

// Billed adds up the tokens that the provider charges for.
func (l Ledger) Billed() Usage {
	var sum Usage
	for _, entry := range l {
		sum.Input += entry.Billed.Input
		sum.Cached += entry.Billed.Cached
		sum.Output += entry.Billed.Output
	}
	return sum
}

// book is the ledger of a running server. Its lock also guards the server's data.
type book struct {
	mu      sync.Mutex
	entries Ledger
}

// Ledger returns the requests so far. A request is entered before it is answered.
func (b *book) Ledger() Ledger {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.entries)
}
