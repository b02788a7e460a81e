package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// stopGrace is how long requests under way may take to finish at a stop.
const stopGrace = 10 * time.Second

// listen binds the address that flag gave. With a certificate it speaks TLS, and offers protocol.
func (a *App) listen(ctx context.Context, flag, address, protocol string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	if a.certificate == nil {
		return listener, nil
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: a.certificate.get, NextProtos: []string{protocol}}), nil
}

// serveHTTP serves until Close, and returns the address that it bound. With a readTimeout of 0 a body may take any time.
func (a *App) serveHTTP(ctx context.Context, flag, address string, handler http.Handler, readTimeout time.Duration) (string, error) {
	// The tap passes a broken connection on as one, which it could not do to a stream of HTTP/2.
	listener, err := a.listen(ctx, flag, address, "http/1.1")
	if err != nil {
		return "", err
	}
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: readTimeout, IdleTimeout: 2 * time.Minute,
	}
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
