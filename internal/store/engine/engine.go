// Package engine runs real ClickHouse as a child of this process, on loopback.
// The child is the current binary started again, so main must call RunIfChild first.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
)

// DefaultMaxMemory is the memory cap, in bytes, when Options sets none.
const DefaultMaxMemory = 2_000_000_000

const (
	loopback = "127.0.0.1"
	user     = "app"
)

// Options configures an engine. Only Dir is required.
type Options struct {
	// Dir holds the engine's data, configuration and logs. It is created if missing.
	Dir string
	// Library is the path of libchdb.so. Empty finds or fetches it; see FindLibrary.
	Library string
	// Port is the TCP port on loopback. Zero picks a free one.
	Port int
	// HTTP also opens the HTTP interface, on a free port of loopback.
	HTTP     bool
	httpPort int
	// Password is random when empty. The shards of a cluster need to know each other's.
	Password string
	// MaxMemory is the size in bytes past which the engine refuses queries.
	MaxMemory int64
	// Fsync makes every insert and merge wait for the disk.
	Fsync bool
	// ServerConfig is XML added inside <clickhouse>, such as <backups> or <remote_servers>.
	ServerConfig string
	// Progress receives the progress of a fetch. Nil is silent.
	Progress io.Writer
	// Log receives restarts. Nil is slog's default logger.
	Log *slog.Logger
}

// Engine is a running ClickHouse that is started again whenever it dies.
type Engine struct {
	options Options
	lock    *flock.Flock
	child   atomic.Pointer[process]
	stop    context.CancelFunc
	stopped chan struct{}
}

// Start returns once the engine accepts queries. ctx bounds only the start; Close stops the engine.
func Start(ctx context.Context, options Options) (*Engine, error) {
	var err error
	if options.Library, err = FindLibrary(ctx, options.Library, options.Progress); err != nil {
		return nil, err
	}
	if options.Dir, err = filepath.Abs(options.Dir); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	options.Password = cmp.Or(options.Password, rand.Text())
	options.MaxMemory = cmp.Or(options.MaxMemory, DefaultMaxMemory)
	options.Log = cmp.Or(options.Log, slog.Default())

	e := &Engine{options: options, stopped: make(chan struct{})}
	if e.lock, err = lockDir(options.Dir); err != nil {
		return nil, err
	}
	if err := e.firstLaunch(ctx); err != nil {
		return nil, errors.Join(err, e.lock.Unlock())
	}
	ctx, e.stop = context.WithCancel(context.WithoutCancel(ctx))
	go e.supervise(ctx)
	return e, nil
}

// DSN is the clickhouse-go address of a database; "default" always exists.
// It holds the password, and stays valid across restarts of the child.
func (e *Engine) DSN(database string) string {
	dsn := url.URL{
		Scheme: "clickhouse",
		User:   url.UserPassword(user, e.options.Password),
		Host:   e.Addr(),
		Path:   "/" + database,
	}
	return dsn.String()
}

// AsReader turns an engine's DSN into that of the login that can only read the views.
// It has the same password, so it is not for people: see package sqlread.
func AsReader(dsn string) (*url.URL, error) {
	address, err := url.Parse(dsn)
	if err != nil {
		return nil, errors.New("the engine's address is damaged")
	}
	password, _ := address.User.Password()
	address.User = url.UserPassword("reader", password)
	return address, nil
}

// HTTPAddr is the host and port of the HTTP interface, if Options asked for it.
func (e *Engine) HTTPAddr() string {
	return net.JoinHostPort(loopback, strconv.Itoa(e.options.httpPort))
}

// Addr is the engine's host and port.
func (e *Engine) Addr() string {
	return net.JoinHostPort(loopback, strconv.Itoa(e.options.Port))
}

// PID is the process id of the latest child that became ready.
func (e *Engine) PID() int {
	return e.child.Load().cmd.Process.Pid
}

// Close stops the engine and waits for it. Close connections first: an open one delays it by 5 s.
func (e *Engine) Close() error {
	e.stop()
	<-e.stopped
	return e.lock.Unlock()
}

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "parent.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another retrylens is using %s: stop it, or choose another --data-dir", dir)
	}
	return lock, nil
}

func (e *Engine) firstLaunch(ctx context.Context) error {
	var free []*int
	if e.options.Port == 0 {
		free = append(free, &e.options.Port)
	}
	if e.options.HTTP {
		free = append(free, &e.options.httpPort)
	}
	// Another program can take a free port before the child binds it.
	var err error
	for range 3 {
		for _, port := range free {
			if *port, err = freePort(ctx); err != nil {
				return err
			}
		}
		if err = e.launch(ctx); !errors.Is(err, errPortTaken) || len(free) == 0 {
			break
		}
	}
	return err
}

func (e *Engine) launch(ctx context.Context) error {
	if err := writeConfig(e.options); err != nil {
		return fmt.Errorf("configure ClickHouse: %w", err)
	}
	child, err := spawn(e.options.Library, e.options.Dir)
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	if err := child.awaitReady(ctx, e.DSN("default")); err != nil {
		child.stop()
		return fmt.Errorf("start ClickHouse on %s: %w", e.Addr(), err)
	}
	e.child.Store(child)
	return nil
}

func (e *Engine) supervise(ctx context.Context) {
	defer close(e.stopped)
	for {
		child := e.child.Load()
		select {
		case <-ctx.Done():
		case <-child.exited:
		}
		child.stop()
		if ctx.Err() != nil {
			return
		}
		e.options.Log.Warn("ClickHouse stopped; starting it again",
			"status", child.cmd.ProcessState.String(), "log", filepath.Join(e.options.Dir, logFile))
		e.restart(ctx)
	}
}

// restart tries until a child is ready or ctx ends.
func (e *Engine) restart(ctx context.Context) {
	waits := backoff.NewExponentialBackOff()
	waits.MaxInterval = 10 * time.Second
	_, err := backoff.Retry(ctx,
		func() (struct{}, error) { return struct{}{}, e.launch(ctx) },
		backoff.WithBackOff(waits),
		backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, wait time.Duration) {
			e.options.Log.Error("ClickHouse did not start", "error", err, "retry_in", wait.Round(time.Millisecond))
		}))
	if err == nil {
		e.options.Log.Info("ClickHouse is running again")
	}
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
