package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// readJSON reads an API's answer as a table. The text can be a page, a list of pages or rows,
// or several of those in a row. Each result of a bucket is a row that also has the bucket's
// fields, and a nested field is a column such as amount_value.
func readJSON(in *input, isList bool, plan Plan) (*Table, error) {
	table, decoder := newTable(in, plan, 0), json.NewDecoder(in)
	next := func(place string) error {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return invalidJSON(in, decoder, err)
		}
		return table.addJSON(gjson.ParseBytes(raw), place, nil)
	}
	number := 1
	if isList { // it can be a whole bill, and so is taken an item at a time
		_, _ = decoder.Token() // the bracket, which the caller saw
		for i := 0; decoder.More(); i++ {
			if err := next(fmt.Sprintf("[%d]", i)); err != nil {
				return nil, err
			}
		}
		if _, err := decoder.Token(); err != nil {
			return nil, invalidJSON(in, decoder, err)
		}
		number++
	}
	for ; decoder.More(); number++ {
		place := ""
		if number > 1 {
			place = fmt.Sprintf("document %d: ", number)
		}
		if err := next(place); err != nil {
			return nil, err
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, invalidJSON(in, decoder, err)
	}
	return table, nil
}

// invalidJSON parses what was not decoded again, since a Decoder's errors have no reliable offset.
func invalidJSON(in *input, decoder *json.Decoder, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("line %d is not valid JSON: the file was cut short", in.line+1)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); !ok {
		return err
	}
	rest, _ := io.ReadAll(decoder.Buffered())
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, new(json.RawMessage))); ok {
		rest = rest[syntax.Offset:]
	}
	return fmt.Errorf("line %d is not valid JSON: %w", in.line+1-int64(bytes.Count(rest, []byte{'\n'})), err)
}

// maxDepth is that of a result in a bucket in a page in a list.
const maxDepth = 6

func (t *Table) addJSON(value gjson.Result, place string, inherited []string) error {
	if strings.Count(place, "[") > maxDepth {
		return fmt.Errorf("%s is nested too deeply for a bill", place)
	}
	if value.IsArray() {
		var err error
		value.ForEach(func(i, item gjson.Result) bool {
			err = t.addJSON(item, fmt.Sprintf("%s[%d]", place, i.Int()), inherited)
			return err == nil
		})
		return err
	}
	if !value.IsObject() {
		return fmt.Errorf("%s is not an object", place)
	}
	if data := value.Get("data"); data.IsArray() {
		t.notePaging(value)
		if strings.HasSuffix(place, "]") {
			place += "."
		}
		return t.addJSON(data, place+"data", nil)
	}
	cells, err := t.flatten(value, "", 1, slices.Clone(inherited))
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if results := value.Get("results"); results.IsArray() && results.Get("#").Int() > 0 {
		return t.addJSON(results, place+".results", cells)
	}
	if place == "" {
		place = "document 1"
	}
	return t.add(&Row{Place: strings.TrimSuffix(place, ": "), table: t, cells: cells})
}

// notePaging keeps a note for as long as the page read last says that more follow.
func (t *Table) notePaging(page gjson.Result) {
	t.Notes = nil
	if page.Get("has_more").Bool() || page.Get("page").Int() < page.Get("total_pages").Int() {
		t.Notes = []string{"The last page says that more pages follow, so this is only a part of the report."}
	}
}

// maxColumns bounds the memory of a file whose every row has fields of its own.
const maxColumns = 256

// skippedFields of a gateway's log can hold prompts. Tags have names without end.
var skippedFields = []string{"messages", "response", "proxy_server_request", "metadata", "tags"}

// flatten reads three levels of an object. No bill has figures deeper down, or in a list other
// than Google's credits, which stays one cell.
func (t *Table) flatten(object gjson.Result, prefix string, level int, cells []string) (_ []string, err error) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.IsArray() && key.Str != "credits" || slices.Contains(skippedFields, key.Str):
		case value.IsObject():
			if level < 3 {
				cells, err = t.flatten(value, prefix+key.Str+"_", level+1, cells)
			}
		case len(t.columns) > maxColumns:
			err = fmt.Errorf("more than %d different fields", maxColumns)
		default:
			column := t.addColumn(prefix + key.Str)
			cells = append(cells, make([]string, max(0, column+1-len(cells)))...)
			if cells[column] = value.String(); value.Type == gjson.Number {
				cells[column] = value.Raw // all of its digits
			}
		}
		return err == nil
	})
	return cells, err
}

func (t *Table) addColumn(name string) int {
	if t.column(name) < 0 {
		clear(t.byName) // it also remembers the names that were not found
		t.columns[columnKey(name)] = len(t.columns)
	}
	return t.column(name)
}
