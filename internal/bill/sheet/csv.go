package sheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strconv"
	"strings"
)

// headerWithin is how many lines of titles and export details may stand above the header.
const headerWithin = 30

// readCSV reads the table under a known header. Commas, semicolons, tabs and bars can separate its fields.
func readCSV(in *input, plan Plan) (*Table, error) {
	text := bufio.NewReaderSize(in, 64<<10)
	var above []string
	for len(above) < headerWithin {
		line, err := text.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, separator := range ",;\t|" {
			names, err := newReader(strings.NewReader(line), separator).Read()
			if err != nil {
				continue
			}
			table := newTable(in, plan, separator)
			table.setHeader(names)
			if table.above = above; plan.Known(table) {
				return table, table.readRows(newReader(text, separator))
			}
		}
		above = append(above, line)
	}
	return nil, ErrNoHeader
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty fields between tabs
	return reader
}

func (t *Table) setHeader(names []string) {
	t.Header = names
	for i, name := range names {
		key := columnKey(name)
		if first, ok := t.columns[key]; ok {
			t.repeated[first] = true
		} else {
			t.columns[key] = i
		}
	}
}

// Above returns the value of a line such as "Currency,EUR" above the header.
func (t *Table) Above(name string) Cell {
	for i, line := range t.above {
		if cells, _ := newReader(strings.NewReader(line), t.separator).Read(); len(cells) > 1 && columnKey(cells[0]) == columnKey(name) {
			return Cell{Place: "row " + strconv.Itoa(i+1), Column: name, Text: tidy(cells[1])}
		}
	}
	return Cell{}
}

func (t *Table) readRows(reader *csv.Reader) error {
	headerLine, firstName := len(t.above)+1, columnKey(t.Header[0])
	pasted, previous := sections{seed: maphash.MakeSeed(), earlier: map[uint64]int{}}, ""
	for {
		cells, err := reader.Read()
		if parse, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("row %d: %w", headerLine+parse.StartLine, parse.Err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		row := &Row{Place: "row " + strconv.Itoa(headerLine+line), table: t, cells: cells}
		switch {
		case isBlank(cells):
		case slices.EqualFunc(cells[1:], t.Header[1:], strings.EqualFold) && columnKey(cells[0]) == firstName:
			pasted.begin()
		case len(t.Notes) >= MaxRows:
			return errTooManyRows
		case len(cells) != len(t.Header) && row.IsTotal():
			t.Notes = append(t.Notes, fmt.Sprintf("Left out %s, a total.", row.Place))
		case t.count == 0 && row.isUnits(), row.isRemark(previous):
			t.Notes = append(t.Notes, fmt.Sprintf("Left out %s, which holds no figures.", row.Place))
		case len(cells) != len(t.Header):
			// Reading on would take figures from the wrong columns.
			return fmt.Errorf("%s has %d fields and the header has %d: the file was cut short, or a value holds an unquoted %q",
				row.Place, len(cells), len(t.Header), t.separator)
		default:
			if err := pasted.add(cells, headerLine+line); err != nil {
				return err
			}
			if err := t.add(row); err != nil {
				return err
			}
			previous = cells[0]
		}
	}
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// sections are exports that were pasted together, each under its own header. It finds a row that
// two of them share, among the first MaxRows. Within one export, equal rows are separate charges.
type sections struct {
	seed    maphash.Seed
	earlier map[uint64]int
	current []hashedRow
}

type hashedRow struct {
	hash uint64
	line int
}

func (s *sections) begin() {
	for _, row := range s.current {
		s.earlier[row.hash] = row.line
	}
	s.current = nil
}

func (s *sections) add(cells []string, line int) error {
	full := len(s.earlier)+len(s.current) >= MaxRows
	if full && len(s.earlier) == 0 {
		return nil
	}
	var hash maphash.Hash
	hash.SetSeed(s.seed)
	for _, cell := range cells {
		hash.WriteString(cell)
		hash.WriteByte('\n')
	}
	if first, ok := s.earlier[hash.Sum64()]; ok {
		return fmt.Errorf("row %d repeats row %d under a second header: import overlapping exports one at a time", line, first)
	}
	if !full {
		s.current = append(s.current, hashedRow{hash.Sum64(), line})
	}
	return nil
}
