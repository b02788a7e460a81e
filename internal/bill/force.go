package bill

import (
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// lateness is how long after midnight a provider may still add to the day before. The clouds say
// that a charge can take a day to reach their exports.
func (i *Import) lateness() time.Duration {
	if i.Cloud {
		return Day
	}
	return time.Hour
}

// Billed is the sum of an import's like lines between two edges.
type Billed struct {
	Line
	ImportID string
	// Joined is what the runs say of these calls, on a bill that lists calls. Either all of the
	// calls are in a run, each in the same way, or none is.
	Joined *Tally
}

// Edges returns the instants, beside midnights, at which an import begins or ends to speak.
// Neither billed nor logged figures may be summed across one.
func Edges(imports []Import) []time.Time {
	var edges []time.Time
	for i := range imports {
		for _, series := range imports[i].Series {
			edges = append(edges, series.From, series.To)
			if at := imports[i].At; at.Before(series.To) {
				edges = append(edges, at)
			}
		}
	}
	edges = slices.DeleteFunc(edges, func(t time.Time) bool { return t.Equal(DayOf(t).From) })
	slices.SortFunc(edges, time.Time.Compare)
	return slices.CompactFunc(edges, time.Time.Equal)
}

// source is what one import says of one measure on one day.
type source struct {
	*Import
	window Period
	lines  []*Billed
}

// statement is the sources of one provider's day, newest first, by account and measure.
type statement map[string]map[Measure][]*source

type dayKey struct {
	day      time.Time
	provider string
}

func measuresOf(line *Line) []Measure {
	var measures []Measure
	if line.Usage != nil || line.Requests != nil {
		measures = append(measures, tokenMeasure(line.Model))
	}
	if line.Cost != nil {
		measures = append(measures, Dollars)
	}
	return measures
}

func tokenMeasure(model string) Measure {
	if IsEmbedding(model) {
		return EmbeddingTokens
	}
	return Tokens
}

// authority ranks the grains. Where several describe a provider's day, only the first is used.
var authority = []Grain{Buckets, Calls, GatewayCalls}

// inForce settles which lines count, so that no charge counts twice. Imports are newest first.
func inForce(period Period, imports []Import, lines []Billed) map[dayKey]statement {
	type sourceKey struct {
		dayKey
		id      string
		measure Measure
	}
	linesOf := map[sourceKey][]*Billed{}
	for i := range lines {
		line := &lines[i]
		for _, measure := range measuresOf(&line.Line) {
			key := sourceKey{dayKey{DayOf(line.From).From, line.Provider}, line.ImportID, measure}
			linesOf[key] = append(linesOf[key], line)
		}
	}
	statements, grains := map[dayKey]statement{}, map[dayKey]Grain{}
	imports = slices.Clone(imports)
	slices.SortStableFunc(imports, func(a, b Import) int { return slices.Index(authority, a.Grain) - slices.Index(authority, b.Grain) })
	lay := func(key dayKey, measure Measure, s *source) {
		if statements[key] == nil {
			statements[key], grains[key] = statement{}, s.Grain
		}
		if grains[key] == s.Grain {
			statements[key].add(measure, s)
		}
	}
	// A source for a day on which its file pauses goes under all others, and under those with a stray row.
	var stray, idle []func()
	for i := range imports {
		imported := &imports[i]
		for _, series := range imported.Series {
			within, pauses := series.intersect(period), imported.pausesOf(series.Provider)
			for day := DayOf(within.From); day.From.Before(within.To) && series.Overlaps(period); day = DayOf(day.To) {
				key := dayKey{day.From, series.Provider}
				s := &source{imported, series.intersect(day), linesOf[sourceKey{key, imported.ID, series.Measure}]}
				switch later := func() { lay(key, series.Measure, s) }; {
				case !slices.ContainsFunc(pauses, day.Overlaps):
					lay(key, series.Measure, s)
				case len(s.lines) > 0:
					stray = append(stray, later)
				default:
					idle = append(idle, later)
				}
			}
		}
	}
	for _, later := range slices.Concat(stray, idle) {
		later()
	}
	return statements
}

// add lays an older source under those that s has.
func (s statement) add(measure Measure, older *source) {
	if s[older.Account] == nil {
		s[older.Account] = map[Measure][]*source{}
	}
	newer := s[older.Account][measure]
	if older.Grain != Buckets { // a call that two lists share was loaded from only one
		s[older.Account][measure] = append(newer, older)
		return
	}
	if covered(newer, older.window) {
		return
	}
	overlaps := func(line *Billed) bool {
		return slices.ContainsFunc(newer, func(n *source) bool { return n.window.Overlaps(line.Period) })
	}
	if slices.ContainsFunc(older.lines, func(line *Billed) bool { return overlaps(line) && !covered(newer, line.Period) }) {
		// A whole day lies under a few of its hours and cannot be split. Charges only ever
		// grow, so the larger figure is the more complete.
		if size(measure, older).GreaterThan(size(measure, newer...)) {
			s[older.Account][measure] = []*source{older}
		}
		return
	}
	older.lines = slices.DeleteFunc(slices.Clone(older.lines), overlaps)
	s[older.Account][measure] = append(newer, older)
}

// covered reports whether the sources' windows leave nothing of p open.
func covered(sources []*source, p Period) bool {
	for p.From.Before(p.To) {
		i := slices.IndexFunc(sources, func(s *source) bool { return !s.window.From.After(p.From) && s.window.To.After(p.From) })
		if i < 0 {
			return false
		}
		p.From = sources[i].window.To
	}
	return true
}

func size(measure Measure, sources ...*source) (sum decimal.Decimal) {
	for _, line := range linesIn(sources) {
		if measure == Dollars {
			sum = sum.Add(*line.Cost)
		} else if line.Usage != nil {
			sum = sum.Add(decimal.NewFromInt(line.Usage.Input + line.Usage.Output))
		}
	}
	return sum
}

func linesIn(sources []*source) (lines []*Billed) {
	for _, s := range sources {
		lines = append(lines, s.lines...)
	}
	return lines
}

// narrow keeps the lines in scope. An import that never names the scope, such as a cost report
// that is not split by key, then says nothing, which is not the same as zero.
func (s statement) narrow(account string, scope Scope, names map[string]bool) {
	for name, measures := range s {
		for measure, sources := range measures {
			measures[measure] = slices.DeleteFunc(sources, func(source *source) bool {
				source.lines = slices.DeleteFunc(slices.Clone(source.lines), func(line *Billed) bool { return !scope.matches(line.Scope) })
				return scope != Scope{} && !names[source.ID]
			})
		}
		maps.DeleteFunc(measures, func(_ Measure, sources []*source) bool { return len(sources) == 0 })
		if len(measures) == 0 || account != "" && name != account {
			delete(s, name)
		}
	}
}

// spoken is the part of its window that had passed when the source was imported.
func (s *source) spoken() Period { return s.window.intersect(Period{s.window.From, s.At}) }

// isOpen reports whether the provider may have added to the day since its latest import.
func isOpen(sources []*source) bool {
	return !slices.ContainsFunc(sources, func(s *source) bool { return s.At.After(DayOf(s.window.From).To.Add(s.lateness())) })
}

// sameTime reports whether two measures speak for the same part of the day. The reports of one
// sync are imported moments apart.
func sameTime(a, b []*source) bool {
	const slack = 10 * time.Minute
	var spans [2]Period
	for i, sources := range [][]*source{a, b} {
		for _, s := range sources {
			spans[i] = spans[i].Union(s.spoken())
		}
	}
	return spans[0].From.Sub(spans[1].From).Abs() < slack && spans[0].To.Sub(spans[1].To).Abs() < slack
}
