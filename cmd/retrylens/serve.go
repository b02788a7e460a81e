package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/retrylens/retrylens/internal/app"
)

type serveCommand struct {
	app.Options `embed:""`
}

func (c *serveCommand) Run(ctx context.Context) error {
	paceCollections()
	a, err := c.start(ctx)
	if err != nil {
		return err
	}
	slog.Info("serving", "pages", a.Addresses.Pages, "otlp_http", a.Addresses.OTLPHTTP, "otlp_grpc", a.Addresses.OTLPGRPC)
	err = a.Wait(ctx)
	slog.Info("stopping")
	return errors.Join(err, a.Close())
}

// start starts the server and prints its addresses.
func (c *serveCommand) start(ctx context.Context) (*app.App, error) {
	if err := prepare(&c.Storage); err != nil {
		return nil, err
	}
	a, err := app.Serve(ctx, c.Options)
	if _, bad := errors.AsType[app.OptionError](err); bad {
		return nil, badInput{err}
	} else if err != nil {
		return nil, err
	}
	fmt.Println("retrylens is ready.")
	fmt.Printf("  Pages      %s\n", a.PagesURL())
	if c.PublicURL != "" {
		fmt.Printf("  Listening  %s\n", a.URLOf(a.Addresses.Pages))
	}
	fmt.Printf("  OTLP/HTTP  %s\n", a.URLOf(a.Addresses.OTLPHTTP))
	fmt.Printf("  OTLP/gRPC  %s\n", a.Addresses.OTLPGRPC)
	if a.Addresses.SQL != "" {
		fmt.Printf("  SQL        %s\n", a.URLOf(a.Addresses.SQL))
	}
	for _, upstream := range a.Tap.Upstreams {
		fmt.Printf("  Tap        %s/%s -> %s\n", a.URLOf(a.Tap.Address), upstream.Name, upstream.URL)
	}
	for _, drill := range a.Tap.Status().Drills {
		fmt.Printf("  DRILL ON   %s (requests fail on purpose)\n", drill)
	}
	if c.ClickHouse == "" {
		fmt.Printf("  Data       %s\n", a.Options.DataDir)
	}
	return a, nil
}
