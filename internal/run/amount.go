package run

import (
	"cmp"

	"github.com/shopspring/decimal"
)

// Figures are totals with what their evidence may lack. Every page, export and message takes its money from here.
type Figures struct {
	*Totals
	// Blind totals may lack retries. Partial ones, from sampled or cut runs, may lack anything.
	Blind, Partial bool
	// Sighted says that only some of the runs are blind, so that what the others show is a lower bound.
	Sighted bool
}

// Amount is money with how well it is known.
type Amount struct {
	USD decimal.Decimal
	Bound
	// Unknown is "unpriced" or "unknown" where none of the amount is known, which is not $0.
	Unknown string
}

// Cost is that of all attempts.
func (f Figures) Cost() Amount { return f.amount(f.CostUSD, f.CostBound().MayBeMore) }

// RetryCost is exact beside an attempt with no price, unless that attempt was itself wasted.
func (f Figures) RetryCost() Amount {
	return f.amount(f.RetryCostUSD, f.UncostedRetryAttempts > 0).orHidden(f)
}

// LoopCost is that of the model turns that went round a loop.
func (f Figures) LoopCost() Amount { return f.amount(f.LoopCostUSD, f.UncostedLoopAttempts > 0) }

// Waste is retry cost plus loop cost.
func (f Figures) Waste() Amount {
	return f.amount(f.WasteUSD(), f.UncostedRetryAttempts+f.UncostedLoopAttempts > 0).orHidden(f)
}

func (f Figures) amount(usd decimal.Decimal, uncosted bool) Amount {
	a := Amount{USD: usd}
	switch {
	case !usd.IsZero():
		a.Bound = Bound{MayBeMore: uncosted || f.Partial, MayBeLess: f.CostAtMostAttempts > 0}
	case uncosted && f.UnpricedAttempts > 0:
		a.Unknown = "unpriced"
	case uncosted:
		a.Unknown = "unknown"
	}
	return a
}

// orHidden allows for the retries of model calls that a blind service does not show.
func (a Amount) orHidden(f Figures) Amount {
	switch {
	case !f.Blind || f.ModelAttempts == 0 || a.Unknown != "":
	case a.USD.IsZero() && !f.Sighted:
		a.Unknown = "unknown"
	default:
		a.MayBeMore = true
	}
	return a
}

// Text writes the amount with its sign, or says that it is not known.
func (a Amount) Text(money func(decimal.Decimal) string) string {
	return cmp.Or(a.Unknown, a.Sign(money(a.USD)))
}

// Per is the amount's share for each of so many.
func (a Amount) Per(count int64) Amount {
	a.USD = a.USD.DivRound(decimal.NewFromInt(count), 9)
	return a
}

// Figures returns the run's totals with what its evidence may lack.
func (r *Run) Figures() Figures {
	return Figures{Totals: &r.Totals, Blind: len(r.Visibility.Blind) > 0, Partial: r.Cut}
}

// Uncosted counts the call's attempts that belong to retry cost, and to loop cost, and whose cost is not wholly known.
func (c *Call) Uncosted() (retried, looped int64) {
	for i := range c.Attempts {
		switch a := &c.Attempts[i]; {
		case !a.UsageMissing && (a.Usage == nil || a.Price != nil) && !a.CostAtLeast():
		case a != c.Last() || c.Redone || c.AskedAgain:
			retried++
		case c.Loop > 0:
			looped++
		}
	}
	return retried, looped
}

// CountUncosted works out the run's wasted attempts whose cost is not wholly known.
func (r *Run) CountUncosted() {
	r.UncostedRetryAttempts, r.UncostedLoopAttempts = 0, 0
	for i := range r.Calls {
		retried, looped := r.Calls[i].Uncosted()
		r.UncostedRetryAttempts, r.UncostedLoopAttempts = r.UncostedRetryAttempts+retried, r.UncostedLoopAttempts+looped
	}
}
