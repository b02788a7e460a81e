package app

import (
	"context"
	"net/http"

	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/web"
)

func (a *App) startPages(ctx context.Context) (err error) {
	handler := web.New(web.Config{
		Reader:   query.New(a.Store.Conn),
		Store:    a.Store,
		Notifier: a.Notifier,
		Token:    a.Options.Token,
		Ready:    a.Store.Conn.Ping,
		OTLPHTTP: a.Addresses.OTLPHTTP,
		OTLPGRPC: a.Addresses.OTLPGRPC,
		Tap:      a.Tap.Status,
		Log:      a.log,
	})
	a.Addresses.Pages, err = a.serveHTTP(ctx, "--listen", a.Options.Listen, &http.Server{Handler: handler})
	return err
}
