package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// ErrNoHeader says that no line near the top is a header that the caller knows.
var ErrNoHeader = errors.New("no known header")

// headerWithin is how many lines of titles and export details may stand above the header.
const headerWithin = 30

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// unitCell matches what a row of units under the header holds.
	unitCell = regexp.MustCompile(`^[(\[]?(?i:\$|usd|us\$|dollars?|tokens?|count|requests|ms|s|utc|%|-)[)\]]?$`)
)

// ReadCSV reads the table whose header known accepts. Commas, semicolons, tabs and bars can
// separate its fields.
func ReadCSV(text string, options Options, known func(*Table) bool) (*Table, error) {
	rest := lineEnds.Replace(text)
	for number := 1; number <= headerWithin && rest != ""; number++ {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		for _, separator := range ",;\t|" {
			names, err := newReader(line, separator).Read()
			if err != nil {
				continue
			}
			table := newTable(options, separator)
			table.setHeader(names)
			if known(table) {
				return table, table.readRows(rest, names, number)
			}
		}
	}
	return nil, ErrNoHeader
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty fields between tabs
	return reader
}

func (t *Table) setHeader(names []string) {
	for i, name := range names {
		key := columnKey(name)
		if first, ok := t.columns[key]; ok {
			t.repeated[first] = true
		} else {
			t.columns[key] = i
		}
	}
}

func (t *Table) readRows(text string, header []string, headerLine int) error {
	reader := newReader(text, t.separator)
	// sections are the files that were pasted together, each under its own header.
	sections := []int{0}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return t.refuseOverlap(sections)
		}
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("row %d: %w", headerLine+parse.StartLine, parse.Err)
		}
		line, _ := reader.FieldPos(0)
		row := &Row{Place: fmt.Sprintf("row %d", headerLine+line), table: t, cells: cells}
		first := slices.IndexFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
		switch {
		case first < 0:
		case len(t.Rows)+len(t.Notes) >= MaxRows:
			return errTooManyRows
		case columnKey(cells[0]) == columnKey(header[0]) && slices.EqualFunc(cells[1:], header[1:], strings.EqualFold):
			sections = append(sections, len(t.Rows))
		case len(t.Rows) == 0 && isUnits(row), isRemark(row, first, len(header)):
			t.Notes = append(t.Notes, fmt.Sprintf("Left out %s, which holds no figures.", row.Place))
		case len(cells) != len(header) && !row.IsLabelledTotal():
			// Reading on would take figures from the wrong columns.
			return fmt.Errorf("%s has %d fields and the header has %d: the file was cut short, or a value holds an unquoted %q",
				row.Place, len(cells), len(header), t.separator)
		default:
			t.Rows = append(t.Rows, row)
		}
	}
}

func isUnits(row *Row) bool {
	return !slices.ContainsFunc(row.filled(), func(cell string) bool { return !unitCell.MatchString(cell) })
}

// isRemark finds comments and footers: a lone cell that is neither a figure nor a whole row
// under another separator.
func isRemark(row *Row, first, width int) bool {
	text := row.cell(first)
	if first == 0 && strings.HasPrefix(text, "# ") {
		return true
	}
	if slices.ContainsFunc(row.cells[first+1:], func(cell string) bool { return strings.TrimSpace(cell) != "" }) {
		return false
	}
	separators := 0
	for _, c := range row.cells[first] {
		if strings.ContainsRune(",;\t|", c) {
			separators++
		}
	}
	return separators < width-1 && (text == "" || text[0] < '0' || text[0] > '9')
}

// refuseOverlap finds a row that two pasted exports share. Within one export, equal rows are
// separate charges.
func (t *Table) refuseOverlap(sections []int) error {
	if len(sections) == 1 {
		return nil
	}
	earlier := map[string]string{}
	for i, start := range sections {
		rows := t.Rows[start:]
		if i+1 < len(sections) {
			rows = t.Rows[start:sections[i+1]]
		}
		for _, row := range rows {
			if place, ok := earlier[strings.Join(row.cells, "\n")]; ok {
				return fmt.Errorf("%s repeats %s under a second header: import overlapping exports one at a time", row.Place, place)
			}
		}
		for _, row := range rows {
			earlier[strings.Join(row.cells, "\n")] = row.Place
		}
	}
	return nil
}

var totalLabel = regexp.MustCompile(`(?i)(^|\s)((sub-?)?tota(l|ls|le|al)|sum|summe|somme|suma|gesamt\pL*|ergebnis)(\s?:|\s|$)`)

// IsLabelledTotal reports whether a cell has a word such as "Total".
func (r *Row) IsLabelledTotal() bool { return slices.ContainsFunc(r.filled(), totalLabel.MatchString) }

// IsBareTotal reports whether the row is the last of several and holds only numbers, as under a
// spreadsheet's SUM.
func (r *Row) IsBareTotal() bool {
	rows := r.table.Rows
	return !r.table.IsJSON() && len(rows) > 1 && rows[len(rows)-1] == r &&
		!slices.ContainsFunc(r.filled(), func(cell string) bool { return len(readings(cell)) == 0 })
}

// SaysTotal reports whether the named cell is only a word such as "Total".
func (r *Row) SaysTotal(name string) bool {
	text := strings.TrimPrefix(r.Word(name), "grand ")
	return text != "" && totalLabel.FindString(text) == text
}
