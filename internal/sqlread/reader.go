// Package sqlread runs the SQL that people write against the views.
//
// On the built-in engine, grants and limits are not enough. It is ClickHouse's local build, which lets any
// login read any file through the function file(). So a query is checked before the engine runs it, and
// nobody but this process has the login's password.
package sqlread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// longestQuery is under half of what ClickHouse takes, since the check sends it in hex.
const longestQuery = 100 << 10

// RefusedError says why a query is not run.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

const (
	errOnlyViews RefusedError = "only the views runs_v1, attempts_v1 and findings_v1 can be read"
	errTooLong   RefusedError = "a query can have 100 KiB"
)

// A Reader is the built-in engine's login for the views.
type Reader struct {
	conn driver.Conn
	// barred holds the functions that a query cannot call, in lower case.
	barred map[string]bool
}

// categories are those of system.functions whose functions only compute.
const categories = `'Aggregate Functions', 'Arithmetic', 'Arrays', 'Bit', 'Comparison', 'Conditional', 'Dates and Times', 'Encoding', 'Hash',
	'JSON', 'Logical', 'Map', 'Mathematical', 'Null', 'Random Number', 'Rounding', 'String', 'String Replacement', 'String Search',
	'String Splitting', 'Time Window', 'Tuple', 'Type Conversion', 'URL', 'UUID'`

// harmless are the others that queries use, or that clients ask for as they connect.
const harmless = `'bar', 'formatReadableQuantity', 'formatReadableSize', 'formatReadableTimeDelta', 'toTypeName', 'transform',
	'currentDatabase', 'currentUser', 'displayName', 'revision', 'version'`

// Open connects with the login's DSN.
func Open(ctx context.Context, dsn string) (*Reader, error) {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	r := &Reader{barred: map[string]bool{}}
	if r.conn, err = clickhouse.Open(options); err != nil {
		return nil, err
	}
	var names []string
	err = r.conn.QueryRow(context.WithoutCancel(ctx), `SELECT groupArray(lower(name)) FROM (
		SELECT name FROM system.functions WHERE if(alias_to = '', name, alias_to) NOT IN (
			SELECT name FROM system.functions WHERE categories IN (`+categories+`) OR name IN (`+harmless+`))
		UNION ALL SELECT name FROM system.table_functions WHERE name != 'numbers')`).Scan(&names)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the read-only login: %w", err), r.Close())
	}
	for _, name := range names {
		r.barred[name] = true
	}
	return r, nil
}

// Close closes the connections.
func (r *Reader) Close() error { return r.conn.Close() }

// Query runs a query that passes the check.
func (r *Reader) Query(ctx context.Context, query string) (driver.Rows, error) {
	if err := r.check(ctx, query); err != nil {
		return nil, err
	}
	rows, err := r.conn.Query(ctx, query)
	if failure, ok := errors.AsType[*clickhouse.Exception](err); ok && isOutOfReach(int(failure.Code)) {
		err = errOnlyViews
	}
	return rows, err
}

// isOutOfReach is true of the codes for a table that is not there and one that is denied. They get
// one answer, since a file's name can stand for a table, and two would tell whether the file exists.
func isOutOfReach(code int) bool {
	const unknownTable, unknownDatabase, accessDenied = 60, 81, 497
	return slices.Contains([]int{unknownTable, unknownDatabase, accessDenied}, code)
}

// check has the engine's own lexer cut the query, so that the two cannot read it differently.
func (r *Reader) check(ctx context.Context, query string) error {
	if len(query) > longestQuery {
		return errTooLong
	}
	var ends []uint64
	var kinds []string
	err := r.conn.QueryRow(ctx, `WITH tokenizeQuery(unhex(?)) AS tokens SELECT arrayMap(t -> toUInt64(t.2), tokens), arrayMap(t -> toString(t.3), tokens)`,
		fmt.Sprintf("%x", query)).Scan(&ends, &kinds)
	if err != nil {
		return fmt.Errorf("check the query: %w", err)
	}
	var tokens []token
	var from uint64
	for i, kind := range kinds {
		if kind != "Whitespace" && kind != "Comment" {
			tokens = append(tokens, token{kind, strings.ToLower(query[from:ends[i]])})
		}
		from = ends[i]
	}
	if from != uint64(len(query)) {
		return RefusedError("the query has an unclosed quote or comment, or a character that is no SQL")
	}
	return checkTokens(tokens, r.barred)
}
