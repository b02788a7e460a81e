package tracefile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A Row is a JSON object or a line of a table. Its fields are found in any letter case, with or
// without underscores and spaces, since one tool writes traceId here and trace_id there.
type Row []field

type field struct {
	name, key string
	value     gjson.Result
}

// With returns the row with one more cell.
func (r Row) With(name, text string) Row {
	return r.with(strings.TrimSpace(name), gjson.Result{Type: gjson.String, Str: text})
}

func (r Row) with(name string, value gjson.Result) Row {
	return append(r, field{name, fold(name), value})
}

func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == ' ' {
			return -1
		}
		return c
	}, strings.ToLower(name))
}

// rowOf returns an object's members, and nothing for another value.
func rowOf(value gjson.Result) (row Row) {
	if value = structured(value); value.IsObject() {
		for name, member := range value.ForEach {
			row = row.with(name.Str, member)
		}
	}
	return row
}

// structured opens a list or an object that a table or an API holds as text.
func structured(value gjson.Result) gjson.Result {
	if text := strings.TrimSpace(value.Str); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if gjson.Valid(text) {
			return gjson.Parse(text)
		}
		if converted, ok := fromPython(text); ok {
			return gjson.Parse(converted)
		}
	}
	return value
}

func (r Row) hasAll(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		key := fold(name)
		return !slices.ContainsFunc(r, func(f field) bool { return f.key == key })
	})
}

// get returns the first of the named fields that has a value. A name with a dot is a column of
// that name, or a path into a field.
func (r Row) get(names ...string) gjson.Result {
	for _, name := range names {
		key := fold(name)
		for _, f := range r {
			value := f.value
			if f.key != key {
				rest, within := strings.CutPrefix(key, f.key)
				if !within || !strings.HasPrefix(rest, ".") {
					continue
				}
				value = rowOf(value).get(rest[1:])
			}
			if !isEmpty(value) {
				return value
			}
		}
	}
	return gjson.Result{}
}

func isEmpty(value gjson.Result) bool {
	return value.Type == gjson.Null || value.Type == gjson.String && (value.Str == "" || value.Str == "null" || strings.EqualFold(value.Str, "NaN"))
}

func (r Row) text(names ...string) string { return textOf(r.get(names...)) }

// textOf writes a value as an attribute of evidence is written.
func textOf(value gjson.Result) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return value.Str
	case gjson.JSON:
		return value.Get("@ugly").Raw
	case gjson.Number:
		// A dataframe holds counts as floats.
		if strings.ContainsAny(value.Raw, ".eE") && value.Num == math.Trunc(value.Num) {
			return strconv.FormatFloat(value.Num, 'f', -1, 64)
		}
	case gjson.True, gjson.False:
	}
	return value.Raw
}

// list returns the objects in a field that holds a list.
func (r Row) list(names ...string) (rows []Row) {
	if list := structured(r.get(names...)); list.IsArray() {
		for _, item := range list.ForEach {
			rows = append(rows, rowOf(item))
		}
	}
	return rows
}

// under returns the members of the object at name, or the columns whose names begin with it.
func (r Row) under(name string) Row {
	members := rowOf(r.get(name))
	for _, f := range r {
		if n := len(name); len(f.name) > n && f.name[n] == '.' && strings.EqualFold(f.name[:n], name) {
			member := f.name[n+1:]
			if f.name[:n] != name {
				member = strings.ToLower(member) // Someone changed the header's letter case.
			}
			members = members.with(member, f.value)
		}
	}
	return members
}

// checkCounts refuses a count of tokens that a spreadsheet has respelled, as 1,500 or 1500,0.
func (r Row) checkCounts() error {
	for _, f := range r {
		if isEmpty(f.value) || f.value.Type != gjson.String || !strings.HasSuffix(f.key, "tokens") && !strings.Contains(f.key, "tokencount.") {
			continue
		}
		if count, err := strconv.ParseFloat(f.value.Str, 64); err != nil || count != math.Trunc(count) || math.IsInf(count, 0) {
			return fmt.Errorf("%.80s is %.20q, which is no count; %s", f.name, f.value.Str, useTheOriginal)
		}
	}
	return nil
}

// transposed returns the rows of a dataframe that was saved by columns, as pandas does by default.
func (r Row) transposed() (rows []Row) {
	places := map[string]int{}
	for _, column := range r {
		for index, value := range column.value.ForEach {
			place, known := places[index.Str]
			if !known {
				place, places[index.Str], rows = len(rows), len(rows), append(rows, nil)
			}
			rows[place] = append(rows[place], field{column.name, column.key, value})
		}
	}
	return rows
}
