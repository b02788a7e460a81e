package store

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Column is one column of an insert: its name and a slice with a value for each row.
type Column struct {
	Name   string
	Values any
}

// ColumnOf makes a column from one value of each row.
func ColumnOf[R, V any](name string, rows []R, value func(*R) V) Column {
	return Column{name, valuesOf(rows, value)}
}

func valuesOf[R, V any](rows []R, value func(*R) V) []V {
	values := make([]V, len(rows))
	for i := range rows {
		values[i] = value(&rows[i])
	}
	return values
}

// Insert writes the columns to a table as one block.
func (s *Store) Insert(ctx context.Context, table string, columns ...Column) error {
	return s.insertBlocks(ctx, table, slices.Values([][]Column{columns}))
}

// insertBlocks sends one block after another through the same memory. ClickHouse joins them into one part.
func (s *Store) insertBlocks(ctx context.Context, table string, blocks iter.Seq[[]Column]) (err error) {
	defer s.recalled.forget(table)
	var batch driver.Batch
	l, _ := loaders.Get().(*loader)
	defer func() {
		if loaders.Put(l); batch != nil && !batch.IsSent() {
			_ = batch.Abort() // Close would store the blocks so far.
		}
	}()
	for columns := range blocks {
		if batch == nil {
			names := valuesOf(columns, func(c *Column) string { return "`" + c.Name + "`" })
			batch, err = s.Conn.PrepareBatch(OnOneThread(ctx), "INSERT INTO "+table+" ("+strings.Join(names, ", ")+")")
		} else {
			err = batch.Flush()
		}
		if err != nil {
			return fmt.Errorf("insert into %s: %w", table, err)
		}
		for i, into := range batch.Columns() {
			if err := l.load(into, columns[i].Values); err != nil {
				return fmt.Errorf("%w in %s.%s: %w", ErrUnstorable, table, columns[i].Name, err)
			}
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("insert into %s: %w", table, err)
	}
	return nil
}

// wired is the Values of a column that is handed to the driver in ClickHouse's wire format. Its own
// Append takes arrays, dictionaries and decimals one boxed value at a time, at ten times the cost.
type wired struct {
	rows   int
	kind   proto.ColumnType
	encode func(*proto.Buffer) error
}

var loaders = sync.Pool{New: func() any { return new(loader) }}

// A loader fills the columns of a batch through one buffer.
type loader struct {
	buffer  proto.Buffer
	encoded bytes.Reader
	reader  *proto.Reader
}

// reserve gives a column room for texts. It would grow a quarter at a time, and copy each five times.
func (l *loader) reserve(into column.Interface, texts []string) {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	l.buffer.Buf = slices.Grow(l.buffer.Buf[:0], size)
	_ = into.AppendRow(l.buffer.Buf[:size]) // A String column takes any bytes.
	into.Reset()
}

func (l *loader) load(into column.Interface, values any) error {
	if texts, ok := values.([]string); ok && into.Type() == "String" {
		l.reserve(into, texts)
	}
	w, isWired := values.(wired)
	if !isWired {
		_, err := into.Append(values)
		return err
	}
	if w.kind != proto.ColumnType(into.Type()) {
		return fmt.Errorf("the column is a %s, not a %s", into.Type(), w.kind)
	}
	l.buffer.Reset()
	if err := w.encode(&l.buffer); err != nil {
		return err
	}
	if l.encoded.Reset(l.buffer.Buf); l.reader == nil {
		l.reader = proto.NewReader(&l.encoded)
	}
	err := into.Decode(l.reader, w.rows)
	if err != nil {
		l.reader = nil // It has read ahead.
	}
	return err
}
