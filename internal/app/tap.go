package app

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/retrylens/retrylens/internal/access"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/tap"
	"github.com/retrylens/retrylens/internal/tap/join"
)

// TapOptions holds the flags of the tap.
type TapOptions struct {
	TapUpstream     []string      `group:"Tap" placeholder:"NAME=URL" help:"Forward /NAME/... to this URL and record each request. Repeatable."`
	TapListen       string        `group:"Tap" default:"127.0.0.1:4319" help:"Address of the tap. It is open only when an upstream is set."`
	TapRequireToken bool          `group:"Tap" help:"Ask for the ingest token on loopback too, as behind a proxy. Off loopback the tap always does."`
	TapWait         time.Duration `group:"Tap" default:"5m" help:"How long to wait for the usage of a model request that its client abandoned."`
	TapDrill        []string      `group:"Tap" sep:";" placeholder:"NAME=SCRIPT" help:"Make an upstream fail on purpose, as in 'openai=timeout*2 429:3s'. Repeatable."`
}

// Tap is the state of the recording proxy.
type Tap struct {
	// Upstreams is empty when the tap is off.
	Upstreams []*tap.Upstream
	Address   string
	buffer    *tap.Buffer
	gate      *enforce.Gate
	stop      func() error
}

func (a *App) checkTap(context.Context) (err error) {
	o := &a.Options
	if a.Tap.Upstreams, err = tap.ParseUpstreams(o.TapUpstream, o.TapDrill); err != nil || len(a.Tap.Upstreams) == 0 {
		return err
	}
	if o.TapWait < 0 {
		return errors.New("--tap-wait cannot be negative")
	}
	if o.TapRequireToken && o.IngestToken == "" {
		return errors.New("--tap-require-token needs --ingest-token")
	}
	return nil
}

func (o *TapOptions) requiresToken() bool {
	return o.TapRequireToken || !access.IsLoopback(hostOf(o.TapListen))
}

// openTap comes before the database, and keeps its records in memory until storeTap.
func (a *App) openTap(ctx context.Context) (err error) {
	if len(a.Tap.Upstreams) == 0 {
		return nil
	}
	a.Tap.buffer = tap.NewBuffer()
	proxy := tap.NewProxy(a.Tap.Upstreams, a.Options.TapWait, a.Tap.buffer.Add)
	a.Tap.gate = enforce.New(nil)
	proxy.Gate = a.Tap.gate
	var handler http.Handler = proxy
	if a.Options.requiresToken() {
		handler = tap.RequireToken(a.Options.IngestToken, proxy)
	}
	address, stop, err := a.bind(ctx, endpoint{flag: "--tap-listen", address: a.Options.TapListen, handler: handler})
	if err != nil {
		return err
	}
	a.Tap.Address, a.Tap.stop = address, func() error {
		defer proxy.Close()
		return stop()
	}
	return nil
}

func (t *Tap) close() error {
	if t.stop == nil {
		return nil
	}
	defer func() { t.stop = nil }()
	return t.stop()
}

func (a *App) storeTap(ctx context.Context) error {
	joiner := &join.Joiner{Store: a.Store, Commit: a.Writer.Write, Settle: a.Options.Settle}
	if len(a.Tap.Upstreams) == 0 {
		// Records from an earlier start must still settle and join.
		left, err := join.Table{Store: a.Store}.HasTapRequests(ctx)
		if err != nil || !left {
			return err
		}
	}
	a.alone("tap", func(ctx context.Context) { joiner.Run(ctx, a.log) })
	if a.Tap.buffer != nil {
		a.background(func(ctx context.Context) { a.Tap.buffer.Run(ctx, joiner.Add, a.log) })
	}
	return nil
}

// Status says what the tap is doing now.
func (t *Tap) Status() tap.Status {
	var status tap.Status
	if t.buffer != nil {
		status.Counts = t.buffer.Counts()
	}
	for _, upstream := range t.Upstreams {
		if upstream.Drill != "" {
			status.Drills = append(status.Drills, upstream.Drill)
		}
	}
	return status
}
