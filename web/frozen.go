package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/labstack/echo/v4"
)

// A request may take as long as it needs while ClickHouse answers. After pingAfter, and as often again,
// it must answer a ping within pingTimeout. Together they stay below 30 s.
var pingAfter, pingTimeout = 10 * time.Second, 15 * time.Second

var errFrozen = failf(http.StatusServiceUnavailable,
	"ClickHouse has stopped answering, so this request was given up. Check that it is running and not out of memory, and try again.")

// giveUpWhenFrozen ends a request that waits for a ClickHouse that holds its connections and says nothing.
func (s *server) giveUpWhenFrozen(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if s.Store == nil {
			return next(c)
		}
		client := c.Request().Context()
		ctx, giveUp := context.WithCancelCause(client)
		defer giveUp(nil)
		gap, timeout := pingAfter, pingTimeout
		defer time.AfterFunc(gap, func() { giveUp(s.untilFrozen(ctx, gap, timeout)) }).Stop()

		c.SetRequest(c.Request().WithContext(ctx))
		err := next(c)
		// The error page is for a client that is still there.
		c.SetRequest(c.Request().WithContext(client))
		if err != nil && errors.Is(context.Cause(ctx), errFrozen) {
			return errFrozen
		}
		return err
	}
}

// untilFrozen returns nil once ctx has ended. A ping that is refused is no freeze, and the request learns of it itself.
func (s *server) untilFrozen(ctx context.Context, gap, timeout time.Duration) error {
	for {
		answered := make(chan error, 1)
		// The driver heeds no context while it shakes hands.
		go func() { answered <- s.Store.Ping(ctx) }()
		select {
		case <-time.After(timeout):
			return errFrozen
		case err := <-answered:
			if isTimeout(err) {
				return errFrozen
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(gap):
		}
	}
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout() || errors.Is(err, clickhouse.ErrAcquireConnTimeout)
}
