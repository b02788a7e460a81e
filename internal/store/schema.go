package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNewerData means that a later version of retrylens has migrated the database.
var ErrNewerData = errors.New("the database was written by a newer retrylens; upgrade this one")

// createTable matches a table's statement: its name, columns, engine, the engine's arguments and the rest.
var createTable = regexp.MustCompile(`(?s)CREATE TABLE IF NOT EXISTS (\w+)(.*?)\nENGINE = (\w*MergeTree)(?:\((.*?)\))?(.*?);\n`)

// alterTable matches a change to a table: its name and the rest.
var alterTable = regexp.MustCompile(`(?ms)^ALTER TABLE (\w+)(.*?);\n`)

// schema is what the migrations of this version create.
type schema struct {
	version int64
	// engines holds each table's engine.
	engines map[string]string
}

func readSchema() (schema, error) {
	s := schema{engines: map[string]string{}}
	err := fs.WalkDir(migrations, "migrations", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := migrations.ReadFile(path)
		if err != nil {
			return err
		}
		for _, parts := range createTable.FindAllStringSubmatch(string(text), -1) {
			s.engines[parts[1]] = parts[3]
		}
		version, err := goose.NumericComponent(path)
		s.version = max(s.version, version)
		return err
	})
	return s, err
}

// node is one ClickHouse server.
type node struct {
	options clickhouse.Options
	// place is nil outside a cluster.
	place *place
}

// eachNode connects to one node after another.
func eachNode(nodes []node, use func(*node, *sql.DB) error) error {
	for _, n := range nodes {
		// database/sql keeps its own pool and refuses these.
		n.options.MaxOpenConns, n.options.MaxIdleConns, n.options.ConnMaxLifetime = 0, 0, 0
		db := clickhouse.OpenDB(&n.options)
		if err := errors.Join(use(&n, db), db.Close()); err != nil {
			return fmt.Errorf("prepare ClickHouse at %s: %w", n.options.Addr[0], err)
		}
	}
	return nil
}

// migrate applies the files of a folder named migrations. It changes no node unless all of them pass
// the checks. Every statement can be repeated, so the next start finishes a migration that was interrupted.
func migrate(ctx context.Context, nodes []node, files fs.FS) error {
	if err := eachNode(nodes, func(n *node, db *sql.DB) error { return n.check(ctx, db) }); err != nil {
		return err
	}
	if len(nodes) > 1 {
		return migrateInStep(ctx, nodes, files)
	}
	return eachMigrator(nodes, files, func(migrator *goose.Provider) error {
		_, err := migrator.Up(ctx)
		return err
	})
}

// migrateInStep is slower, but Keeper refuses a replica that creates a table as it was before an ALTER.
func migrateInStep(ctx context.Context, nodes []node, files fs.FS) error {
	var due []int64
	err := eachMigrator(nodes, files, func(migrator *goose.Provider) error {
		states, err := migrator.Status(ctx)
		for _, state := range states {
			if state.State == goose.StatePending {
				due = append(due, state.Source.Version)
			}
		}
		return err
	})
	slices.Sort(due)
	for _, version := range slices.Compact(due) {
		if err != nil {
			break
		}
		err = eachMigrator(nodes, files, func(migrator *goose.Provider) error {
			_, err := migrator.ApplyVersion(ctx, version, true)
			if errors.Is(err, goose.ErrAlreadyApplied) {
				return nil
			}
			return err
		})
	}
	return err
}

func eachMigrator(nodes []node, files fs.FS, use func(*goose.Provider) error) error {
	return eachNode(nodes, func(n *node, db *sql.DB) error {
		folder, err := fs.Sub(files, "migrations")
		if err != nil {
			return err
		}
		if n.place != nil {
			folder = rewrittenFS{folder, n.place.distribute}
		}
		migrator, err := goose.NewProvider(goose.DialectClickHouse, db, folder,
			goose.WithTableName("migrations"), goose.WithAllowOutofOrder(true))
		if err != nil {
			return err
		}
		return use(migrator)
	})
}

func (n *node) check(ctx context.Context, db *sql.DB) error {
	var comments map[string]string
	err := db.QueryRowContext(ctx, `SELECT mapFromArrays(groupArray(name), groupArray(comment))
		FROM system.tables WHERE database = currentDatabase()`).Scan(&comments)
	if err != nil {
		return err
	}
	if _, found := comments[restoreMarker]; found {
		return errHalfRestored
	}
	if _, found := comments["migrations"]; found {
		known, err := readSchema()
		if err != nil {
			return err
		}
		var stored int64
		if err := db.QueryRowContext(ctx, `SELECT max(version_id) FROM migrations`).Scan(&stored); err != nil {
			return err
		}
		if stored > known.version {
			return ErrNewerData
		}
	}
	if layout, found := comments["evidence"]; found {
		return n.place.checkLayout(layout)
	}
	return nil
}
