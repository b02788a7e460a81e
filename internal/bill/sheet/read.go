package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file's text, after any gzip is undone.
const (
	// MaxSize and MaxRows bound a table that is held in memory.
	MaxSize = 64 << 20
	MaxRows = 500_000
	// MaxStreamed bounds a table whose rows are handed on, and maxRow each of these.
	MaxStreamed = 16 << 30
	maxRow      = 4 << 20
)

var (
	// ErrTooLarge is part of the error for a file over a limit on its size.
	ErrTooLarge = errors.New("export a shorter period")
	// ErrNoHeader says that no line near the top is a header that the caller knows.
	ErrNoHeader = errors.New("no known header")

	errTooManyRows = fmt.Errorf("the file has more than %d rows: export a shorter period", MaxRows)
)

// Plan says what to read.
type Plan struct {
	// Known reports whether a line of a CSV file is its header.
	Known func(*Table) bool
	// Stream is asked at the first row. If it returns a function, that gets each row and must not
	// keep it, and the table holds only those that show how the file spells numbers and dates.
	Stream func(*Table) func(*Row) error
}

// Read reads a table from CSV or JSON, plain or gzipped.
func Read(r io.Reader, plan Plan) (*Table, error) {
	table, err := read(r, plan)
	if err != nil {
		return nil, err
	}
	table.input = nil // and with it the buffers
	return table, nil
}

func read(r io.Reader, plan Plan) (*Table, error) {
	const headSize = 64 << 10
	raw := bufio.NewReaderSize(r, headSize)
	r = raw
	if magic, _ := raw.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(raw)
		if err != nil {
			return nil, damaged(err)
		}
		r = unzipped
	}
	in := &input{text: bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), headSize)}
	head, err := in.text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, damaged(err)
	}
	switch start := string(bytes.TrimSpace(head)); {
	case start == "" && err != nil:
		return nil, errors.New("the file is empty")
	case strings.HasPrefix(start, "PAR1"):
		return nil, errors.New("this is Parquet: export the bill again as CSV (AWS Data Exports: \"gzip - text/csv\"; " +
			"Azure: the format CSV; BigQuery: newline-delimited JSON or CSV)")
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "%PDF"):
		return nil, errors.New("this is a workbook, an archive or a PDF: unpack it, or export or save the bill as CSV")
	case strings.HasPrefix(start, "{"), strings.HasPrefix(start, "["):
		return readJSON(in, start[0] == '[', plan)
	case strings.HasPrefix(start, "//"), strings.HasPrefix(start, "```"):
		table, err := readCSV(in, plan)
		if errors.Is(err, ErrNoHeader) {
			err = errors.New("line 1 is a comment or a code fence, and no CSV header of a known bill follows: JSON must stand alone in the file")
		}
		return table, err
	}
	return readCSV(in, plan)
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file was cut short: download it again")
	}
	return err
}

// input is a file's text, held to the limits, with a lone carriage return as a line feed.
type input struct {
	text       *bufio.Reader
	size, line int64
	// rowStart is the size at which the last streamed row ended, and 0 if rows are kept.
	rowStart int64
}

func (in *input) Read(p []byte) (int, error) {
	switch {
	case in.rowStart == 0 && in.size > MaxSize:
		return 0, fmt.Errorf("the file is larger than %d MiB, which only a cloud's bill can be: %w", MaxSize>>20, ErrTooLarge)
	case in.size > MaxStreamed:
		return 0, fmt.Errorf("the file is larger than %d GiB: %w", MaxStreamed>>30, ErrTooLarge)
	case in.rowStart > 0 && in.size-in.rowStart > maxRow:
		return 0, fmt.Errorf("a row near line %d is longer than %d MiB: a quote may not be closed", in.line, maxRow>>20)
	}
	n, err := in.text.Read(p)
	for rest := p[:n]; ; {
		i := bytes.IndexByte(rest, '\r')
		if i < 0 {
			break
		}
		next := rest[i+1:]
		if len(next) == 0 {
			next, _ = in.text.Peek(1)
		}
		if !bytes.HasPrefix(next, []byte{'\n'}) {
			rest[i] = '\n'
		}
		rest = rest[i+1:]
	}
	in.size, in.line = in.size+int64(n), in.line+int64(bytes.Count(p[:n], []byte{'\n'}))
	return n, damaged(err)
}

// add keeps a row or hands it on.
func (t *Table) add(row *Row) error {
	if t.count++; t.count == 1 && t.plan.Stream != nil {
		t.visit = t.plan.Stream(t)
	}
	if len(t.Rows)+len(t.Notes) >= MaxRows {
		return errTooManyRows
	}
	if t.visit != nil {
		t.input.rowStart = t.input.size
		return t.visit(row)
	}
	t.Rows = append(t.Rows, row)
	return nil
}
