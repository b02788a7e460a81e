package price

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// listing is a model as one provider sells it.
type listing struct {
	provider *provider
	model    *model
	// resold models are another provider's entry, whose batch and tier rates do not carry over.
	resold bool
}

type model struct {
	ID    string
	Match *matcher
	// Prices are in rising precedence, Variants in falling.
	Prices   schedule
	Variants []conditional `json:"price_variants"`
}

// conditional is a set of rates and when it holds.
type conditional struct {
	When       map[string]string
	Constraint constraint
	Prices     rates
}

type schedule []conditional

// UnmarshalJSON also reads one set of rates that always holds.
func (s *schedule) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]conditional)(s))
	}
	*s = make(schedule, 1)
	return json.Unmarshal(data, &(*s)[0].Prices)
}

func (l *listing) price(at time.Time, u run.Usage) *run.Price {
	r := l.standardRates(at)
	var unlisted []string
	if u.Tier != "" {
		var listed bool
		if r, listed = l.inTier(r, at, u.Tier); !listed {
			unlisted = append(unlisted, "the tier "+u.Tier)
		}
	}
	if u.Geo != "" {
		if factor, known := geoFactors[[2]string{l.provider.ID, u.Geo}]; known {
			r = r.times(factor)
		} else {
			unlisted = append(unlisted, "the geography "+u.Geo)
		}
	}
	if u.CacheWrite12h > 0 && r[cacheWrite12h] == nil {
		r[cacheWrite12h] = r[cacheWrite].times(twelveHourFactor)
	}
	u.WebSearches = l.billedSearches(&u)
	price := r.price(l.provider.ID, l.model.ID, &u)
	if price != nil && !u.Waived {
		price.Unlisted = append(unlisted, price.Unlisted...)
	}
	return price
}

func (l *listing) standardRates(at time.Time) rates {
	standard := &l.model.Prices[0].Prices
	for i := range l.model.Prices {
		if c := &l.model.Prices[i]; c.Constraint.holds(at) {
			standard = &c.Prices
		}
	}
	// The list gives no rates both for free models and for those whose price it does not know.
	if *standard == (rates{}) && strings.HasSuffix(l.model.ID, "free") {
		return rates{input: &rate{}, output: &rate{}}
	}
	return *standard
}

// inTier returns the standard rates, and false, where the tier has none of its own.
func (l *listing) inTier(standard rates, at time.Time, tier string) (_ rates, listed bool) {
	if l.resold {
		return standard, false
	}
	var variant rates
	for i := range l.model.Variants {
		c := &l.model.Variants[i]
		if len(c.When) == 1 && cmp.Or(c.When["processing"], c.When["service_tier"], c.When["speed"]) == tier && c.Constraint.holds(at) {
			variant, listed = variant.over(c.Prices), true
		}
	}
	if factor, known := tierFactors[[3]string{l.provider.ID, l.model.ID, tier}]; known && !listed {
		return standard.times(factor), true
	}
	return variant.over(standard), listed
}

// constraint is a first day or a daily window in UTC. The zero value always holds.
type constraint struct {
	from           time.Time
	opens, lasting time.Duration
}

const day = 24 * time.Hour

// UnmarshalJSON refuses a kind of constraint that it does not know, which would misprice.
func (c *constraint) UnmarshalJSON(data []byte) (err error) {
	var fields map[string]string
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	delete(fields, "type")
	switch {
	case fields == nil:
		return nil
	case len(fields) == 1 && fields["start_date"] != "":
		c.from, err = time.Parse(time.DateOnly, fields["start_date"])
		return err
	case len(fields) == 2 && fields["start_time"] != "":
		const layout = "15:04:05Z07:00"
		start, startErr := time.Parse(layout, fields["start_time"])
		end, endErr := time.Parse(layout, fields["end_time"])
		c.opens = timeOfDay(start)
		c.lasting = timeOfDay(end.Add(-c.opens))
		return errors.Join(startErr, endErr)
	}
	return fmt.Errorf("unknown constraint %s", data)
}

func (c *constraint) holds(at time.Time) bool {
	return !at.Before(c.from) && (c.lasting == 0 || timeOfDay(at.Add(-c.opens)) < c.lasting)
}

func timeOfDay(t time.Time) time.Duration { return t.Sub(t.Truncate(day)) }
