package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/audit/price"
)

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
		return s, s != "" && !strings.Contains(strings.TrimSuffix(s, "*"), "*")
	})
}

// No exponents: 2.5e-6 is a price per token pasted from elsewhere.
var plainAmount = regexp.MustCompile(`^\$?\d*\.?\d+$`)

func rate(into *decimal.Decimal) reader {
	return scalar(into, "dollars per million tokens, such as 2.50", func(s string) (decimal.Decimal, bool) {
		amount, err := decimal.NewFromString(strings.TrimPrefix(s, "$"))
		return amount, err == nil && plainAmount.MatchString(s)
	})
}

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
