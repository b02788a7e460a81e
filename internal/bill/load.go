package bill

import (
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/run"
)

// load is some calls of a model, with their tokens and dollars. It can be scaled and added up,
// so that a period's traffic can be changed one cause at a time.
type load struct {
	calls, input, output, read, written float64
	useful, retries, loops              float64
}

func loadOf(u *Use) load {
	return load{
		float64(u.Calls), float64(u.Input), float64(u.Output), float64(u.CacheRead), float64(u.CacheWrite),
		u.CostUSD.InexactFloat64(), u.AllUSD.Sub(u.CostUSD).Sub(u.LoopUSD).InexactFloat64(), u.LoopUSD.InexactFloat64(),
	}
}

func (l load) usd() float64 { return l.useful + l.retries + l.loops }

// plus returns l with n times other.
func (l load) plus(n float64, other load) load {
	return load{
		l.calls + n*other.calls, l.input + n*other.input, l.output + n*other.output, l.read + n*other.read, l.written + n*other.written,
		l.useful + n*other.useful, l.retries + n*other.retries, l.loops + n*other.loops,
	}
}

// costing returns l with another cost of its calls. Waste stays the same share of it.
func (l load) costing(useful float64) load {
	if l.useful > 0 && useful > 0 {
		l.retries, l.loops = l.retries*useful/l.useful, l.loops*useful/l.useful
	}
	l.useful = useful
	return l
}

func (l load) at(r rates) load { return l.costing(r.of(l)) }

// rates are dollars for a token of each class, and for a call where no token has a price.
type rates struct{ input, read, written, output, call float64 }

func (r rates) of(l load) float64 {
	return (l.input-l.read-l.written)*r.input + l.read*r.read + l.written*r.written + l.output*r.output + l.calls*r.call
}

// ratesOf scales list prices to what the calls really cost, which tiers may have changed.
func ratesOf(u *Use, at time.Time, prices audit.Pricer) rates {
	list := func(one run.Usage) float64 {
		if price := prices.Price(u.Provider, u.Model, at, one); price != nil {
			return price.USD.InexactFloat64()
		}
		return 0
	}
	l := loadOf(u)
	for _, r := range []rates{
		{list(run.Usage{Input: 1}), list(run.Usage{Input: 1, CacheRead: 1}), list(run.Usage{Input: 1, CacheWrite: 1}), list(run.Usage{Output: 1}), 0},
		{1, 1, 1, 1, 0},
		{call: 1},
	} {
		if r.of(l) > 0 {
			scale := l.useful / r.of(l)
			return rates{r.input * scale, r.read * scale, r.written * scale, r.output * scale, r.call * scale}
		}
	}
	return rates{}
}

func ratio[N int64 | float64](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
