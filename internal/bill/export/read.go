// Package export reads the files in which providers and gateways report usage and cost.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

var (
	errUnknown = errors.New("no header of a known bill: expected a usage or cost export of OpenAI or Anthropic, " +
		"a bill of Azure, AWS or Google Cloud, FOCUS, OpenRouter's activity, LiteLLM's spend logs, " +
		"or a CSV with the columns date, provider, model and cost_usd or input_tokens and output_tokens")
	// errNoFigures is for a file without Series, as nothing says which measure it is of.
	errNoFigures = errors.New("the export holds no usage and no cost")
)

// layout is one kind of export.
type layout struct {
	id, title string
	provider  string
	grain     bill.Grain
	// marks are the columns that identify it. The file must also have those in needs.
	marks, needs []string
	// maxColumns, if set, keeps a layout with few marks from claiming other files.
	maxColumns int
	// byDay, if set, says how to get daily rows from a provider that can also sum up longer periods.
	byDay string
	// when returns the time that a row speaks for. A zero To leaves the width to the file's rows.
	when func(*sheet.Row) (bill.Period, error)
	// read fills in a line. One left without figures is an idle stretch.
	read func(*sheet.Row, *bill.Line)
}

// layouts are tried in order. The last ones have the fewest marks.
var layouts = []*layout{
	&openAICost, &openAIUsage, &openAIEmbeddings, &openAIActivity,
	&anthropicUsageCSV, &anthropicCostCSV, &anthropicUsageJSON, &anthropicCostJSON, &anthropicAnalyticsUsage, &anthropicAnalyticsCost,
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

// Read reads a bill in any known format, plain or gzipped. An error names the row and the cause.
func Read(r io.Reader, options sheet.Options) (*bill.File, error) {
	if err := validate(options); err != nil {
		return nil, err
	}
	var parts Parts
	if err := parts.Add(r); err != nil {
		return nil, err
	}
	return parts.Finish(options)
}

func validate(options sheet.Options) error {
	_, err := parseRates(options.Rate)
	return cmp.Or(options.Validate(), err)
}

// Parts takes in a file, or the files into which a cloud has split one export. Their options
// are needed only at the end, as a form can send them after the files.
type Parts struct {
	files   []*scanned
	charges int
}

var errNotParts = errors.New("only the parts of one export of Azure, AWS or Google Cloud add up: import other files one at a time")

// Add takes in a file.
func (p *Parts) Add(r io.Reader) error {
	const mostParts = 1000
	switch {
	case len(p.files) > 0 && p.files[0].cloud == nil:
		return errNotParts
	case len(p.files) == mostParts:
		return fmt.Errorf("an export can have %d parts", mostParts)
	}
	s, err := scan(r)
	if err != nil {
		return err
	}
	if p.files = append(p.files, s); s.cloud != nil {
		s.cloud.forget()
		p.charges += len(s.cloud.inOrder)
	}
	if p.charges > mostCharges {
		return errTooManyCharges
	}
	return nil
}

type scanned struct {
	table *sheet.Table
	// cloud is nil unless the file is a cloud's bill.
	cloud *cloudBill
}

func scan(r io.Reader) (*scanned, error) {
	var s scanned
	var err error
	s.table, err = sheet.Read(r, sheet.Plan{
		Known: func(t *sheet.Table) bool { return layoutOf(t) != nil || columnMapOf(t) != nil },
		Stream: func(t *sheet.Table) func(*sheet.Row) error {
			if columns := columnMapOf(t); columns != nil && (layoutOf(t) == nil || layoutOf(t) == &generic && !t.Has("provider")) {
				s.cloud = newCloudBill(columns, t)
				return s.cloud.add
			}
			return nil
		},
	})
	if errors.Is(err, sheet.ErrNoHeader) {
		return nil, errUnknown
	}
	return &s, err
}

// Finish returns what was taken in, which must be at least one file.
func (p *Parts) Finish(options sheet.Options) (*bill.File, error) {
	if err := validate(options); err != nil {
		return nil, err
	}
	var whole *draft
	for i, part := range p.files {
		part.table.Options = options
		d, err := part.draft()
		switch {
		case err == nil && i == 0:
			whole = d
		case err == nil:
			err = whole.join(d)
		}
		if err != nil && len(p.files) > 1 {
			return nil, fmt.Errorf("part %d: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	return whole.summarise(time.Now())
}

func (s *scanned) draft() (*draft, error) {
	if s.cloud != nil {
		return s.cloud.draft()
	}
	table := s.table
	l := layoutOf(table)
	if columns := columnMapOf(table); l == nil && columns != nil {
		return nil, noRows(columns.title)
	}
	if l == nil {
		return nil, errUnknown
	}
	for _, column := range l.needs {
		if !table.Has(column) {
			return nil, fmt.Errorf("the header is that of %q, but has no column %s", l.title, column)
		}
	}
	d := newDraft(table, l.id, l.title, l.grain)
	if err := l.readLines(table, d); err != nil {
		return nil, err
	}
	if len(d.Lines) == 0 {
		return nil, noRows(l.title)
	}
	return d, nil
}

func noRows(title string) error {
	return fmt.Errorf("the header is that of %q, but no rows follow", title)
}

func (l *layout) readLines(table *sheet.Table, file *draft) error {
	calls := map[string]bool{}
	for _, row := range table.Rows {
		period, err := l.when(row)
		if sheet.SaysTotal(row.Text("model", "model_version", "line_item")) || err != nil && (row.IsTotal() || row.IsBareTotal()) {
			file.Notes = append(file.Notes, fmt.Sprintf("Left out %s, a total.", row.Place))
			continue
		}
		if err != nil {
			return err
		}
		line := bill.Line{Period: period, Provider: l.provider}
		l.read(row, &line)
		line.Key = keyLabel(line.Key)
		if l.byDay != "" && line.To.After(bill.DayOf(line.From).To) {
			file.Unfit, line.To = fmt.Errorf("its rows are sums over more than a day: %s", l.byDay), bill.DayOf(line.From).To
			file.Period = file.Union(period)
		}
		if err := cmp.Or(row.Err(), check(row, &line)); err != nil {
			return err
		}
		if line.CallID != "" && calls[line.CallID] {
			file.Notes = append(file.Notes, fmt.Sprintf("Left out %s, which lists call %s again.", row.Place, line.CallID))
			continue
		}
		calls[line.CallID] = true
		file.add(line, row.Place)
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
