// Package price works out what a model attempt cost, from list prices and the user's overrides.
package price

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// listJSON is genai-prices 0.1.13, under the LICENSE beside it. scripts/update-prices writes it.
//
//go:embed prices.json
var listJSON []byte

var listed = sync.OnceValue(func() (list providers) {
	if err := json.Unmarshal(listJSON, &list); err != nil {
		panic(fmt.Errorf("built-in prices: %w", err))
	}
	return list
})

// Names come from telemetry, so both their number and their length are bounded.
const (
	maxRemembered = 4096
	maxNameLength = 512
)

// Catalogue prices attempts. It is safe for concurrent use.
type Catalogue struct {
	// overrides are in order of precedence.
	overrides []Override

	mu         sync.RWMutex
	remembered map[name]*match
}

type name struct{ provider, model string }

// match is all that may price a name, whatever the date and usage.
type match struct {
	listing   *listing
	overrides []Override
}

// New returns the built-in catalogue with overrides laid over it.
func New(overrides []Override) *Catalogue {
	overrides = slices.Clone(overrides)
	slices.SortStableFunc(overrides, byPrecedence)
	return &Catalogue{overrides: overrides, remembered: map[name]*match{}}
}

// Revision is a hash that changes when the list prices or the overrides do.
func (c *Catalogue) Revision() string {
	hash := sha256.New()
	hash.Write(listJSON)
	_ = json.NewEncoder(hash).Encode(append([]Override{}, c.overrides...)) // Plain values into a hash.
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// Price returns the cost of usage at a time, or nil when the model is unpriced.
// Provider is any instrumentation's spelling, or empty.
func (c *Catalogue) Price(provider, model string, at time.Time, usage run.Usage) *run.Price {
	if len(provider)+len(model) > maxNameLength {
		return nil
	}
	m := c.match(name{provider, model})
	for _, o := range m.overrides {
		if !at.Before(o.From) && (o.Tier == "" || o.Tier == usage.Tier) {
			return o.rates().price(overrideProvider, o.Model, usage)
		}
	}
	if m.listing == nil {
		return nil
	}
	return m.listing.ratesAt(at, usage.Tier).price(m.listing.provider.ID, m.listing.model.ID, usage)
}

func (c *Catalogue) match(sent name) *match {
	c.mu.RLock()
	m := c.remembered[sent]
	c.mu.RUnlock()
	if m != nil {
		return m
	}

	n := name{normal(sent.provider), normal(sent.model)}
	m = &match{listing: listed().find(n)}
	for _, o := range c.overrides {
		if o.covers(n, m.listing) {
			m.overrides = append(m.overrides, o)
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.remembered) >= maxRemembered {
		clear(c.remembered)
	}
	// Clones, since a name may be a slice of a whole request.
	c.remembered[name{strings.Clone(sent.provider), strings.Clone(sent.model)}] = m
	return m
}

func normal(s string) string { return strings.ToLower(strings.TrimSpace(s)) }
