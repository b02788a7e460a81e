package sheet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ReadJSON reads an API's answer as a table. The text can be a page, a list of pages or rows,
// or several of those in a row. Each result of a bucket is a row that also has the bucket's
// fields, and a nested field is a column such as amount_value.
func ReadJSON(text string, options Options) (*Table, error) {
	table := newTable(options, 0)
	decoder := json.NewDecoder(strings.NewReader(text))
	for number := 1; ; number++ {
		var raw json.RawMessage
		start := decoder.InputOffset()
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return table, nil
		}
		if err != nil {
			return nil, invalidJSON(text, int(start))
		}
		place := ""
		if number > 1 {
			place = fmt.Sprintf("document %d: ", number)
		}
		if err := table.addJSON(gjson.ParseBytes(raw), place, nil); err != nil {
			return nil, err
		}
	}
}

// invalidJSON parses the rest again, since a Decoder's errors have no reliable offset.
func invalidJSON(text string, start int) error {
	err := json.Unmarshal([]byte(text[start:]), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		start += int(syntax.Offset)
	}
	return fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(text[:start], "\n"), err)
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
	cells, err := t.flatten(value, "", slices.Clone(inherited))
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	if results := value.Get("results"); results.IsArray() && results.Get("#").Int() > 0 {
		return t.addJSON(results, place+".results", cells)
	}
	if len(t.Rows) == MaxRows {
		return errTooManyRows
	}
	if place == "" {
		place = "document 1"
	}
	t.Rows = append(t.Rows, &Row{Place: strings.TrimSuffix(place, ": "), table: t, cells: cells})
	return nil
}

// notePaging keeps a note for as long as the page read last says that more follow.
func (t *Table) notePaging(page gjson.Result) {
	t.Notes = nil
	if page.Get("has_more").Bool() || page.Get("page").Int() < page.Get("total_pages").Int() {
		t.Notes = []string{"The last page says that more pages follow, so this is only a part of the report."}
	}
}

// maxColumns bounds the memory of a file whose every row has fields of its own.
const maxColumns = 128

// skippedFields of a gateway's log can hold prompts.
var skippedFields = []string{"messages", "response", "proxy_server_request", "metadata"}

// flatten reads two levels of an object. No bill has figures deeper down.
func (t *Table) flatten(object gjson.Result, prefix string, cells []string) (_ []string, err error) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch {
		case value.IsArray() || slices.Contains(skippedFields, key.Str):
		case value.IsObject():
			if prefix == "" {
				cells, err = t.flatten(value, key.Str+"_", cells)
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
		t.byName[name] = len(t.columns)
		t.columns[columnKey(name)] = len(t.columns)
	}
	return t.column(name)
}
