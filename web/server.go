// Package web serves the pages and the JSON API. A handler loads from query and renders a template.
//
// It is not meant for import: in this module, only package guard is.
package web

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/enforce/keeper"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/tap"
	"github.com/retrylens/retrylens/query"
)

// Config is what the handlers depend on.
type Config struct {
	Reader *query.Reader
	// Store keeps what people decide and declare.
	Store *store.Store
	// Notifier keeps budgets and watches.
	Notifier *notifier.Notifier
	// Keeper keeps stops.
	Keeper *keeper.Keeper
	// With no Tokens.Editor there is no login. OIDC needs it, and the site's PublicURL.
	Tokens access.Tokens
	OIDC   access.OIDC
	Site
	// Ready reports why ingest cannot store, or nil.
	Ready func(context.Context) error
	// Import stores and audits all that read passes on, or nothing. Files says what is kept of it.
	Import func(ctx context.Context, read func(use func([]evidence.Record) error) error) error
	Files  ingest.Files
	// TraceURL, if set, links runs to another tool.
	TraceURL run.TraceURL
	// Metrics, if set, answers Prometheus.
	Metrics http.Handler
	// OTLPHTTP and OTLPGRPC are the bound host:port addresses that pages tell users to export to.
	OTLPHTTP, OTLPGRPC string
	IngestNeedsToken   bool
	// TapAddress is where the tap listens, or would with an upstream. TapUpstreams are their names.
	TapAddress    string
	TapUpstreams  []string
	TapNeedsToken bool
	// Tap, if set, reports the drills and losses that every page must mention.
	Tap func() tap.Status
	// Audit, if set, reports the delay or failure that every page must mention.
	Audit func(context.Context) auditor.Health
	// Watched, if set, is told of each request for a page or the API, so that audits keep up with whoever looks.
	Watched func()
	Log     *slog.Logger
}

type server struct {
	Config
	gate
	// uploads counts those of traces that are under way.
	uploads atomic.Int32
	// routes holds each method and pattern, as in "GET /runs/:id".
	routes map[string]bool
}

func readTogether(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.SetRequest(c.Request().WithContext(query.Together(c.Request().Context())))
		return next(c)
	}
}

// New returns the handler of every page and API route.
func New(config Config) http.Handler {
	config.Log = cmp.Or(config.Log, slog.Default())
	s := &server{Config: config, routes: map[string]bool{}}
	e := echo.New()
	e.HTTPErrorHandler, e.IPExtractor = s.showError, s.clientAddress()
	e.Pre(s.stripBase)
	e.Use(
		middleware.RecoverWithConfig(middleware.RecoverConfig{DisableStackAll: true, LogErrorFunc: panicError}),
		secureHeaders, noStore, s.withView, s.withAudit, s.withKeeper, outliveClient, s.giveUpWhenFrozen, s.refuseForeignHost, s.refuseCrossSite(), s.authorize,
		s.noteWatcher, s.leadHome, s.showRefusals, limitBody, withTime, withScope, readTogether, s.once, nameIgnored,
	)
	e.OnAddRouteHandler = func(_ string, route echo.Route, _ echo.HandlerFunc, _ []echo.MiddlewareFunc) {
		s.routes[route.Method+" "+route.Path] = true
	}
	s.route(e)
	return e
}
