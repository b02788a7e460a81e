package price

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// overrideProvider is the Provider of a price that an override gave.
const overrideProvider = "override"

// Tiers are the service tiers that providers name.
var Tiers = []string{"batch", "flex", "priority", "fast", "ultrafast", "scale", "reserved", "offpeak", "provisioned_throughput"}

// Override replaces a model's list prices for text. Rates are in dollars per million tokens.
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

// RateExample says what ParseRate accepts.
const RateExample = "dollars per million tokens, such as 2.50"

// No exponents: 2.5e-6 is a price per token pasted from elsewhere.
var plainAmount = regexp.MustCompile(`^\$?\d{0,9}\.?\d{1,18}$`)

// ParseRate reads a rate as people type it.
func ParseRate(text string) (_ decimal.Decimal, valid bool) {
	if !plainAmount.MatchString(text) {
		return decimal.Zero, false
	}
	amount, err := decimal.NewFromString(strings.TrimPrefix(text, "$"))
	return amount, err == nil && amount.LessThan(decimal.New(1, 9))
}

// IsPattern reports whether a text can be an Override's Model.
func IsPattern(model string) bool {
	return model != "" && !strings.Contains(strings.TrimSuffix(model, "*"), "*")
}

// HiddenBy reports whether other, where it comes first, applies to all that o does.
func (o Override) HiddenBy(other Override) bool {
	return normal(o.Model) == normal(other.Model) && ProviderID(o.Provider) == ProviderID(other.Provider) && other.Tier == "" && other.From.IsZero()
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
func (o Override) covers(list providers, n name, l *listing) bool {
	sellers := []string{list.canonical(n.provider)}
	models := []string{n.model, path.Base(n.model)}
	if l != nil {
		sellers = append(sellers, l.provider.ID)
		models = append(models, normal(l.model.ID))
	}
	if o.Provider != "" && !slices.Contains(sellers, list.canonical(normal(o.Provider))) {
		return false
	}
	stem, wild := strings.CutSuffix(normal(o.Model), "*")
	return slices.ContainsFunc(models, func(model string) bool {
		return model == stem || wild && strings.HasPrefix(model, stem)
	})
}

// price takes from the listing, which may be nil, the rates that an override cannot give.
func (o Override) price(l *listing, at time.Time, usage run.Usage) *run.Price {
	var r rates
	if l != nil {
		r, usage.WebSearches = l.standardRates(at), l.billedSearches(&usage)
	}
	flat := func(perMillion *decimal.Decimal) *rate {
		if perMillion == nil {
			return nil
		}
		return &rate{Base: *perMillion}
	}
	r[input], r[output], r[reasoning], r[request] = flat(&o.Input), flat(&o.Output), nil, nil
	r[cacheRead], r[cacheWrite] = flat(o.CacheRead), flat(o.CacheWrite)
	r[cacheWrite1h], r[cacheWrite12h] = flat(o.CacheWrite1h), r[cacheWrite].times(twelveHourFactor)
	return r.price(overrideProvider, o.Model, &usage)
}
