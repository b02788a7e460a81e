package price

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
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
	Prices   []conditional
	Variants []conditional `json:"price_variants"`
}

// conditional is a set of rates and when it holds.
type conditional struct {
	When       map[string]string
	Constraint constraint
	Prices     rates
}

func (l *listing) ratesAt(at time.Time, tier string) rates {
	standard := l.model.Prices[0].Prices
	for _, c := range l.model.Prices {
		if c.Constraint.holds(at) {
			standard = c.Prices
		}
	}
	// The list gives no rates both for free models and for those whose price it does not know.
	if standard == (rates{}) && strings.HasSuffix(l.model.ID, "free") {
		return rates{Input: &rate{}, Output: &rate{}}
	}
	if l.resold || !slices.Contains(Tiers, tier) {
		return standard
	}
	var variant rates
	for _, c := range l.model.Variants {
		if len(c.When) == 1 && (c.When["processing"] == tier || c.When["service_tier"] == tier) && c.Constraint.holds(at) {
			variant = variant.over(c.Prices)
		}
	}
	return variant.over(standard)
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
	switch fields["type"] {
	case "start_date":
		c.from, err = time.Parse(time.DateOnly, fields["start_date"])
		return err
	case "time_of_date":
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
