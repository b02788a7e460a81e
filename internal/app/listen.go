package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// stopGrace is how long requests under way may take to finish at a stop.
const stopGrace = 10 * time.Second

// checkAddresses fails before the engine is fetched and started.
func (a *App) checkAddresses(context.Context) error {
	o := &a.Options
	return errors.Join(checkLoopback("--listen", o.Listen),
		checkLoopback("--otlp-http", o.OTLPHTTP), checkLoopback("--otlp-grpc", o.OTLPGRPC))
}

func checkLoopback(flag, address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s %q: expected host:port, such as 127.0.0.1:8080", flag, address)
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%s %s: retrylens listens on loopback only; use 127.0.0.1:%s", flag, address, port)
	}
	return nil
}

// listen binds the address that flag gave.
func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	if err := checkLoopback(flag, address); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	return listener, nil
}

// serveHTTP runs server until Close, and returns the address that it bound.
func (a *App) serveHTTP(ctx context.Context, flag, address string, server *http.Server) (string, error) {
	listener, err := listen(ctx, flag, address)
	if err != nil {
		return "", err
	}
	server.ReadHeaderTimeout, server.IdleTimeout = 10*time.Second, 2*time.Minute
	server.ErrorLog = slog.NewLogLogger(a.log.Handler(), slog.LevelWarn)
	go func() { a.reportStop(flag, server.Serve(listener)) }()
	a.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	})
	return listener.Addr().String(), nil
}

func (a *App) reportStop(flag string, err error) {
	if err == nil || errors.Is(err, http.ErrServerClosed) {
		return
	}
	select {
	case a.failed <- fmt.Errorf("%s: %w", flag, err):
	default:
	}
}
