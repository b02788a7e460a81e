// Package tracefile turns the files that other tracing tools save into evidence. A format is one
// file, which gives the spans back the attributes that they would have had in OTLP.
package tracefile

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/otlp"
)

// Readable names the formats in a message.
const Readable = "OTLP as JSON or protobuf, Jaeger's JSON, Zipkin v2, Langfuse's traces or observations, Phoenix's spans, " +
	"LangSmith's runs, the output of Python's console exporter, and CloudWatch's span rows"

// ErrUnknown refuses what is in no format.
var ErrUnknown = errors.New("not a trace file that retrylens reads; it takes " + Readable)

// A format is told by its rows, whether these come as JSON objects or as lines of a table.
type format struct {
	name string
	// marks are sets of fields. A row is of the format if it has all of one set.
	marks [][]string
	read  func(*decoder, Row) error
}

// formats is set in init, since some of them hold rows of others.
var formats []*format

func init() {
	formats = []*format{
		&jaeger, &zipkin, &langfuseObservation, &langfuseTrace, &langSmith,
		&phoenix, &consoleSpan, &consoleLog, &cloudWatchRecord, &cloudWatchRow,
	}
}

func formatOf(row Row) *format {
	for _, f := range formats {
		if slices.ContainsFunc(f.marks, row.hasAll) {
			return f
		}
	}
	return nil
}

// Known reports whether a row, or a table's header, is of some format.
func Known(row Row) bool { return formatOf(row) != nil }

// decoder adds records to an export.
type decoder struct {
	export *otlp.Export
	format *format
}

// DecodeRow adds what a row of a table holds to export.
func DecodeRow(export *otlp.Export, row Row) error {
	f := formatOf(row)
	if f == nil {
		return ErrUnknown
	}
	if err := row.checkCounts(); err != nil {
		return err
	}
	return f.read(&decoder{export, f}, row)
}

// DecodeJSON adds what a valid JSON document holds to export. OTLP is among its formats.
func DecodeJSON(export *otlp.Export, document []byte) error {
	if err := export.DecodeDocument(document); !errors.Is(err, otlp.ErrNotOTLP) {
		return err
	}
	return decodeValue(export, gjson.ParseBytes(document), 0)
}

// envelopes are the fields in which the tools' APIs put a page of rows.
var envelopes = []string{"data", "observations", "runs", "spans", "results", "events"}

func decodeValue(export *otlp.Export, value gjson.Result, depth int) error {
	const deepest = 4
	if depth > deepest {
		return ErrUnknown
	}
	if value.IsArray() && !isQueryResult(value) {
		for _, item := range value.ForEach {
			if err := decodeValue(export, item, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	for _, row := range rowsOf(value) {
		err := DecodeRow(export, row)
		if page := row.get(envelopes...); errors.Is(err, ErrUnknown) && page.IsArray() {
			err = decodeValue(export, page, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rowsOf returns the one row that most values are.
func rowsOf(value gjson.Result) []Row {
	if value.IsArray() {
		return []Row{queryResult(value)}
	}
	row := rowOf(value)
	if row.get("start_time").IsObject() {
		return row.transposed()
	}
	return []Row{row}
}
