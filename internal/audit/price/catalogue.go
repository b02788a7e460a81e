// Package price works out what a model attempt cost, from list prices and the user's overrides.
package price

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Names come from telemetry, so both their number and their length are bounded.
const (
	maxRemembered = 4096
	MaxNameLength = 512
)

// Book is all that a catalogue is made from. The JSON names are those of the stored config.
type Book struct {
	// List is nil for the built-in one.
	List      *List      `json:"-"`
	Overrides []Override `json:"prices,omitempty"`
	// Aliases map a name as sent, such as a gateway's or a deployment's, to a priced model.
	Aliases map[string]string `json:"aliases,omitempty"`
}

// Catalogue prices attempts. It is safe for concurrent use.
type Catalogue struct {
	list *List
	// overrides are in order of precedence.
	overrides []Override
	aliases   map[string]string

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
func New(overrides []Override) *Catalogue { return Book{Overrides: overrides}.Catalogue() }

// Catalogue returns the book's catalogue. Of overrides that are equal in precedence, the first applies.
func (b Book) Catalogue() *Catalogue {
	c := &Catalogue{list: b.List, overrides: slices.Clone(b.Overrides), aliases: map[string]string{}, remembered: map[name]*match{}}
	slices.SortStableFunc(c.overrides, byPrecedence)
	for alias, model := range b.Aliases {
		c.aliases[normal(alias)] = normal(model)
	}
	return c
}

// Price returns the cost of usage at a time, or nil when the model is unpriced.
// Provider is any instrumentation's spelling, or empty.
func (c *Catalogue) Price(provider, model string, at time.Time, usage run.Usage) *run.Price {
	if len(provider)+len(model) > MaxNameLength {
		return nil
	}
	if usage.StatedUSD != nil {
		charge := run.PriceTerm{Label: "request", Tokens: 1, PerMillion: usage.StatedUSD.Shift(6), Fee: true}
		return &run.Price{USD: *usage.StatedUSD, Provider: provider, Model: model, Terms: []run.PriceTerm{charge}, Stated: true}
	}
	own, steps, usages := usage.Split(func(run.Inference) bool { return true })
	price := c.match(name{provider, model}).price(at, own)
	if price == nil {
		return nil
	}
	for i, step := range steps {
		label := strings.TrimSpace(step.Kind + " " + step.Model)
		part := c.Price(provider, cmp.Or(step.Model, model), at, usages[i])
		if part == nil {
			part = &run.Price{Unlisted: []string{"the " + label}}
		}
		for _, term := range part.Terms {
			term.Label += " (" + label + ")"
			price.Terms = append(price.Terms, term)
		}
		for _, unlisted := range part.Unlisted {
			if !slices.Contains(price.Unlisted, unlisted) {
				price.Unlisted = append(price.Unlisted, unlisted)
			}
		}
		price.USD = run.AddUSD(price.USD, part.USD)
	}
	return price
}

func (m *match) price(at time.Time, usage run.Usage) *run.Price {
	for _, o := range m.overrides {
		if !at.Before(o.From) && (o.Tier == "" || o.Tier == usage.Tier) {
			return o.price(m.listing, at, usage)
		}
	}
	if m.listing == nil {
		return nil
	}
	return m.listing.price(at, usage)
}

func (c *Catalogue) match(sent name) *match {
	c.mu.RLock()
	m := c.remembered[sent]
	c.mu.RUnlock()
	if m != nil {
		return m
	}

	list, n := cmp.Or(c.list, BuiltIn()).providers, name{normal(sent.provider), normal(sent.model)}
	meant := n
	if model, isAlias := c.aliases[n.model]; isAlias {
		meant.model = model
	}
	m = &match{listing: list.find(meant)}
	if m.listing == nil && meant != n {
		// Behind a gateway's alias can stand another provider's model.
		m.listing = list.find(name{model: meant.model})
	}
	for _, o := range c.overrides {
		if o.covers(list, n, m.listing) || o.covers(list, meant, m.listing) {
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
