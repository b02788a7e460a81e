package price

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// builtInJSON is from genai-prices, under the LICENSE beside it. scripts/update-prices writes it.
//
//go:embed prices.json
var builtInJSON []byte

// BuiltIn returns the list that the binary holds.
var BuiltIn = sync.OnceValue(func() *List {
	list, err := ParseList(builtInJSON)
	if err != nil {
		panic(fmt.Errorf("built-in prices: %w", err))
	}
	return list
})

// List is a price list in the format of genai-prices.
type List struct {
	// Source says where the list came from, and Date, as 2006-01-02, when.
	Source, Date string
	providers    providers
}

// ParseList reads an array of providers, or an object that holds one. It refuses a list with
// anything in it that would misprice.
func ParseList(data []byte) (*List, error) {
	var document struct {
		Source, Date string
		Providers    providers
	}
	var into any = &document
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		into = &document.Providers
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, err
	}
	return &List{Source: document.Source, Date: document.Date, providers: document.Providers}, document.Providers.check()
}

func (list providers) check() error {
	if len(list) == 0 {
		return errors.New("it lists no providers")
	}
	for _, p := range list {
		if p == nil || p.ID == "" {
			return errors.New("a provider has no id")
		}
	}
	for _, p := range list {
		for _, id := range p.Fallbacks {
			if list.byID(id) == nil {
				return fmt.Errorf("%s falls back on %s, which is not listed", p.ID, id)
			}
		}
		for _, m := range p.Models {
			if m == nil || m.ID == "" || m.Match == nil || len(m.Prices) == 0 {
				return fmt.Errorf("a model of %s lacks its id, its match or its prices", p.ID)
			}
		}
	}
	return nil
}

// Models counts the list's entries.
func (l *List) Models() (count int) {
	for _, p := range l.providers {
		count += len(p.Models)
	}
	return count
}

// mainProviders are those whose absence makes a list partial, however long it is.
var mainProviders = []string{"openai", "anthropic", "google", "aws", "azure"}

// CheckReplaces refuses a partial list. Old models stay listed, so a whole one lacks few of an earlier one's.
func (l *List) CheckReplaces(earlier *List) error {
	now := l.providers.priced()
	var had, lost int
	for id, models := range earlier.providers.priced() {
		lostHere := 0
		for model := range models {
			if !now[id][model] {
				lostHere++
			}
		}
		if 2*lostHere > len(models) && slices.Contains(mainProviders, id) {
			return fmt.Errorf("the list is partial: it lacks %d of the %d priced models of %s", lostHere, len(models), id)
		}
		had, lost = had+len(models), lost+lostHere
	}
	if 10*lost > had {
		return fmt.Errorf("the list is partial: it lacks %d of the %d priced models of the one in use", lost, had)
	}
	return nil
}

// priced returns, by provider, the models that have a rate.
func (list providers) priced() map[string]map[string]bool {
	found := map[string]map[string]bool{}
	for _, p := range list {
		found[p.ID] = map[string]bool{}
		for _, m := range p.Models {
			if slices.ContainsFunc(m.Prices, func(c conditional) bool { return c.Prices != rates{} }) {
				found[p.ID][m.ID] = true
			}
		}
	}
	return found
}
