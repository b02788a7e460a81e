package app

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/figures"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/web"
)

func (a *App) startPages(ctx context.Context) (err error) {
	var upstreams []string
	for _, upstream := range a.Tap.Upstreams {
		upstreams = append(upstreams, upstream.Name)
	}
	reader := query.New(a.Store.Conn)
	a.metrics.MustRegister(&figures.Collector{Reader: reader, Store: a.Store, Notifier: a.Notifier, Patience: scrapeTimeout, Log: a.log})
	handler := web.New(web.Config{
		Reader:   reader,
		Store:    a.Store,
		Notifier: a.Notifier,
		Keeper:   a.keeper,
		Tokens:   access.Tokens{Editor: a.Options.Token, Viewer: a.Options.ViewerToken},
		OIDC:     a.Options.OIDC,
		Site:     web.Site{PublicURL: a.public, Hosts: append([]string{hostOf(a.Options.Listen)}, a.Options.AllowHost...), TrustedProxies: a.Options.TrustedProxy},
		Import:   a.importWhole,
		Files:    ingest.Files{Keep: a.Config.KeepAttributes},
		TraceURL: a.Config.TraceURL,
		Ready:    a.Writer.Ready,
		Metrics:  promhttp.HandlerFor(a.metrics, promhttp.HandlerOpts{}),
		OTLPHTTP: a.Addresses.OTLPHTTP,
		OTLPGRPC: a.Addresses.OTLPGRPC,
		Tap:      a.Tap.Status,
		Audit:    a.Auditor.Health,
		Watched:  a.Auditor.Watched,
		Log:      a.log,

		IngestNeedsToken: a.Options.IngestToken != "",
		TapAddress:       cmp.Or(a.Tap.Address, a.Options.TapListen),
		TapUpstreams:     upstreams,
		TapNeedsToken:    a.Options.requiresToken(),
	})
	a.Addresses.Pages, err = a.listen(ctx, endpoint{flag: "--listen", address: a.Options.Listen, handler: handler})
	return err
}
