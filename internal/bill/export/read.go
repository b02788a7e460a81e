// Package export reads the files in which providers and gateways report usage and cost.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

// MaxSize is the size of the largest file that is read.
const MaxSize = 64 << 20

// ErrTooLarge refuses a file over MaxSize.
var ErrTooLarge = fmt.Errorf("the file is larger than %d MiB: export a shorter period", MaxSize>>20)

// ErrNoFigures refuses to import a file without Series, as nothing says which measure it is of.
var ErrNoFigures = errors.New("the export holds no usage and no cost")

var errUnknown = errors.New("no header of a known bill: expected a usage or cost export of OpenAI or Anthropic, " +
	"OpenRouter's activity, LiteLLM's spend logs, or a CSV with the columns date, provider, model and cost_usd or input_tokens and output_tokens")

// layout is one kind of export.
type layout struct {
	id, title string
	provider  string
	grain     bill.Grain
	// marks are the columns that identify it. The file must also have those in needs.
	marks, needs []string
	// maxColumns, if set, keeps a layout with few marks from claiming other files.
	maxColumns int
	// when returns the time that a row speaks for. A zero To leaves the width to the file's rows.
	when func(*sheet.Row) (bill.Period, error)
	// read fills in a line. One left without figures is an idle stretch.
	read func(*sheet.Row, *bill.Line)
}

// layouts are tried in order. The last ones have the fewest marks.
var layouts = []*layout{
	&openAICost, &openAIUsage, &openAIEmbeddings, &openAIActivity,
	&anthropicUsageCSV, &anthropicCostCSV, &anthropicUsageJSON, &anthropicCostJSON,
	&openRouterCalls, &openRouterDays, &liteLLM, &generic, &openAIIdle, &anthropicIdle,
}

func layoutOf(table *sheet.Table) *layout {
	for _, l := range layouts {
		if table.Has(l.marks...) && (l.maxColumns == 0 || table.Width() <= l.maxColumns) {
			return l
		}
	}
	return nil
}

// Read reads a bill in any known format. An error names the row and the cause.
func Read(r io.Reader, options sheet.Options) (*bill.File, error) {
	table, err := readTable(r, options)
	if err != nil {
		return nil, err
	}
	l := layoutOf(table)
	if l == nil {
		return nil, errUnknown
	}
	for _, column := range l.needs {
		if !table.Has(column) {
			return nil, fmt.Errorf("the header is that of %q, but has no column %s", l.title, column)
		}
	}
	file := &bill.File{Summary: bill.Summary{Format: l.id + "-csv", Title: l.title, Grain: l.grain, Notes: table.Notes}}
	if table.IsJSON() {
		file.Format = l.id + "-json"
	}
	if err := l.readLines(table, file); err != nil {
		return nil, err
	}
	if len(file.Lines) == 0 {
		return nil, fmt.Errorf("the header is that of %q, but no rows follow", l.title)
	}
	summarise(file)
	return file, nil
}

func readTable(r io.Reader, options sheet.Options) (*sheet.Table, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	text, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return nil, err
	}
	start := strings.TrimSpace(text)
	switch {
	case start == "":
		return nil, errors.New("the file is empty")
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "%PDF"):
		return nil, errors.New("this is a workbook, an archive or a PDF: export or save the bill as CSV")
	case start[0] == '{' || start[0] == '[':
		return sheet.ReadJSON(text, options)
	}
	table, err := sheet.ReadCSV(text, options, func(t *sheet.Table) bool { return layoutOf(t) != nil })
	if errors.Is(err, sheet.ErrNoHeader) {
		if strings.HasPrefix(start, "//") || strings.HasPrefix(start, "```") {
			return nil, errors.New("line 1 is a comment or a code fence, and no CSV header of a known bill follows: JSON must stand alone in the file")
		}
		return nil, errUnknown
	}
	return table, err
}

func (l *layout) readLines(table *sheet.Table, file *bill.File) error {
	calls := map[string]bool{}
	for _, row := range table.Rows {
		period, err := l.when(row)
		if row.SaysTotal("model") || row.SaysTotal("model_version") || row.SaysTotal("line_item") ||
			err != nil && !table.IsJSON() && (row.IsLabelledTotal() || row.IsBareTotal()) {
			file.Notes = append(file.Notes, fmt.Sprintf("Left out %s, a total.", row.Place))
			continue
		}
		if err != nil {
			return err
		}
		line := bill.Line{Period: period, Provider: l.provider}
		l.read(row, &line)
		line.Key = keyLabel(line.Key)
		if err := cmp.Or(row.Err(), check(row, &line)); err != nil {
			return err
		}
		if line.CallID != "" && calls[line.CallID] {
			file.Notes = append(file.Notes, fmt.Sprintf("Left out %s, which lists call %s again.", row.Place, line.CallID))
			continue
		}
		calls[line.CallID] = true
		file.Lines = append(file.Lines, line)
	}
	return nil
}

func check(row *sheet.Row, line *bill.Line) error {
	if !line.To.IsZero() && (!line.To.After(line.From) || !bill.DayOf(line.From).Contains(line.Period)) {
		return fmt.Errorf("%s runs from %s to %s: a row must lie within one UTC day",
			row.Place, line.From.Format(time.DateTime), line.To.Format(time.DateTime))
	}
	if u := line.Usage; u != nil && u.CacheRead+u.CacheWrite > u.Input {
		return fmt.Errorf("%s has %d cached tokens in %d input tokens: input must include the cache", row.Place, u.CacheRead+u.CacheWrite, u.Input)
	}
	return nil
}
