package price

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// overrideProvider is the Provider of a price that an override gave.
const overrideProvider = "override"

// Tiers are the service tiers that can have a rate of their own.
var Tiers = []string{"batch", "flex", "priority", "fast"}

// Override replaces a model's list price whole. Rates are in dollars per million tokens.
type Override struct {
	// Provider is empty for any provider.
	Provider string
	// Model is a name as sent or as listed. A final * stands for any ending.
	Model string
	// Tier is empty for any tier.
	Tier string
	// From is the first moment that it applies; zero is always.
	From time.Time

	Input, Output decimal.Decimal
	// A nil CacheRead or CacheWrite is Input, and a nil CacheWrite1h is CacheWrite.
	CacheRead, CacheWrite, CacheWrite1h *decimal.Decimal
}

// byPrecedence puts the most specific first, and of equals the latest.
func byPrecedence(a, b Override) int {
	stemA, wildA := strings.CutSuffix(a.Model, "*")
	stemB, wildB := strings.CutSuffix(b.Model, "*")
	return cmp.Or(
		falseFirst(wildA, wildB),
		cmp.Compare(len(stemB), len(stemA)),
		falseFirst(a.Provider == "", b.Provider == ""),
		falseFirst(a.Tier == "", b.Tier == ""),
		b.From.Compare(a.From),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// covers reports whether the override is for a name, whose listing may be nil.
func (o Override) covers(n name, l *listing) bool {
	sellers := []string{listed().canonical(n.provider)}
	models := []string{n.model, path.Base(n.model)}
	if l != nil {
		sellers = append(sellers, l.provider.ID)
		models = append(models, normal(l.model.ID))
	}
	if o.Provider != "" && !slices.Contains(sellers, listed().canonical(normal(o.Provider))) {
		return false
	}
	stem, wild := strings.CutSuffix(normal(o.Model), "*")
	return slices.ContainsFunc(models, func(model string) bool {
		return model == stem || wild && strings.HasPrefix(model, stem)
	})
}

func (o Override) rates() rates {
	flat := func(perMillion *decimal.Decimal) *rate {
		if perMillion == nil {
			return nil
		}
		return &rate{Base: *perMillion}
	}
	return rates{
		Input: flat(&o.Input), Output: flat(&o.Output),
		CacheRead: flat(o.CacheRead), CacheWrite: flat(o.CacheWrite), CacheWrite1h: flat(o.CacheWrite1h),
	}
}
