// Package sheet reads a table of figures as providers export it and as spreadsheets save it again.
package sheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Options settle what a file leaves ambiguous. Empty fields are worked out from the file.
type Options struct {
	// Dates is DayFirst or MonthFirst.
	Dates string
	// Decimal is Point or Comma.
	Decimal string
	// Rate is what one unit of a currency is worth in US dollars, as in "1.08" or "EUR=1.08 GBP=1.27".
	Rate string
}

// These end the error for a file that needs an option. A command or a form has its own words for each.
var (
	ErrDates   = errors.New("set the option dates to day-first or month-first")
	ErrDecimal = errors.New("set the option decimal to point or comma")
	ErrRate    = errors.New("set the option rate to what one unit is worth in US dollars")
)

// Reword writes an error with other advice for the option that it asks for.
func Reword(err error, advice map[error]string) string {
	for asks, words := range advice {
		if errors.Is(err, asks) {
			return strings.Replace(err.Error(), asks.Error(), words, 1)
		}
	}
	return err.Error()
}

// The values of Options.
const (
	DayFirst   = "day-first"
	MonthFirst = "month-first"
	Point      = "point"
	Comma      = "comma"
)

// Validate refuses unknown values.
func (o Options) Validate() error {
	if !slices.Contains([]string{"", DayFirst, MonthFirst}, o.Dates) {
		return fmt.Errorf("dates is %q: use %s or %s", o.Dates, DayFirst, MonthFirst)
	}
	if !slices.Contains([]string{"", Point, Comma}, o.Decimal) {
		return fmt.Errorf("decimal is %q: use %s or %s", o.Decimal, Point, Comma)
	}
	return nil
}

// Table is a header and its rows. Columns are found by name in any letter case, with or
// without spaces and punctuation. It is not safe for concurrent use.
type Table struct {
	// Header is nil for JSON.
	Header []string
	Rows   []*Row
	// Notes name the rows that were left out.
	Notes []string
	// Options can be set until the first number or date that needs them is read.
	Options Options

	input *input
	plan  Plan
	// visit takes the rows of a streamed table, and count counts them.
	visit func(*Row) error
	count int
	// above holds the lines before the header.
	above []string
	// separator is 0 for JSON.
	separator rune
	columns   map[string]int
	repeated  map[int]bool
	byName    map[string]int
	// These hold, by column, what the file shows of its decimal mark, its counts and its date order.
	marks, styles, orders map[int]string
	witnessed             map[string]bool
}

func newTable(in *input, plan Plan, separator rune) *Table {
	return &Table{
		input: in, plan: plan, witnessed: map[string]bool{}, separator: separator, columns: map[string]int{}, repeated: map[int]bool{},
		byName: map[string]int{}, marks: map[int]string{}, styles: map[int]string{}, orders: map[int]string{},
	}
}

func columnKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// column returns the position of name, or -1.
func (t *Table) column(name string) int {
	i, ok := t.byName[name]
	if !ok {
		if i, ok = t.columns[columnKey(name)]; !ok {
			i = -1
		}
		t.byName[name] = i
	}
	return i
}

// Has reports whether the table has all of the columns.
func (t *Table) Has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return t.column(name) < 0 })
}

// Same reports whether two names are those of one column.
func Same(a, b string) bool { return columnKey(a) == columnKey(b) }

// Width counts the columns.
func (t *Table) Width() int { return len(t.columns) }

// IsJSON reports whether the table was read from JSON.
func (t *Table) IsJSON() bool { return t.separator == 0 }

// Row is one row. Its readers return zero values for a bad cell and keep the first error for Err.
type Row struct {
	// Place names the row in messages, as in "row 12" or "data[3].results[0]".
	Place string
	table *Table
	cells []string
	err   error
}

// Err returns the row's first error.
func (r *Row) Err() error { return r.err }

// Failf records what is wrong with a column of the row.
func (r *Row) Failf(name, format string, args ...any) {
	if r.err == nil {
		r.err = Cell{Place: r.Place, Column: name}.failed(fmt.Errorf(format, args...))
	}
}

// Has reports whether the row's table has the column.
func (r *Row) Has(name string) bool { return r.table.Has(name) }

// maxCell keeps a runaway cell out of messages and storage. No name or figure is this long.
const maxCell = 200

// Text returns the first of the named cells that is not empty, with its spacing tidied.
// The "--" that Anthropic writes for "not applicable" is empty, and so is a database's NULL.
func (r *Row) Text(names ...string) string {
	for _, name := range names {
		column := r.table.column(name)
		if r.table.repeated[column] {
			r.Failf(name, "the header has two columns of this name; remove one")
		}
		if text := r.cell(column); text != "" {
			return text
		}
	}
	return ""
}

// First returns the name of the first of these cells that is not empty, or "".
func (r *Row) First(names ...string) string {
	for _, name := range names {
		if r.Text(name) != "" {
			return name
		}
	}
	return ""
}

// Raw returns the whole of a cell, such as one that holds JSON.
func (r *Row) Raw(name string) string { return r.At(r.table.column(name)) }

// At is Raw for a column by its place in the header.
func (r *Row) At(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

func (r *Row) cell(column int) string { return tidy(r.At(column)) }

func tidy(text string) string {
	if !isTidy(text) {
		words := strings.FieldsFunc(text, func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
		text = norm.NFKC.String(strings.Join(words, " "))
	}
	if len(text) > maxCell {
		text = strings.ToValidUTF8(text[:maxCell], "") + "…"
	}
	if text == "--" || strings.EqualFold(text, "null") {
		return ""
	}
	return text
}

// isTidy spares most cells the cost of tidying: those of ASCII words with single spaces.
func isTidy(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == ' ' && (i == 0 || i == len(text)-1 || text[i-1] == ' ') {
			return false
		}
	}
	return true
}

// Word returns a keyword in lower case.
func (r *Row) Word(names ...string) string {
	return strings.TrimSuffix(strings.ToLower(r.Text(names...)), ".")
}

// True reports whether the cell says yes, also in the words of a translated spreadsheet.
func (r *Row) True(name string) bool {
	return slices.Contains([]string{"true", "t", "1", "yes", "wahr", "vrai", "verdadero", "vero", "waar"}, r.Word(name))
}

// filled returns the row's cells that are not empty.
func (r *Row) filled() []string {
	var filled []string
	for i := range r.cells {
		if text := r.cell(i); text != "" {
			filled = append(filled, text)
		}
	}
	return filled
}

// agreed returns the one answer that the column's cells give, and "" if they give none or two.
// The column -1 stands for all.
func (t *Table) agreed(known map[int]string, column int, shows func(cell string) string) string {
	answer, ok := known[column]
	if ok {
		return answer
	}
	answers := map[string]bool{}
	for _, row := range t.Rows {
		for i := range row.cells {
			if column >= 0 && i != column {
				continue
			}
			if shown := shows(row.cell(i)); shown != "" {
				answers[shown], answer = true, shown
			}
		}
	}
	if len(answers) != 1 {
		answer = ""
	}
	known[column] = answer
	return answer
}
