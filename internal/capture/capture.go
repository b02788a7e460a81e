// Package capture runs a command with the hooks of sdk/ loaded, and gathers what they report.
package capture

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/evidence"
)

// Options say what to run and where its records go.
type Options struct {
	Command []string
	Service string
	// Server is an OTLP/HTTP address, and empty for none. Token is its ingest token.
	Server, Token string
	// Taps are the upstreams of a private tap, as NAME=URL.
	Taps []string
	// Budgets observe or block, beside those of the server. Audit has their prices.
	Budgets []budget.Budget
	Audit   audit.Settings
	// HooksDir is where the hooks are unpacked, and empty for the usual place.
	HooksDir string
	// Keep asks for the records in the Result.
	Keep bool
	// Warn tells the user of a fault that does not stop the command.
	Warn func(format string, args ...any)
}

// Result is what is known once the command has ended.
type Result struct {
	Exit    Exit
	Records []evidence.Record
	// Seen counts all records, kept or not.
	Seen int
	// Losses are sentences about what the records miss.
	Losses []string
	// Refusals is a sentence about the model requests that were refused, if any were.
	Refusals string
}

// OptionError is a fault in the Options. The command was not started.
type OptionError struct{ error }

// Run returns when the command has ended. An error means that it never started.
func Run(options Options) (*Result, error) {
	s := &session{options: options, open: openSpans{}, unsent: map[evidence.SpanID]int{}, blind: map[string]bool{}, commit: findCommit()}
	var err error
	if s.forwarder, err = newForwarder(options); err != nil {
		return nil, OptionError{err}
	}
	if s.tap, err = newPrivateTap(options.Taps, s.accept); err != nil {
		return nil, OptionError{err}
	}
	if s.hooks, err = unpackHooks(options.HooksDir); err != nil {
		return nil, OptionError{fmt.Errorf("cannot unpack the hooks, so name a folder for them with --hooks-dir: %w", err)}
	}
	s.limiter = newLimiter(options, s.forwarder, s.hooks)
	env := environment(os.Environ())
	env.describe(options)
	env.loadPythonHooks(s.hooks)
	if env.keepsNodeHooksOut(options.Command) {
		s.blind[sandboxedNode] = true
	} else {
		env.loadNodeHooks(s.hooks)
	}

	stop, err := s.start(&env)
	if err != nil {
		return nil, err
	}
	exit, err := supervise(options.Command, env)
	stop()
	if err != nil {
		return nil, err
	}
	return &Result{Exit: exit, Records: s.kept, Seen: s.seen, Losses: s.losses(), Refusals: s.limiter.refusals()}, nil
}

// start opens the relay and the tap, and tells env where they are. Stop returns once every record is placed.
func (s *session) start(env *environment) (stop func(), err error) {
	address, closeRelay, err := serve(s.relay())
	if err != nil {
		return nil, err
	}
	env.set("RETRYLENS_RELAY", address+s.secretPath)
	if env.unset(allClearVariable); s.limiter != nil {
		env.set(allClearVariable, s.limiter.allClear)
	}
	closeTap, err := s.tap.start(env, s.limiter)
	if err != nil {
		closeRelay()
		return nil, err
	}
	stopForwarding, stopSweeping := inBackground(s.forwarder.run), inBackground(s.sweep)
	stopKeeping, stopFollowing := inBackground(s.hooks.keep), inBackground(s.limiter.follow)
	return func() {
		stopKeeping()
		stopFollowing()
		closeRelay()
		closeTap()
		stopSweeping()
		s.settle(true)
		stopForwarding()
	}, nil
}

// drainWait is spent in full only if a process with a connection outlives the command.
const drainWait = time.Second

// serve listens on a free port of the loopback interface.
func serve(handler http.Handler) (address string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("cannot listen on the loopback interface: %w", err)
	}
	var connections sync.WaitGroup
	//nolint:gosec // Node keeps a silent connection for its last batch, so headers have no time limit.
	server := &http.Server{Handler: handler, ErrorLog: quietLog, ConnState: func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			connections.Add(1)
		case http.StateClosed, http.StateHijacked:
			connections.Done()
		}
	}}
	drained := make(chan struct{})
	go func() {
		_ = server.Serve(listener) // It ends when the listener is closed.
		connections.Wait()
		close(drained)
	}()
	return "http://" + listener.Addr().String(), func() {
		// What a process wrote as it died is read to its end. Shutdown would take that connection for an idle one.
		_ = listener.Close()
		select {
		case <-drained:
		case <-time.After(drainWait):
		}
		_ = server.Close()
	}, nil
}

// inBackground runs work until the returned function is called, which waits for it.
func inBackground(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() { work(ctx) })
	return func() {
		cancel()
		done.Wait()
	}
}
