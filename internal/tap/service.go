package tap

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/tap/join"
)

// drainTime is how long shutdown lets requests in flight finish.
const drainTime = 5 * time.Second

// Service is a tap with all that stands behind it: the proxy, its buffer and the joiner.
type Service struct {
	*Buffer
	proxy  *Proxy
	joiner *join.Joiner
}

// NewService returns a tap that stores its records through joiner.
func NewService(upstreams []*Upstream, wait time.Duration, joiner *join.Joiner) *Service {
	buffer := NewBuffer(joiner.Add)
	return &Service{Buffer: buffer, proxy: NewProxy(upstreams, wait, buffer.Add), joiner: joiner}
}

// Serve forwards until ctx ends, and returns once the last requests are stored.
func (s *Service) Serve(ctx context.Context, listener net.Listener, log *slog.Logger) error {
	server := &http.Server{
		Handler: s.proxy, ReadHeaderTimeout: time.Minute, IdleTimeout: 10 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	storing, stopStoring := context.WithCancel(context.WithoutCancel(ctx))
	var stored sync.WaitGroup
	stored.Go(func() { s.Run(storing, log) })
	defer stored.Wait()
	defer stopStoring()

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	draining, stop := context.WithTimeout(storing, drainTime)
	defer stop()
	if server.Shutdown(draining) != nil {
		err = errors.Join(err, server.Close())
	}
	s.proxy.Close()
	return err
}
