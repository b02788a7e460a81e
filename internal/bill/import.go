package bill

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Series is what a file says all about: one measure of one provider over a period.
type Series struct {
	Provider string  `json:"provider"`
	Measure  Measure `json:"measure"`
	Period
}

// Pause is days within a provider's series for which a file has no row, or only a stray one. The
// file replaces nothing there, and counts only if no other import speaks for them.
type Pause struct {
	Provider string `json:"provider"`
	Period
}

// firm returns the time of one of the series, without the pauses.
func (s *Summary) firm(series Series) []Period {
	return without([]Period{series.Period}, s.pausesOf(series.Provider))
}

func (s *Summary) pausesOf(provider string) (pauses []Period) {
	for _, pause := range s.Pauses {
		if pause.Provider == provider {
			pauses = append(pauses, pause.Period)
		}
	}
	return pauses
}

// without returns the parts of periods that lie in none of the holes.
func without(periods, holes []Period) []Period {
	for _, hole := range holes {
		var rest []Period
		for _, p := range periods {
			if !p.Overlaps(hole) {
				rest = append(rest, p)
				continue
			}
			if p.From.Before(hole.From) {
				rest = append(rest, Period{p.From, hole.From})
			}
			if p.To.After(hole.To) {
				rest = append(rest, Period{hole.To, p.To})
			}
		}
		periods = rest
	}
	return periods
}

// Summary describes a file that was read.
type Summary struct {
	Totals
	Format string `json:"format"`
	Title  string `json:"title"`
	Grain  Grain  `json:"grain"`
	// Cloud marks the bill of a whole account, of which only the model rows are kept.
	Cloud bool `json:"cloud,omitempty"`
	// Series is empty for a file without figures.
	Series []Series `json:"series"`
	Pauses []Pause  `json:"pauses,omitempty"`
	// Period is the time that the file speaks for, idle stretches included.
	Period
	Rows int `json:"rows"`
	// OtherRows and OtherUSD are what a cloud's bill holds of other services. Their dollars are
	// nil if they are in a currency with no rate.
	OtherRows int64            `json:"other_rows,omitempty"`
	OtherUSD  *decimal.Decimal `json:"other_usd,omitempty"`
	// UnknownMeters are the costliest of those whose model is not known. They are in the total.
	UnknownMeters []MeterCost `json:"unknown_meters,omitempty"`
	// Notes say what the reader left out or could not know.
	Notes []string `json:"notes,omitempty"`
}

// File is a bill as it was read.
type File struct {
	Summary
	Lines []Line `json:"-"`
	// Unfit says why the file cannot be imported, though its totals are known.
	Unfit error `json:"-"`
}

// Import is a stored file.
type Import struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Account keeps apart bills of one provider that describe different calls.
	Account string    `json:"account,omitempty"`
	At      time.Time `json:"imported_at,omitzero"`
	// Synced marks a report that was pulled from an admin API.
	Synced bool `json:"synced,omitempty"`
	// Replaced is worked out when imports are listed.
	Replaced Replacement `json:"replaced,omitempty"`
	Summary
}

// Replacement says how much of an import later ones have replaced.
type Replacement string

// The replacements. It is empty for an import that counts in full.
const (
	Wholly Replacement = "wholly"
	Partly Replacement = "partly"
)

// Replaces returns the time for which i takes the place of an earlier import, and false if
// there is none. Between lists of calls, that holds only for the calls that both list.
func (i *Import) Replaces(earlier *Import) (shared Period, ok bool) {
	if i.Grain != earlier.Grain || i.Grain == Buckets && i.Account != earlier.Account {
		return shared, false
	}
	return i.shares(earlier, true)
}

// MayRepeat returns the time for which both imports count, though they are of one provider. That
// is right for two organisations, and counts twice if one of them got its account by mistake.
func (i *Import) MayRepeat(earlier *Import) (shared Period, ok bool) {
	if i.Grain != Buckets || earlier.Grain != Buckets || i.Account == earlier.Account || earlier.Replaced == Wholly {
		return shared, false
	}
	return i.shares(earlier, false)
}

func (i *Import) shares(earlier *Import, sameMeasure bool) (shared Period, ok bool) {
	for _, s := range i.Series {
		for _, e := range earlier.Series {
			if s.Provider != e.Provider || sameMeasure && s.Measure != e.Measure || !s.Overlaps(e.Period) {
				continue
			}
			for _, p := range without([]Period{s.intersect(e.Period)}, slices.Concat(i.pausesOf(s.Provider), earlier.pausesOf(s.Provider))) {
				shared, ok = shared.Union(p), true
			}
		}
	}
	return shared, ok
}

// Outdates reports whether i says all that an earlier import said.
func (i *Import) Outdates(earlier *Import) bool {
	both := []Import{*i, *earlier}
	MarkReplaced(both)
	return i.Format == earlier.Format && both[1].Replaced == Wholly
}

// MarkReplaced sets Replaced in imports, which are newest first.
func MarkReplaced(imports []Import) {
	type key struct {
		account, provider string
		measure           Measure
	}
	spoken := map[key][]Period{}
	for i := range imports {
		imported := &imports[i]
		if imported.Grain != Buckets {
			continue
		}
		var lost, kept bool
		for _, s := range imported.Series {
			k, firm := key{imported.Account, s.Provider, s.Measure}, imported.firm(s)
			left := without(firm, spoken[k])
			lost, kept = lost || !slices.Equal(left, firm), kept || len(left) > 0
			kept = kept || len(firm) == 0 && len(without([]Period{s.Period}, spoken[k])) > 0
			spoken[k] = append(spoken[k], left...)
		}
		switch imported.Replaced = ""; {
		case lost && kept:
			imported.Replaced = Partly
		case lost:
			imported.Replaced = Wholly
		}
	}
}
