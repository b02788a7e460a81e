package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/demo"
	"github.com/retrylens/retrylens/query"
)

type demoCommand struct {
	app.Options `embed:""`
}

func (c *demoCommand) Run(ctx context.Context, line *kong.Context) (err error) {
	given := func(flag string) bool {
		return slices.ContainsFunc(line.Path, func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == flag })
	}
	// Variables that are set for serve must not put made-up runs among real ones, or alert real people.
	for name, value := range map[string]*string{
		"data-dir": &c.DataDir, "clickhouse": &c.ClickHouse, "config": &c.Config,
		"tls-cert": &c.TLSCert, "tls-key": &c.TLSKey,
		"openai-admin-key": &c.OpenAIAdminKey, "anthropic-admin-key": &c.AnthropicAdminKey,
	} {
		if *value != "" && !given(name) {
			warn("demo takes --%s only from the command line, and ignores its variable", name)
			*value = ""
		}
	}
	// The first page of serve suggests the demo, so serve may well be running.
	for name, address := range map[string]*string{"listen": &c.Listen, "otlp-http": &c.OTLPHTTP, "otlp-grpc": &c.OTLPGRPC} {
		if !given(name) {
			*address = freeOrAnyPort(ctx, *address)
		}
	}
	// With no upstream of the user's, only the demo's own agents use the tap, and they need no known port.
	if len(c.TapUpstream) == 0 && !given("tap-listen") && os.Getenv("RETRYLENS_TAP_LISTEN") == "" {
		c.TapListen = anyPort
	}
	if c.TLSCert != "" {
		return badInput{errors.New("the demo's agents do not speak TLS; leave --tls-cert out")}
	}
	if c.DataDir == "" && c.ClickHouse == "" {
		if c.DataDir, err = os.MkdirTemp("", "retrylens-demo-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(c.DataDir)) }()
	}
	behindTap, err := c.addUpstream(ctx)
	if err != nil {
		return err
	}
	defer behindTap.Close()
	a, err := (&serveCommand{c.Options}).start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.Close()) }()

	for name, tool := range demo.ToolTable {
		if _, err := a.Store.Declare(ctx, name, tool, "demo"); err != nil {
			warn("the demo's tool %s: %v", name, err)
		}
	}
	agents, err := demo.New(ctx, "http://"+a.Addresses.OTLPHTTP, c.IngestToken)
	if err != nil {
		return err
	}
	agents.UseTap(behindTap, "http://"+a.Tap.Address+"/"+demoUpstream)
	stopAlerts, err := startAlerts(ctx, a)
	defer func() { err = errors.Join(err, stopAlerts()) }()
	if err != nil {
		return errors.Join(err, agents.Close())
	}
	ctx, stop := context.WithCancel(ctx)
	played := make(chan struct{})
	go func() {
		defer close(played)
		play(ctx, agents, a)
	}()
	err = a.Wait(ctx)
	stop()
	<-played
	return errors.Join(err, agents.Close())
}

// freeOrAnyPort returns address if nothing listens there, and else its host with port 0.
func freeOrAnyPort(ctx context.Context, address string) string {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		_ = listener.Close() // the server's own listen reports what is wrong
	} else if host, _, err := net.SplitHostPort(address); err == nil {
		return net.JoinHostPort(host, "0")
	}
	return address
}

const (
	demoUpstream = "demo"
	anyPort      = "127.0.0.1:0"
)

// addUpstream reserves the address at which the tap finds the demo's provider.
func (c *demoCommand) addUpstream(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", anyPort)
	if err != nil {
		return nil, err
	}
	if len(c.TapUpstream) == 0 {
		// The demo's own agents export at once.
		c.Settle = min(c.Settle, 3*time.Second)
	}
	c.TapUpstream = append(c.TapUpstream, demoUpstream+"=http://"+listener.Addr().String())
	return listener, nil
}

// startAlerts sets the demo's budgets and watches up. Stop takes them away with their receiver,
// as a data folder may be used again.
func startAlerts(ctx context.Context, a *app.App) (stop func() error, err error) {
	pager, err := demo.NewPager(ctx)
	if err != nil {
		return func() error { return nil }, err
	}
	var ids []string
	stop = func() (err error) {
		for _, id := range ids {
			// One that was removed in the page is gone already.
			if failed := a.Notifier.Remove(context.WithoutCancel(ctx), id, ""); !errors.Is(failed, query.ErrNotFound) {
				err = errors.Join(err, failed)
			}
		}
		return errors.Join(err, pager.Close())
	}
	for _, draft := range pager.Triggers() {
		saved, err := a.Notifier.Save(ctx, "", &draft, "")
		if err != nil {
			return stop, err
		}
		ids = append(ids, saved.ID)
	}
	return stop, nil
}

func play(ctx context.Context, agents *demo.Demo, a *app.App) {
	pages := a.PagesURL()
	fmt.Println("\nFive agents are now running against a faulty provider, all on this machine. Links follow in a moment.")
	earlier, err := query.New(a.Store.Conn).Totals(ctx, query.RunFilter{})
	first := agents.Open(ctx)
	// A folder that is used again has its past already.
	if err == nil && earlier.Empty() && ctx.Err() == nil {
		err = agents.Backfill(ctx, time.Now())
	}
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		warn("the demo's past days: %v", err)
	}
	if err := agents.ImportBills(ctx, a.Store.ImportBill); err != nil {
		warn("the demo's bill: %v", err)
	}
	fmt.Println("\nStart here:")
	fmt.Printf("  1 call, 27 attempts    %s/runs/%s\n", pages, first.Nested)
	fmt.Printf("  Five layers, 243       %s/runs/%s\n", pages, first.FiveLayers)
	fmt.Printf("  Naive against guarded  %s/compare?a=%s&b=%s\n", pages, first.Naive, first.Guarded)
	fmt.Printf("  A model in a loop      %s/runs/%s\n", pages, first.Loop)
	fmt.Printf("  A runaway, blocked     %s/compare?a=%s&b=%s\n", pages, first.Unblocked, first.Blocked)
	fmt.Printf("  A job refunded twice   %s/tasks/%s\n", pages, first.Redelivered)
	fmt.Printf("  What to change         %s/findings\n", pages)
	fmt.Printf("  Where the money goes   %s/costs?range=7d\n", pages)
	fmt.Printf("  A release that helped  %s/releases/compare?service=%s&a=%s&b=%s\n", pages, demo.ReleasedService, demo.LoopingVersion, demo.FixedVersion)
	fmt.Printf("  Writes to settle       %s/cases\n", pages)
	fmt.Printf("  A bill that doubled    %s/bills/compare\n", pages)
	fmt.Printf("  Billed but not logged  %s/bills\n", pages)
	fmt.Printf("  Budgets that fired     %s/alerts\n", pages)
	fmt.Printf("  Another retry policy   %s/what-if\n", pages)
	fmt.Printf("\nNew runs keep coming for %.0f minutes. Press Ctrl-C to stop.\n", demo.TrickleFor.Minutes())
	agents.Trickle(ctx)
}
