// Package enginetest gives tests real ClickHouse: one engine a package, one database a test.
// A package that uses it needs:
//
//	func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }
package enginetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/retrylens/retrylens/internal/store/engine"
)

var (
	// shared starts the package's engine on first use. Run sets it.
	shared    func() (*engine.Engine, error)
	databases atomic.Int64

	library = sync.OnceValues(func() (string, error) {
		return engine.FindLibrary(context.Background(), os.Getenv("RETRYLENS_ENGINE_LIBRARY"), os.Stderr)
	})
)

// Run runs a package's tests, removes the shared engine, and returns the exit code.
func Run(m interface{ Run() int }) int {
	engine.RunIfChild()
	dir, err := os.MkdirTemp("", "retrylens-engine-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)

	var started *engine.Engine
	shared = sync.OnceValues(func() (*engine.Engine, error) {
		path, err := library()
		if err == nil {
			started, err = engine.Start(context.Background(), engine.Options{Dir: dir, Library: path})
		}
		return started, err
	})
	code := m.Run()
	if started != nil {
		_ = started.Close()
	}
	return code
}

// DSN returns the address of an empty database that is dropped when the test ends.
func DSN(t testing.TB) string {
	t.Helper()
	if shared == nil {
		t.Fatal("enginetest: TestMain must call enginetest.Run")
	}
	e, err := shared()
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := execute(e, "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := execute(e, "DROP DATABASE IF EXISTS "+name); err != nil {
			t.Error(err)
		}
	})
	return e.DSN(name)
}

// Start gives a test an engine of its own, to kill or configure. Dir and Library may be empty.
func Start(t testing.TB, options engine.Options) *engine.Engine {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	if options.Library == "" {
		options.Library = Library(t)
	}
	e, err := engine.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// Library returns the path of the engine library, for a process that runs with another home folder.
func Library(t testing.TB) string {
	t.Helper()
	path, err := library()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func execute(e *engine.Engine, statement string) error {
	options, err := clickhouse.ParseDSN(e.DSN("default"))
	if err != nil {
		return err
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(context.Background(), statement), conn.Close())
}
