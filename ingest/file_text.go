package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/intake/tracefile"
	"github.com/retrylens/retrylens/internal/otlp"
)

// textHead is how much a program may print before its console exporter's first record.
const textHead = 1 << 20

// consoleRecord is how a span or a log record begins that Python's console exporter printed.
var consoleRecord = regexp.MustCompile(`^\{ *\r?\n    "(name": .*\n    "context|body)": `)

var errPacked = errors.New("this is Parquet, a workbook or an archive: unpack it, or export the traces as JSON, JSON lines or CSV")

func (f *fileReader) readText(source io.Reader) error {
	if f.text == nil {
		f.text = bufio.NewReaderSize(nil, textHead)
	}
	f.text.Reset(source)
	head, err := f.text.Peek(textHead)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch start := bytes.TrimSpace(head); {
	case bytes.HasPrefix(start, []byte("PAR1")), bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return errPacked
	case holdsConsoleRecord(head):
		return f.readConsole(f.text)
	// A comment or a code fence is best refused as the JSON that it spoils.
	case len(start) == 0 || bytes.ContainsAny(start[:1], "{[/`"):
		return f.readJSON(f.text)
	}
	return f.readTable(f.text)
}

func holdsConsoleRecord(text []byte) bool {
	at := 0
	for line := range bytes.Lines(text) {
		if at += len(line); opensRecord(line) && consoleRecord.Match(text[at-len(line)+bytes.LastIndexByte(line, '{'):]) {
			return true
		}
	}
	return false
}

// opensRecord allows for a print before the brace that did not end its line.
func opensRecord(line []byte) bool {
	return line[0] != ' ' && line[0] != '\t' && bytes.HasSuffix(bytes.TrimSpace(line), []byte("{"))
}

// readConsole picks the exporter's records from among whatever else the program printed.
func (f *fileReader) readConsole(text io.Reader) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxDocument)
	var record []byte
	for number, first := 1, 0; lines.Scan(); number++ {
		switch line := lines.Bytes(); {
		case len(line) == 0:
		case opensRecord(line) && line[0] != '}' && !consoleRecord.Match(record):
			record, first = []byte("{\n"), number
		case record != nil && line[0] == '}':
			if err := f.decodeConsole(append(record, '}')); err != nil {
				return fmt.Errorf("line %d: %w", first, err)
			}
			if record = nil; opensRecord(line) {
				record, first = []byte("{\n"), number
			}
		case len(record) > maxDocument:
			return errLargeDocument
		case record != nil:
			record = append(append(record, line...), '\n')
		}
	}
	if lines.Err() == nil && consoleRecord.Match(record) {
		return errCutShort
	}
	return lines.Err()
}

func (f *fileReader) decodeConsole(record []byte) error {
	if !consoleRecord.Match(record) {
		return nil
	}
	if err := json.Unmarshal(record, new(json.RawMessage)); err != nil {
		return fmt.Errorf("%w: %w", errNotJSON, err)
	}
	if err := f.decodeJSON(record); !errors.Is(err, tracefile.ErrUnknown) {
		return err
	}
	return nil
}

// readTable reads CSV, in the forms that a bill may have.
func (f *fileReader) readTable(text io.Reader) error {
	_, err := sheet.Read(text, sheet.Plan{
		Known: func(table *sheet.Table) bool {
			return tracefile.Known(rowUnder(table.Header, func(int) string { return "" }))
		},
		Stream: func(table *sheet.Table) func(*sheet.Row) error {
			return func(row *sheet.Row) error {
				err := f.decode(func(export *otlp.Export) error { return tracefile.DecodeRow(export, rowUnder(table.Header, row.At)) })
				if err != nil {
					return fmt.Errorf("%s: %w", row.Place, err)
				}
				return nil
			}
		},
	})
	if errors.Is(err, sheet.ErrNoHeader) {
		return tracefile.ErrUnknown
	}
	return err
}

func rowUnder(header []string, cell func(column int) string) (row tracefile.Row) {
	for column, name := range header {
		row = row.With(name, cell(column))
	}
	return row
}
