package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/format"
)

// draft is a file's lines, the idle ones included, before they are summed up.
type draft struct {
	bill.File
	// places name each line's row.
	places []string
	// remarks are the notes that are never cut short.
	remarks []string
	// parts tell the files of a cloud's export apart.
	parts []string
}

func newDraft(table *sheet.Table, id, title string, grain bill.Grain) *draft {
	d := &draft{}
	if d.Summary = (bill.Summary{Format: id + "-csv", Title: title, Grain: grain, Notes: table.Notes}); table.IsJSON() {
		d.Format = id + "-json"
	}
	return d
}

func (d *draft) add(line bill.Line, place string) {
	d.Lines, d.places = append(d.Lines, line), append(d.places, place)
}

func (d *draft) remark(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.remarks, text) {
		d.remarks = append(d.remarks, text)
	}
}

// join adds another part of the same export.
func (d *draft) join(part *draft) error {
	switch {
	case !d.Cloud || part.Format != d.Format:
		return errNotParts
	case slices.Contains(d.parts, part.parts[0]):
		return errors.New("it holds the same as an earlier part")
	}
	d.Lines, d.places, d.parts = append(d.Lines, part.Lines...), append(d.places, part.places...), append(d.parts, part.parts...)
	d.Notes, d.Unfit, d.OtherRows = append(d.Notes, part.Notes...), cmp.Or(d.Unfit, part.Unfit), d.OtherRows+part.OtherRows
	if d.OtherUSD != nil && part.OtherUSD != nil {
		d.OtherUSD = new(d.OtherUSD.Add(*part.OtherUSD))
	} else {
		d.OtherUSD = nil
	}
	if !part.From.IsZero() {
		d.Period = d.Union(part.Period)
	}
	for _, text := range part.remarks {
		d.remark("%s", text)
	}
	return nil
}

// summarise gives the lines their width, sums them, and drops the idle ones.
func (d *draft) summarise(now time.Time) (*bill.File, error) {
	file, width := &d.File, bucketWidth(d.Lines)
	byProvider := map[string][]int{}
	for i := range file.Lines {
		line := &file.Lines[i]
		if !line.From.IsZero() {
			if line.To.IsZero() {
				line.From = line.From.Truncate(width)
				line.To = line.From.Add(width)
			}
			file.Period = file.Union(line.Period)
			byProvider[line.Provider] = append(byProvider[line.Provider], i)
		}
		file.Add(line)
		if strings.ContainsRune(line.Key+line.Project+line.Workspace+line.Model, utf8.RuneError) {
			d.remark("Some letters in names are not UTF-8 and show as �. No figure is affected; save the file as CSV UTF-8 to keep them.")
		}
	}
	file.Series = []bill.Series{}
	for _, provider := range slices.Sorted(maps.Keys(byProvider)) {
		if err := d.cover(byProvider[provider], now); err != nil {
			return nil, err
		}
	}
	d.noteBlanks()
	file.Lines = slices.DeleteFunc(file.Lines, isIdle)
	if file.Rows = len(file.Lines); file.Cloud {
		d.summariseCloud()
	}
	if len(file.Series) == 0 {
		file.Unfit = cmp.Or(file.Unfit, errNoFigures)
	}
	file.Notes = slices.Concat(fewNotes(file.Notes), d.remarks)
	return file, nil
}

func (d *draft) summariseCloud() {
	if d.Rows == 0 {
		d.Unfit = fmt.Errorf("it was read as %q, and none of its %s is a charge for a model", d.Title, format.Plural(d.OtherRows, "row"))
		d.CostUSD = &decimal.Zero
	}
	if d.OtherRows > 0 && d.OtherUSD != nil {
		d.remark("Left out %s of other services, worth %s.", format.Plural(d.OtherRows, "row"), format.Money(*d.OtherUSD))
	} else if d.OtherRows > 0 {
		d.remark("Left out %s of other services.", format.Plural(d.OtherRows, "row"))
	}
	unknown := map[string]decimal.Decimal{}
	for i := range d.Lines {
		if line := &d.Lines[i]; line.IsUnknown() {
			unknown[line.Meter.Name] = unknown[line.Meter.Name].Add(*line.Cost)
		}
	}
	for name, usd := range unknown {
		d.UnknownMeters = append(d.UnknownMeters, bill.MeterCost{Meter: name, USD: usd})
	}
	slices.SortFunc(d.UnknownMeters, func(a, b bill.MeterCost) int { return cmp.Or(b.USD.Cmp(a.USD), cmp.Compare(a.Meter, b.Meter)) })
	const mostListed = 50
	if len(unknown) > mostListed {
		d.UnknownMeters = d.UnknownMeters[:mostListed]
		d.remark("%s are not known, and only the costliest are listed.", format.Plural(len(unknown), "meter"))
	}
}

func isIdle(l bill.Line) bool {
	return l.Model+l.Item+l.CallID+l.Meter.Name == "" && (l.Requests == nil || *l.Requests == 0) &&
		(l.Usage == nil || l.Usage.Input+l.Usage.Output == 0) && (l.Cost == nil || l.Cost.IsZero())
}

// bucketWidth is the widest of a day, an hour and a minute on which all rows start.
func bucketWidth(lines []bill.Line) time.Duration {
	for _, width := range []time.Duration{bill.Day, time.Hour} {
		if !slices.ContainsFunc(lines, func(l bill.Line) bool { return !l.From.Truncate(width).Equal(l.From) }) {
			return width
		}
	}
	return time.Minute
}

func fewNotes(notes []string) []string {
	const shown = 5
	if len(notes) <= shown+1 {
		return notes
	}
	return append(notes[:shown], fmt.Sprintf("Left out %d more such rows.", len(notes)-shown))
}

func (d *draft) noteBlanks() {
	note := func(figure string, inFile bool, blank func(*bill.Line) bool) {
		count, rows, first := 0, 0, ""
		for i := range d.Lines {
			if isIdle(d.Lines[i]) {
				continue
			}
			if rows++; blank(&d.Lines[i]) {
				count, first = count+1, cmp.Or(first, d.places[i])
			}
		}
		if inFile && count > 0 {
			d.remark("No %s in %d of %d rows, the first being %s, so that total is a lower bound.", figure, count, rows, first)
		}
	}
	note("cost", d.CostUSD != nil || d.Grain != bill.Buckets, func(l *bill.Line) bool { return l.Cost == nil })
	note("token counts", d.InputTokens != nil, func(l *bill.Line) bool { return l.Usage == nil && l.Item == "" })
	note("request count", d.Requests != nil, func(l *bill.Line) bool { return l.Requests == nil && l.Item == "" })
}
