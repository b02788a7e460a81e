// Package store holds the ClickHouse schema and every write to it, with the reads that
// an audit needs. What pages read is in package query.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// ErrUnstorable means that a value does not fit its column, so that trying again cannot help.
var ErrUnstorable = errors.New("a value cannot be stored")

// ErrBadAddress stands for the parser's error, which would repeat the password.
var ErrBadAddress = errors.New("the ClickHouse address must look like clickhouse://user:password@host:9000/database")

const diskReserve = "min_free_disk_bytes_to_perform_insert"

// Store is a pool of connections to a migrated database.
type Store struct {
	Conn driver.Conn
	// Sole says that no other serve can use the database. Set it before the store is shared.
	Sole bool

	nodes    []node
	deciding sync.Mutex
	recalled recollections
	// open ends at Close, which then waits for the writes that are retrying.
	open     context.Context
	closing  context.CancelFunc
	retrying sync.WaitGroup
}

// Open connects to the database that dsn names and brings its schema up to date.
func Open(ctx context.Context, dsn string) (*Store, error) {
	options, cluster, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	s := &Store{nodes: []node{{options: *options}}}
	if s.Conn, err = clickhouse.Open(options); err != nil {
		return nil, fmt.Errorf("connect to ClickHouse: %w", err)
	}
	if err := checkVersion(ctx, s.Conn); err != nil {
		return nil, errors.Join(fmt.Errorf("prepare ClickHouse at %s: %w", options.Addr[0], err), s.Conn.Close())
	}
	s.Conn = SendingLists(s.Conn)
	s.open, s.closing = context.WithCancel(context.WithoutCancel(ctx))
	if cluster != "" {
		s.nodes, err = s.clusterNodes(ctx, s.nodes[0].options, cluster)
	}
	if err == nil {
		err = migrate(ctx, s.nodes, migrations)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the pool.
func (s *Store) Close() error {
	s.closing()
	s.retrying.Wait()
	return s.Conn.Close()
}

func parseDSN(dsn string) (options *clickhouse.Options, cluster string, err error) {
	options, err = clickhouse.ParseDSN(dsn)
	if err != nil || options.Protocol != clickhouse.Native {
		return nil, "", ErrBadAddress
	}
	if options.Settings == nil {
		options.Settings = clickhouse.Settings{}
	}
	// The driver takes the name for a setting, and changes its case.
	if address, err := url.Parse(dsn); err == nil {
		cluster = address.Query().Get("cluster")
	}
	if delete(options.Settings, "cluster"); cluster != "" {
		maps.Copy(options.Settings, clusterSettings)
	}
	// Commits are grouped here already; the server's own buffer would only add its wait.
	options.Settings["async_insert"] = 0
	// No insert holds two versions of a row, and looking for them costs three times the insert.
	options.Settings["optimize_on_insert"] = 0
	// ClickHouse can report success for a part that it could not write whole, so it must never run out of disk.
	if _, set := options.Settings[diskReserve]; !set {
		options.Settings[diskReserve] = 32 << 20
	}
	// Compiling a query takes longer than any of ours gains by it.
	for _, compiler := range []string{"compile_expressions", "compile_aggregate_expressions", "compile_sort_description"} {
		options.Settings[compiler] = 0
	}
	// A skip index must never hide the newest version of a run from FINAL.
	options.Settings["use_skip_indexes_if_final"] = 1
	options.Settings["use_skip_indexes_if_final_exact_mode"] = 1
	if options.MaxOpenConns == 0 {
		options.MaxOpenConns, options.MaxIdleConns = 24, 8
	}
	// Each idle connection would keep the memory of its largest insert.
	options.FreeBufOnConnRelease = true
	if options.DialTimeout == 0 {
		options.DialTimeout = 10 * time.Second
	}
	options.DialContext = dialer(options)
	return options, cluster, nil
}

// OnOneThread has ClickHouse run the context's statements on one thread, which is cheaper for small ones, and leaves the others to pages.
func OnOneThread(ctx context.Context) context.Context {
	return clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{"max_threads": 1, "max_insert_threads": 1}))
}

// EachRow runs a query and calls read for each row of its result.
func (s *Store) EachRow(ctx context.Context, read func(driver.Rows) error, query string, args ...any) error {
	rows, err := s.Conn.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
