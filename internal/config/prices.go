package config

import (
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/audit/price"
)

// PriceBook is what the file adds to the price list.
func (c *Config) PriceBook() price.Book { return price.Book{Overrides: c.Prices, Aliases: c.Aliases} }

func prices(into *[]price.Override) reader {
	lines := map[[4]string]int{}
	return list(func(n *yaml.Node) error {
		var o price.Override
		err := fields{
			"provider":       text(&o.Provider),
			"model":          modelPattern(&o.Model),
			"tier":           oneOf(&o.Tier, price.Tiers...),
			"from":           moment(&o.From),
			"input":          rate(&o.Input),
			"output":         rate(&o.Output),
			"cache_read":     optionalRate(&o.CacheRead),
			"cache_write":    optionalRate(&o.CacheWrite),
			"cache_write_1h": optionalRate(&o.CacheWrite1h),
		}.read(n, "model", "input", "output")
		if err != nil {
			return err
		}
		key := [4]string{strings.ToLower(o.Provider), strings.ToLower(o.Model), o.Tier, o.From.String()}
		if line, repeated := lines[key]; repeated {
			return errorAt(n, "%s already has a price on line %d; give one of them a from date", o.Model, line)
		}
		lines[key] = n.Line
		*into = append(*into, o)
		return nil
	})
}

func modelPattern(into *string) reader {
	return scalar(into, "a model name, with * only at its end", func(s string) (string, bool) {
		return s, price.IsPattern(s)
	})
}

func rate(into *decimal.Decimal) reader { return scalar(into, price.RateExample, price.ParseRate) }

func optionalRate(into **decimal.Decimal) reader {
	return func(n *yaml.Node) error {
		*into = new(decimal.Decimal)
		return rate(*into)(n)
	}
}

func moment(into *time.Time) reader {
	return scalar(into, "a date such as 2026-03-01, or a time such as 2026-03-01T09:00:00Z", func(s string) (time.Time, bool) {
		for _, layout := range []string{"2006-1-2", "2006/1/2", time.DateTime, time.RFC3339} {
			if at, err := time.Parse(layout, s); err == nil {
				return at.UTC(), true
			}
		}
		return time.Time{}, false
	})
}

func aliases(into *map[string]string) reader {
	return func(n *yaml.Node) error {
		*into = map[string]string{}
		return eachPair(n, func(alias, value *yaml.Node) error {
			var model string
			name := strings.ToLower(strings.TrimSpace(alias.Value))
			if _, repeated := (*into)[name]; repeated {
				return errorAt(alias, "%s already has a model; letter case does not tell names apart", alias.Value)
			}
			err := scalar(&model, "the name of a priced model", func(s string) (string, bool) { return s, s != "" && !strings.Contains(s, "*") })(value)
			(*into)[name] = model
			return err
		})
	}
}
