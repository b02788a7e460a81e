// Package capture runs a command with the hooks of sdk/ loaded, and gathers what they report.
package capture

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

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
	folder, cleanUp, err := unpackHooks()
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the hooks: %w", err)
	}
	defer cleanUp()
	env := environment(os.Environ())
	env.loadHooks(folder, options)

	stop, err := s.start(&env)
	if err != nil {
		return nil, err
	}
	exit, err := supervise(options.Command, env)
	stop()
	if err != nil {
		return nil, err
	}
	return &Result{Exit: exit, Records: s.kept, Seen: s.seen, Losses: s.losses()}, nil
}

// start opens the relay and the tap, and tells env where they are. Stop returns once every record is placed.
func (s *session) start(env *environment) (stop func(), err error) {
	address, closeRelay, err := serve(s.relay())
	if err != nil {
		return nil, err
	}
	env.set("RETRYLENS_RELAY", address+s.secretPath)
	closeTap, err := s.tap.start(env)
	if err != nil {
		closeRelay()
		return nil, err
	}
	stopForwarding, stopSweeping := inBackground(s.forwarder.run), inBackground(s.sweep)
	return func() {
		closeRelay()
		closeTap()
		stopSweeping()
		s.settle(true)
		stopForwarding()
	}, nil
}

// serve listens on a free port of the loopback interface.
func serve(handler http.Handler) (address string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("cannot listen on the loopback interface: %w", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: quietLog}
	go func() { _ = server.Serve(listener) }() // It ends with ErrServerClosed.
	return "http://" + listener.Addr().String(), func() {
		// A batch that was on its way when the command died is still worth having.
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		if err := server.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
			_ = server.Close()
		}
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
