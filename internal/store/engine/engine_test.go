//go:build linux || darwin

package engine_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/gofrs/flock"

	"github.com/retrylens/retrylens/internal/store/engine"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

const parentFlag = "--be-a-parent"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == parentFlag {
		beAParent(os.Args[2], os.Args[3])
		return
	}
	os.Exit(enginetest.Run(m))
}

// beAParent starts an engine, prints its address and waits to be killed.
func beAParent(library, dir string) {
	e, err := engine.Start(context.Background(), engine.Options{Library: library, Dir: dir})
	if err != nil {
		panic(err)
	}
	fmt.Println(e.DSN("default"))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// execute runs a statement on a connection of its own, and scans its one row into result, if given.
func execute(t *testing.T, dsn, statement string, result ...any) error {
	t.Helper()
	options, err := clickhouse.ParseDSN(dsn)
	must(t, err)
	conn, err := clickhouse.Open(options)
	must(t, err)
	defer conn.Close()
	if len(result) == 0 {
		return conn.Exec(t.Context(), statement)
	}
	return conn.QueryRow(t.Context(), statement).Scan(result...)
}

func storeRows(t *testing.T, dsn string) {
	t.Helper()
	must(t, execute(t, dsn, "CREATE TABLE kept ENGINE = MergeTree ORDER BY number AS SELECT number FROM numbers(100)"))
}

func wantRows(t *testing.T, dsn string) {
	t.Helper()
	var count uint64
	must(t, execute(t, dsn, "SELECT count() FROM kept", &count))
	if count != 100 {
		t.Errorf("%d rows, want 100", count)
	}
}

func wantCode(t *testing.T, err error, code int32) {
	t.Helper()
	if got, ok := errors.AsType[*clickhouse.Exception](err); !ok || got.Code != code {
		t.Errorf("got %v, want ClickHouse error %d", err, code)
	}
}

func wantStartError(t *testing.T, options engine.Options, want string) {
	t.Helper()
	e, err := engine.Start(t.Context(), options)
	if err == nil {
		must(t, e.Close())
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func TestEachTestDatabaseIsEmpty(t *testing.T) {
	for range 2 {
		dsn := enginetest.DSN(t)
		storeRows(t, dsn)
		wantRows(t, dsn)
	}
}

func TestBadClientsAreRefusedAndDoNoHarm(t *testing.T) {
	e := enginetest.Start(t, engine.Options{MaxMemory: 1_000_000_000})
	dsn, pid := e.DSN("default"), e.PID()
	storeRows(t, dsn)

	for _, garbage := range []string{"", "\xff\xfe\x00garbage", "GET / HTTP/1.1\r\n\r\n"} {
		for _, linger := range []int{-1, 0} {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", e.Addr())
			must(t, err)
			_, err = io.WriteString(conn, garbage)
			must(t, errors.Join(err, conn.(*net.TCPConn).SetLinger(linger), conn.Close()))
		}
	}
	const authenticationFailed, tooManySessions, memoryLimit = 516, 700, 241
	wantCode(t, execute(t, "clickhouse://app:wrong@"+e.Addr(), "SELECT 1"), authenticationFailed)
	wantCode(t, execute(t, "clickhouse://default@"+e.Addr(), "SELECT 1"), tooManySessions)
	wantCode(t, execute(t, dsn, "SELECT length(groupArray(number)) FROM numbers(200000000)"), memoryLimit)

	wantRows(t, dsn)
	if e.PID() != pid {
		t.Error("the engine died")
	}
}

func TestKilledChildComesBackAtTheSameAddress(t *testing.T) {
	e := enginetest.Start(t, engine.Options{})
	dsn := e.DSN("default")
	storeRows(t, dsn)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		pid := e.PID()
		must(t, syscall.Kill(pid, signal))
		eventually(t, "a new child is ready", func() bool { return e.PID() != pid })
		wantRows(t, dsn)
	}
}

func TestChildStopsWithAKilledParent(t *testing.T) {
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], parentFlag, enginetest.Library(t), dir)
	parent.Stderr = os.Stderr
	_, err := parent.StdinPipe()
	must(t, err)
	output, err := parent.StdoutPipe()
	must(t, errors.Join(err, parent.Start()))
	dsn, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	storeRows(t, strings.TrimSpace(dsn))
	wantStartError(t, engine.Options{Dir: dir, Library: enginetest.Library(t)}, "another retrylens is using "+dir)

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	// An orphan's pid lingers until init reaps it, but its lock goes when it exits.
	lock := flock.New(filepath.Join(dir, "child.lock"))
	eventually(t, "the child has exited", func() bool {
		locked, err := lock.TryLock()
		must(t, err)
		return locked
	})
	must(t, lock.Unlock())
	wantRows(t, enginetest.Start(t, engine.Options{Dir: dir}).DSN("default"))
}

func TestCloseKeepsDataAndForgetsThePassword(t *testing.T) {
	dir := filepath.Join(t.TempDir(), `R&D's <données>, 100%`)
	first := enginetest.Start(t, engine.Options{Dir: dir})
	storeRows(t, first.DSN("default"))
	must(t, first.Close())
	if err := syscall.Kill(first.PID(), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the child outlived Close: %v", err)
	}

	second := enginetest.Start(t, engine.Options{Dir: dir})
	wantRows(t, second.DSN("default"))
	old, err := url.Parse(first.DSN("default"))
	must(t, err)
	old.Host = second.Addr()
	wantCode(t, execute(t, old.String(), "SELECT 1"), 516)
}

func TestServerConfigIsAdded(t *testing.T) {
	e := enginetest.Start(t, engine.Options{ServerConfig: `<remote_servers><pair><shard><replica>
		<host>127.0.0.1</host><port>1</port></replica></shard></pair></remote_servers>`})
	var cluster string
	must(t, execute(t, e.DSN("default"), "SELECT cluster FROM system.clusters WHERE port = 1", &cluster))
	if cluster != "pair" {
		t.Errorf("cluster %q, want pair", cluster)
	}
}

func TestFailedStartNamesTheCause(t *testing.T) {
	library := enginetest.Library(t)
	notALibrary := filepath.Join(t.TempDir(), "libchdb.so")
	must(t, os.WriteFile(notALibrary, []byte("text"), 0o600))
	taken, err := url.Parse(enginetest.DSN(t))
	must(t, err)
	port, err := new(net.Resolver).LookupPort(t.Context(), "tcp", taken.Port())
	must(t, err)

	// One folder for all: a failed start must let go of it.
	dir := t.TempDir()
	for want, options := range map[string]engine.Options{
		"is not a file":                  {Dir: dir, Library: dir},
		"cannot load the engine library": {Dir: dir, Library: notALibrary},
		"the port is taken":              {Dir: dir, Library: library, Port: port},
		"SAXParseException":              {Dir: dir, Library: library, ServerConfig: "<open>"},
		"create the data folder":         {Dir: notALibrary, Library: library},
	} {
		wantStartError(t, options, want)
	}
}
