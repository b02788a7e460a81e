package store

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// SendingLists returns a connection that sends each slice among a query's arguments beside it, as a
// table. The driver would write it into the text, which ClickHouse limits to 256 KiB. A slice of
// strings or integers can stand wherever a set or an array can: `x IN ?`, `x IN (?)` or `has(?, x)`.
func SendingLists(conn driver.Conn) driver.Conn {
	if _, already := conn.(listSender); already {
		return conn
	}
	return listSender{conn}
}

type listSender struct{ driver.Conn }

func (c listSender) Query(ctx context.Context, query string, args ...any) (driver.Rows, error) {
	ctx, query, args, err := detachLists(ctx, query, args)
	if err != nil {
		return nil, err
	}
	return c.Conn.Query(ctx, query, args...)
}

func (c listSender) QueryRow(ctx context.Context, query string, args ...any) driver.Row {
	ctx, query, args, err := detachLists(ctx, query, args)
	if err != nil {
		return failedRow{err}
	}
	return c.Conn.QueryRow(ctx, query, args...)
}

func (c listSender) Select(ctx context.Context, into any, query string, args ...any) error {
	ctx, query, args, err := detachLists(ctx, query, args)
	if err != nil {
		return err
	}
	return c.Conn.Select(ctx, into, query, args...)
}

func (c listSender) Exec(ctx context.Context, query string, args ...any) error {
	ctx, query, args, err := detachLists(ctx, query, args)
	if err != nil {
		return err
	}
	return c.Conn.Exec(ctx, query, args...)
}

type failedRow struct{ err error }

func (r failedRow) Err() error           { return r.err }
func (r failedRow) Scan(...any) error    { return r.err }
func (r failedRow) ScanStruct(any) error { return r.err }

// placeholder matches a ?, with the IN that takes it, or else a literal or a comment, in which a ? is none.
var placeholder = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|--.*|\bIN\s+\(\?\)|(?:\bIN\s+)?\?`)

func isList(arg any) bool {
	kind := reflect.TypeOf(arg)
	return kind != nil && kind.Kind() == reflect.Slice && kind != reflect.TypeFor[[]byte]()
}

func detachLists(ctx context.Context, query string, args []any) (_ context.Context, _ string, rest []any, err error) {
	if !slices.ContainsFunc(args, isList) {
		return ctx, query, args, nil
	}
	next := 0
	query = placeholder.ReplaceAllStringFunc(query, func(match string) string {
		if match[0] == '\'' || match[0] == '-' || next == len(args) || err != nil {
			return match
		}
		arg := args[next]
		if next++; !isList(arg) {
			rest = append(rest, arg)
			return match
		}
		name := fmt.Sprint("list_", next)
		if ctx, err = withTable(ctx, name, Column{"value", arg}); strings.HasPrefix(match, "IN") {
			return "IN (SELECT value FROM " + name + ")"
		}
		return "(SELECT groupArray(value) FROM " + name + ")"
	})
	return ctx, query, append(rest, args[next:]...), err
}

var listTypes = map[reflect.Kind]struct {
	name column.Type
	of   reflect.Type
}{
	reflect.String: {"String", reflect.TypeFor[string]()},
	reflect.Int:    {"Int64", reflect.TypeFor[int64]()},
	reflect.Int64:  {"Int64", reflect.TypeFor[int64]()},
	reflect.Uint32: {"UInt32", reflect.TypeFor[uint32]()},
	reflect.Uint64: {"UInt64", reflect.TypeFor[uint64]()},
}

// withTable sends columns of strings or integers beside the next query, as a table.
func withTable(ctx context.Context, name string, columns ...Column) (context.Context, error) {
	table, err := ext.NewTable(name)
	for i := 0; i < len(columns) && err == nil; i++ {
		values := reflect.ValueOf(columns[i].Values)
		kind, known := listTypes[values.Type().Elem().Kind()]
		if !known {
			return ctx, fmt.Errorf("cannot send a %s beside a query", values.Type())
		}
		if values.Type().Elem() != kind.of {
			plain := reflect.MakeSlice(reflect.SliceOf(kind.of), values.Len(), values.Len())
			for j := range values.Len() {
				plain.Index(j).Set(values.Index(j).Convert(kind.of))
			}
			values = plain
		}
		if err = table.Block().AddColumn(columns[i].Name, kind.name); err == nil {
			_, err = table.Block().Columns[i].Append(values.Convert(reflect.SliceOf(kind.of)).Interface())
		}
	}
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), err
}
