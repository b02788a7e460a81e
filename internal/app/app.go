// Package app puts the parts together. Each feature has a file, and a line in a list below.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/auditor/replica"
	"github.com/retrylens/retrylens/internal/bill/admin"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/enforce/keeper"
	"github.com/retrylens/retrylens/internal/store"
)

// A feature sets one part up. It leaves its goroutines to background and its end to onClose.
type feature func(*App, context.Context) error

// checking finds bad flags before the engine is fetched, and before anything is bound.
var checking = []feature{
	(*App).checkSettle,
	(*App).checkRetention,
	(*App).checkAccess,
	(*App).loadCertificate,
	(*App).checkTap,
	(*App).checkSQL,
	(*App).checkBillSync,
}

// auditing is what every command needs that stores or audits evidence.
var auditing = []feature{
	(*App).openDatabase,
	(*App).upgradeRuns,
	(*App).newAuditor,
	(*App).newNotifier,
}

// serving is what serve adds. Features stop in reverse order.
var serving = []feature{
	(*App).applyRetention,
	(*App).publishServeConfig,
	(*App).joinReplicas,
	(*App).measure,
	(*App).startKeeper,
	(*App).startIngest,
	(*App).storeTap,
	(*App).scheduleBillSync,
	(*App).leaveStandby,
	(*App).startPages,
	(*App).startSQL,
	(*App).startAlerts,
	(*App).keepRollup,
	(*App).shareDatabase,
}

// App is a running retrylens.
type App struct {
	Options  Options
	Config   *config.Config
	Store    *store.Store
	Auditor  *auditor.Auditor
	Notifier *notifier.Notifier
	// Writer is the group commit. Only serve has one.
	Writer *ingest.Writer
	// Addresses are the host:port pairs that serve has bound.
	Addresses struct{ Pages, OTLPHTTP, OTLPGRPC, SQL string }
	Tap       Tap

	log     *slog.Logger
	metrics *prometheus.Registry
	audits  struct{ written, setAside prometheus.Counter }
	// keeper holds the stops, and answers gates. Only serve has one.
	keeper *keeper.Keeper
	// rollupDue tells of many audits.
	rollupDue chan struct{}
	// replicas is nil on the built-in engine.
	replicas *replica.Group
	// public and certificate are nil without their flags.
	public      *url.URL
	certificate *certificate
	// billSync is nil unless serve pulls bills.
	billSync *admin.Sync
	// dsn is the address of the database, and engineHTTP that of the HTTP interface behind --sql-listen.
	dsn, engineHTTP string
	// ownDSN is the address of the engine that this process started, if it did.
	ownDSN  string
	serves  bool
	closers []func() error
	failed  chan error
	// endStandby is set while serve waits for its database.
	endStandby func() error
}

// Serve starts the whole product and returns once it is ready. ctx bounds only the start.
func Serve(ctx context.Context, options Options) (*App, error) {
	a := newApp(options)
	a.serves = true
	if err := a.start(ctx, checking); err != nil {
		return nil, OptionError{err}
	}
	if err := a.start(ctx, []feature{(*App).loadConfig, (*App).openTap}); err != nil {
		return nil, err
	}
	start := a.start
	if len(a.Tap.Upstreams) > 0 {
		start = a.startBehindTap
	}
	if err := start(ctx, slices.Concat(auditing, serving)); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	a.background(a.Auditor.Run)
	return a, nil
}

// Open opens the database for a command, whether or not serve is using it.
func Open(ctx context.Context, storage Storage) (*App, error) {
	a := newApp(Options{Storage: storage})
	if err := a.start(ctx, append([]feature{(*App).loadConfig}, auditing...)); err != nil {
		return nil, err
	}
	return a, nil
}

func newApp(options Options) *App {
	return &App{Options: options, log: cmp.Or(options.Log, slog.Default()), failed: make(chan error, 1)}
}

func (a *App) start(ctx context.Context, features []feature) error {
	for _, start := range features {
		if err := start(a, ctx); err != nil {
			return errors.Join(err, a.stopFeatures())
		}
	}
	return nil
}

// Wait returns when ctx ends, or with the error of a listener that failed.
func (a *App) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-a.failed:
		return err
	}
}

// Close stops every feature. Requests under way are answered first.
func (a *App) Close() error {
	// The tap stops first, so that its last records are stored.
	return errors.Join(a.Tap.close(), a.leaveStandby(context.Background()), a.stopFeatures())
}

func (a *App) stopFeatures() (err error) {
	for _, stop := range slices.Backward(a.closers) {
		err = errors.Join(err, stop())
	}
	a.closers = nil
	return err
}

func (a *App) onClose(stop func() error) { a.closers = append(a.closers, stop) }

// background runs a loop until Close, which waits for it.
func (a *App) background(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		loop(ctx)
	}()
	a.onClose(func() error {
		cancel()
		<-done
		return nil
	})
}
