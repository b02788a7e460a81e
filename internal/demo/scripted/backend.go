package scripted

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Item is one record of a collection. Its "id" names it.
type Item = map[string]any

// Page is the answer to a list request.
type Page struct {
	Items      []Item    `json:"items"`
	Total      int       `json:"total"`
	HasMore    bool      `json:"has_more"`
	NextCursor string    `json:"next_cursor,omitempty"`
	ReadAt     time.Time `json:"read_at"`
}

// PageSize is the most items that one Page holds.
const PageSize = 5

// Backend is a JSON API over collections of any name, such as orders, emails or invoices:
//
//	GET    /emails?order=A-1&cursor=5   a Page of the items whose fields equal the parameters
//	GET    /emails/ID                   one item, or 404
//	POST   /emails                      adds the body as an item
//	DELETE /emails/ID                   removes the item; safe to repeat
//
// The zero value starts empty and never fails.
type Backend struct {
	// Data is the collections' content at the start. The backend owns it from then on.
	Data map[string][]Item
	// Faults holds a script for each route, such as "POST /emails" or "GET /orders".
	Faults map[string]Script
	// Deduplicates makes a POST with a known Idempotency-Key return the first one's item.
	Deduplicates bool
	// Latency is how long an answer takes, beside its fault's delay.
	Latency time.Duration

	book
	byKey map[string]Item
}

// outcome is what came of working on a request.
type outcome struct {
	status    int
	body      any
	committed bool
}

func (b *Backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var item Item
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method == http.MethodPost && (json.Unmarshal(body, &item) != nil || item == nil) {
		writeError(w, http.StatusBadRequest, "invalid_json", "The body is not a JSON object.")
		return
	}
	fault, done := b.enter(r, item)
	switch {
	case fault.slowed(b.Latency).intercept(w, r):
	case done.body == nil:
		writeError(w, done.status, "", http.StatusText(done.status))
	default:
		writeJSON(w, done.status, done.body)
	}
}

// enter does the request's work, if its fault allows, and writes it into the ledger.
func (b *Backend) enter(r *http.Request, item Item) (Fault, outcome) {
	collection, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	route := r.Method + " /" + collection

	b.mu.Lock()
	defer b.mu.Unlock()
	fault := b.Faults[route].at(len(b.entries.Of(route)))
	var done outcome
	if fault.works() {
		switch {
		case r.Method == http.MethodPost:
			done = b.add(collection, item, r.Header.Get("Idempotency-Key"))
		case r.Method == http.MethodDelete:
			done = b.remove(collection, id)
		case r.Method != http.MethodGet:
			done.status = http.StatusMethodNotAllowed
		case id == "":
			done = b.list(collection, r.URL.Query(), fault)
		default:
			done = b.get(collection, id)
		}
	}
	b.entries = append(b.entries, Entry{At: time.Now(), Route: route, Header: r.Header.Clone(), Committed: done.committed})
	return fault, done
}

func (b *Backend) add(collection string, item Item, key string) outcome {
	if first, seen := b.byKey[collection+"/"+key]; seen && key != "" && b.Deduplicates {
		return outcome{status: http.StatusOK, body: first}
	}
	if b.Data == nil {
		b.Data = map[string][]Item{}
	}
	if b.byKey == nil {
		b.byKey = map[string]Item{}
	}
	if item["id"] == nil {
		item["id"] = fmt.Sprintf("%.3s_%d", collection, 1001+len(b.entries))
	}
	b.Data[collection] = append(b.Data[collection], item)
	b.byKey[collection+"/"+key] = item
	return outcome{status: http.StatusCreated, body: item, committed: true}
}

func (b *Backend) index(collection, id string) int {
	return slices.IndexFunc(b.Data[collection], func(item Item) bool { return item["id"] == id })
}

func (b *Backend) get(collection, id string) outcome {
	i := b.index(collection, id)
	if i < 0 {
		return outcome{status: http.StatusNotFound}
	}
	return outcome{status: http.StatusOK, body: b.Data[collection][i]}
}

func (b *Backend) remove(collection, id string) outcome {
	i := b.index(collection, id)
	if i >= 0 {
		b.Data[collection] = slices.Delete(b.Data[collection], i, i+1)
	}
	return outcome{status: http.StatusOK, body: Item{"id": id, "deleted": true}, committed: i >= 0}
}

func (b *Backend) list(collection string, query url.Values, fault Fault) outcome {
	from, _ := strconv.Atoi(query.Get("cursor")) // no cursor is the first page
	query.Del("cursor")
	matches := slices.DeleteFunc(append([]Item{}, b.Data[collection]...), func(item Item) bool {
		for field := range query {
			if fmt.Sprint(item[field]) != query.Get(field) {
				return true
			}
		}
		return false
	})
	from = min(max(from, 0), len(matches))
	to := min(from+PageSize, len(matches))
	page := Page{Items: matches[from:to], Total: len(matches), HasMore: to < len(matches), ReadAt: time.Now().UTC().Truncate(time.Second)}
	if page.HasMore && fault.kind != firstPage {
		page.NextCursor = strconv.Itoa(to)
	}
	if fault.kind == stale {
		page.ReadAt = page.ReadAt.AddDate(0, 0, -1)
	}
	return outcome{status: http.StatusOK, body: page}
}

// Items returns what a collection holds now.
func (b *Backend) Items(collection string) []Item {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.Data[collection])
}
