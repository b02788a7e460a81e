package run

// Bound says which way a known amount may be off. The zero value is exact.
type Bound struct {
	MayBeMore, MayBeLess bool
}

// CostBound is how the cost of the totals, and any part of it, may be off.
func (t *Totals) CostBound() Bound {
	return Bound{t.UnpricedAttempts+t.UsageMissingAttempts+t.CostAtLeastAttempts > 0, t.CostAtMostAttempts > 0}
}

// CountCostGaps counts the ways in which an attempt's cost is not exact.
func (t *Totals) CountCostGaps(a *Attempt) {
	if a.Usage != nil && a.Price == nil {
		t.UnpricedAttempts++
	}
	if a.UsageMissing {
		t.UsageMissingAttempts++
	}
	if a.CostAtMost() {
		t.CostAtMostAttempts++
	}
	if a.CostAtLeast() {
		t.CostAtLeastAttempts++
	}
}

// CostBound is how the call's cost may be off.
func (c *Call) CostBound() Bound {
	var gaps Totals
	for i := range c.Attempts {
		gaps.CountCostGaps(&c.Attempts[i])
	}
	return gaps.CostBound()
}

// Or is the bound of a sum of two amounts.
func (b Bound) Or(other Bound) Bound {
	return Bound{b.MayBeMore || other.MayBeMore, b.MayBeLess || other.MayBeLess}
}

// Sign puts ≥, ≤ or ≈ before an amount that is not exact.
func (b Bound) Sign(amount string) string { return b.pick("≥ ", "≤ ", "≈ ") + amount }

// Words is Sign for a sentence.
func (b Bound) Words(amount string) string { return b.pick("at least ", "at most ", "about ") + amount }

func (b Bound) pick(more, less, either string) string {
	switch {
	case b.MayBeMore && b.MayBeLess:
		return either
	case b.MayBeMore:
		return more
	case b.MayBeLess:
		return less
	}
	return ""
}
