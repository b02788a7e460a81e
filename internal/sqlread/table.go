package sqlread

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// WriteTable writes rows as tab-separated lines, and closes them. Values are spelled as in the API.
func WriteTable(w io.Writer, rows driver.Rows, header bool) error {
	defer rows.Close()
	out := bufio.NewWriter(w)
	line := func(cells []string) error {
		for i := range cells {
			cells[i] = escaped(cells[i])
		}
		_, err := fmt.Fprintln(out, strings.Join(cells, "\t"))
		return err
	}
	if header {
		if err := line(append([]string(nil), rows.Columns()...)); err != nil {
			return err
		}
	}
	columns := rows.ColumnTypes()
	values, cells := make([]any, len(columns)), make([]string, len(columns))
	for rows.Next() {
		for i, column := range columns {
			values[i] = reflect.New(column.ScanType()).Interface()
		}
		if err := rows.Scan(values...); err != nil {
			return err
		}
		for i, value := range values {
			cells[i] = cell(reflect.ValueOf(value), columns[i].DatabaseTypeName())
		}
		if err := line(cells); err != nil {
			return err
		}
	}
	return errors.Join(out.Flush(), rows.Err())
}

// null cannot be a cell's text, which is valid UTF-8.
const null = "\xff"

func cell(value reflect.Value, columnType string) string {
	switch v := plain(value).(type) {
	case nil:
		return null
	case string:
		return strings.ToValidUTF8(v, "\uFFFD")
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		if !strings.Contains(columnType, "DateTime") {
			return v.Format(time.DateOnly)
		}
		return v.Format(time.RFC3339Nano)
	case []any, map[string]any:
		if text, err := json.Marshal(v); err == nil {
			return string(text)
		}
	}
	// That includes a list with NaN, which JSON cannot hold.
	return fmt.Sprint(plain(value))
}

// plain takes the driver's pointers off, and keeps a list of small numbers from passing for bytes.
func plain(value reflect.Value) any {
	if kind := value.Kind(); kind == reflect.Pointer || kind == reflect.Interface {
		if value.IsNil() {
			return nil
		}
		return plain(value.Elem())
	}
	switch v := value.Interface().(type) {
	case big.Int:
		return &v
	case fmt.Stringer:
		return v
	}
	if value.Kind() == reflect.Slice {
		list := make([]any, value.Len())
		for i := range list {
			list[i] = plain(value.Index(i))
		}
		return list
	}
	if value.Kind() == reflect.Map {
		members := map[string]any{}
		for key, member := range value.Seq2() {
			members[fmt.Sprint(plain(key))] = plain(member)
		}
		return members
	}
	return value.Interface()
}

var escapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, null, `\N`)

// escaped keeps a cell on its line, and a trace's text from steering a terminal.
func escaped(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '\uFFFD'
		}
		return r
	}, escapes.Replace(text))
}
