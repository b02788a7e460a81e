package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/retrylens/retrylens/internal/bill"
)

// summarise gives the lines their width, sums them, and drops the idle ones.
func summarise(file *bill.File) {
	width := bucketWidth(file.Lines)
	garbled := false
	byProvider := map[string][]*bill.Line{}
	for i := range file.Lines {
		line := &file.Lines[i]
		if line.To.IsZero() {
			line.From = line.From.Truncate(width)
			line.To = line.From.Add(width)
		}
		file.Period = file.Union(line.Period)
		file.Add(line)
		byProvider[line.Provider] = append(byProvider[line.Provider], line)
		garbled = garbled || strings.ContainsRune(line.Key+line.Project+line.Workspace+line.Model, utf8.RuneError)
	}
	file.Series = []bill.Series{}
	for _, provider := range slices.Sorted(maps.Keys(byProvider)) {
		file.Series = append(file.Series, seriesOf(file.Format, byProvider[provider])...)
	}
	file.Lines = slices.DeleteFunc(file.Lines, isIdle)
	file.Rows = len(file.Lines)
	file.Notes = slices.Concat(fewNotes(file.Notes), blankNotes(file))
	if garbled {
		file.Notes = append(file.Notes, "Some letters in names are not UTF-8 and show as �. No figure is affected; save the file as CSV UTF-8 to keep them.")
	}
}

func isIdle(l bill.Line) bool {
	return l.Model+l.Item+l.CallID == "" && (l.Requests == nil || *l.Requests == 0) &&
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

// seriesOf describes one provider's lines.
func seriesOf(format string, lines []*bill.Line) []bill.Series {
	var period bill.Period
	var tokens, embeddings, dollars bool
	for _, line := range lines {
		period = period.Union(line.Period)
		tokens, dollars = tokens || line.Usage != nil, dollars || line.Cost != nil
		embeddings = embeddings || line.Usage != nil && bill.IsEmbedding(line.Model)
	}
	var series []bill.Series
	add := func(measure bill.Measure, present bool) {
		if present {
			series = append(series, bill.Series{Provider: lines[0].Provider, Measure: measure, Period: period})
		}
	}
	add(bill.Tokens, tokens && !strings.HasPrefix(format, openAIEmbeddings.id))
	add(bill.EmbeddingTokens, embeddings || tokens && strings.HasPrefix(format, openAIEmbeddings.id))
	add(bill.Dollars, dollars)
	return series
}

func fewNotes(notes []string) []string {
	const shown = 5
	if len(notes) <= shown+1 {
		return notes
	}
	return append(notes[:shown], fmt.Sprintf("Left out %d more such rows.", len(notes)-shown))
}

func blankNotes(file *bill.File) []string {
	var notes []string
	note := func(figure string, inFile bool, blank func(*bill.Line) bool) {
		count := 0
		for i := range file.Lines {
			if blank(&file.Lines[i]) {
				count++
			}
		}
		if inFile && count > 0 {
			notes = append(notes, fmt.Sprintf("No %s in %d of %d rows, so that total is a lower bound.", figure, count, file.Rows))
		}
	}
	note("cost", file.CostUSD != nil, func(l *bill.Line) bool { return l.Cost == nil })
	note("token counts", file.InputTokens != nil, func(l *bill.Line) bool { return l.Usage == nil && l.Item == "" })
	note("request count", file.Requests != nil, func(l *bill.Line) bool { return l.Requests == nil && l.Item == "" })
	return notes
}
