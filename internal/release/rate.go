// Package release says whether runs got better or worse from one version or period to another, and
// whether a finding that was marked fixed has stayed away. It is pure.
package release

import (
	"math"

	"github.com/shopspring/decimal"
)

// z is how many standard errors a 95% interval reaches to either side.
const z = 1.96

// Rate is a figure per run or per call, with its 95% interval. The JSON names here are those of the API.
type Rate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Dollars is a Rate of money.
type Dollars struct {
	Value decimal.Decimal `json:"value"`
	Low   decimal.Decimal `json:"low"`
	High  decimal.Decimal `json:"high"`
}

func (r Rate) dollars() Dollars {
	usd := func(amount float64) decimal.Decimal { return decimal.NewFromFloat(amount).Round(9) }
	return Dollars{usd(r.Value), usd(r.Low), usd(r.High)}
}

// Moments are the sum of a figure over some runs, and the sum of its squares.
type Moments struct{ Sum, Squares float64 }

func (m *Moments) add(other Moments) { m.Sum, m.Squares = m.Sum+other.Sum, m.Squares+other.Squares }

// estimate is a mean with the square of its standard error.
type estimate struct{ mean, variance float64 }

func (m Moments) per(runs int64) estimate {
	if runs == 0 {
		return estimate{}
	}
	n := float64(runs)
	mean := m.Sum / n
	return estimate{mean, max(m.Squares/n-mean*mean, 0) / max(n-1, 1)}
}

func (e estimate) minus(other estimate) estimate {
	return estimate{e.mean - other.mean, e.variance + other.variance}
}

func (e estimate) times(factor float64) Rate {
	margin := z * math.Sqrt(e.variance)
	return Rate{e.mean * factor, (e.mean - margin) * factor, (e.mean + margin) * factor}
}

// rate is for a figure that cannot be negative.
func (e estimate) rate() Rate {
	r := e.times(1)
	r.Low = max(r.Low, 0)
	return r
}

// share uses Wilson's interval, which also holds where none or all were hit.
func share(hits, of int64) Rate {
	if of == 0 {
		return Rate{High: 1}
	}
	n := float64(of)
	p, spread := float64(hits)/n, z*z/n
	middle, margin := (p+spread/2)/(1+spread), z*math.Sqrt(p*(1-p)/n+spread/(4*n))/(1+spread)
	return Rate{p, min(p, max(middle-margin, 0)), max(p, min(middle+margin, 1))}
}

// tellingCount is how often a finding must be expected for its absence to mean something:
// where three are expected, none shows one time in twenty.
const tellingCount = 3

// wouldHaveShown reports whether a finding at this rate would almost surely be in one of so many runs.
func wouldHaveShown(rate float64, runs int64) bool { return rate*float64(runs) >= tellingCount }
