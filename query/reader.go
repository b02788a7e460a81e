// Package query holds every read that a page, the API or an alert needs.
//
// It is not meant for import: in this module, only package guard is.
package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/store"
)

// ErrNotFound means that nothing is stored under the id asked for.
var ErrNotFound = errors.New("not found")

// InvalidError is a question that cannot be answered as asked. Its text is meant for the user.
type InvalidError string

func (e InvalidError) Error() string { return string(e) }

func invalidf(format string, args ...any) error { return InvalidError(fmt.Sprintf(format, args...)) }

// Reader answers questions from ClickHouse.
type Reader struct {
	conn    driver.Conn
	answers answers
}

// New returns a Reader on a migrated database.
func New(conn driver.Conn) *Reader { return &Reader{conn: store.SendingLists(conn)} }

// collect runs sql and scans each row into the fields that the callback points at.
// The result is never nil, so that it encodes as a JSON list.
func collect[T any](ctx context.Context, r *Reader, sql string, args []any, fields func(*T) []any) ([]T, error) {
	rows, err := r.conn.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	items := []T{}
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}
