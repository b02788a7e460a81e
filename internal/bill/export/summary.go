package export

import (
	"fmt"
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
	for i := range file.Lines {
		line := &file.Lines[i]
		if line.To.IsZero() {
			line.From = line.From.Truncate(width)
			line.To = line.From.Add(width)
		}
		file.Period = file.Union(line.Period)
		file.Add(line)
		if !slices.Contains(file.Providers, line.Provider) {
			file.Providers = append(file.Providers, line.Provider)
		}
		garbled = garbled || strings.ContainsRune(line.Key+line.Project+line.Workspace+line.Model, utf8.RuneError)
	}
	file.Lines = slices.DeleteFunc(file.Lines, isIdle)
	file.Rows = len(file.Lines)
	file.Measures = measuresOf(file)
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

func measuresOf(file *bill.File) []bill.Measure {
	var measures []bill.Measure
	if file.InputTokens != nil {
		// OpenAI's own usage files hold embeddings or other models, and other bills hold both.
		embeddings := slices.ContainsFunc(file.Lines, func(l bill.Line) bool { return bill.IsEmbedding(l.Model) })
		if !strings.HasPrefix(file.Format, openAIEmbeddings.id) {
			measures = append(measures, bill.Tokens)
		}
		if embeddings || !strings.HasPrefix(file.Format, openAIUsage.id) {
			measures = append(measures, bill.EmbeddingTokens)
		}
	}
	if file.CostUSD != nil {
		measures = append(measures, bill.Dollars)
	}
	return measures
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
