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

// endpoint is a handler, and the address that a flag gave it.
type endpoint struct {
	flag, address string
	handler       http.Handler
	// readTimeout is how long a body may take, or 0 for any time.
	readTimeout time.Duration
	// http2 is only for gRPC. The tap passes a broken connection on as one, which it could not do to a stream.
	http2 bool
}

// listen serves until Close, and returns the address that it bound.
func (a *App) listen(ctx context.Context, e endpoint) (string, error) {
	address, stop, err := a.bind(ctx, e)
	if err == nil {
		a.onClose(stop)
	}
	return address, err
}

// bind serves until stop is called.
func (a *App) bind(ctx context.Context, e endpoint) (address string, stop func() error, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", e.address)
	if err != nil {
		return "", nil, fmt.Errorf("%w; choose another address with %s", err, e.flag)
	}
	server := &http.Server{
		Handler: e.handler, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn), Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: e.readTimeout, IdleTimeout: 2 * time.Minute,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(e.http2)
	server.Protocols.SetUnencryptedHTTP2(e.http2)
	go func() {
		if a.certificate == nil {
			a.reportStop(e.flag, server.Serve(listener))
			return
		}
		server.TLSConfig = &tls.Config{GetCertificate: a.certificate.get}
		a.reportStop(e.flag, server.ServeTLS(listener, "", ""))
	}()
	return listener.Addr().String(), func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			return server.Close()
		}
		return nil
	}, nil
}

func (a *App) reportStop(flag string, err error) {
	if errors.Is(err, http.ErrServerClosed) {
		return
	}
	select {
	case a.failed <- fmt.Errorf("%s: %w", flag, err):
	default:
	}
}
