package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
)

const (
	// strayAfter is how far a single row lies from all others before its date may be mistyped.
	strayAfter = 14 * bill.Day
	// longestPause is the most time without rows that a file can still call idle.
	longestPause = 31 * bill.Day
)

// billedDay is one provider's rows of a day.
type billedDay struct {
	bill.Period
	rows  int
	place string
}

// cover works out the time that one provider's lines speak for. Many exports have no row for an
// idle day, but neither has a file with one mistyped date, so such days replace nothing.
func (d *draft) cover(lines []int, now time.Time) error {
	provider, measures, days := d.Lines[lines[0]].Provider, d.measuresOf(lines), d.daysOf(lines)
	var stretch bill.Period
	pause := func(p bill.Period) {
		if d.Grain == bill.Buckets && p.From.Before(p.To) {
			d.Pauses = append(d.Pauses, bill.Pause{Provider: provider, Period: p})
		}
	}
	for i, day := range days {
		apart := func(from, to int, by time.Duration) bool {
			return from < 0 || to == len(days) || days[to].From.Sub(days[from].To) > by
		}
		if day.From.After(now.AddDate(1, 0, 0)) || i > 0 && day.From.After(now.Add(bill.Day)) && apart(i-1, i, strayAfter) {
			return fmt.Errorf("%s is dated %s, which is in the future: mend the date", day.place, day.From.Format(time.DateOnly))
		}
		if !apart(i-1, i, longestPause) {
			pause(bill.Period{From: bill.DayOf(days[i-1].From).To, To: bill.DayOf(day.From).From})
		}
		if d.Grain == bill.Buckets && day.rows == 1 && len(lines) > len(days) && apart(i-1, i, strayAfter) && apart(i, i+1, strayAfter) {
			pause(bill.DayOf(day.From))
			d.Notes = append(d.Notes, fmt.Sprintf("The date of %s, %s, lies far from all others. It counts only if no other import has that day.",
				day.place, day.From.Format(time.DateOnly)))
		}
		if stretch = stretch.Union(day.Period); apart(i, i+1, longestPause) {
			for _, measure := range measures {
				d.Series = append(d.Series, bill.Series{Provider: provider, Measure: measure, Period: stretch})
			}
			stretch = bill.Period{}
		}
	}
	return nil
}

func (d *draft) daysOf(lines []int) []*billedDay {
	days := map[time.Time]*billedDay{}
	for _, i := range lines {
		key := bill.DayOf(d.Lines[i].From).From
		if days[key] == nil {
			days[key] = &billedDay{place: d.places[i]}
		}
		days[key].Period = days[key].Union(d.Lines[i].Period)
		days[key].rows++
	}
	return slices.SortedFunc(maps.Values(days), func(a, b *billedDay) int { return a.From.Compare(b.From) })
}

func (d *draft) measuresOf(lines []int) (measures []bill.Measure) {
	var tokens, embeddings, dollars bool
	for _, i := range lines {
		line := &d.Lines[i]
		// A meter with a quantity has tokens of any kind, once it is mapped.
		metered := line.Meter.Tokens != nil
		tokens, dollars = tokens || line.Usage != nil || metered, dollars || line.Cost != nil
		embeddings = embeddings || line.Usage != nil && bill.IsEmbedding(line.Model) || metered
	}
	onlyEmbeddings := strings.HasPrefix(d.Format, openAIEmbeddings.id)
	if tokens && !onlyEmbeddings {
		measures = append(measures, bill.Tokens)
	}
	if embeddings || tokens && onlyEmbeddings {
		measures = append(measures, bill.EmbeddingTokens)
	}
	if dollars {
		measures = append(measures, bill.Dollars)
	}
	return measures
}
