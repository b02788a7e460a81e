package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/query"
)

type billMetersCommand struct {
	app.Storage `embed:""`
}

func (c *billMetersCommand) Run(ctx context.Context) error {
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		meters, err := query.New(a.Store.Conn).BillMeters(ctx)
		if err != nil {
			return err
		}
		return report.BillMeters(os.Stdout, meters)
	})
}

type billMapCommand struct {
	Meter       string `arg:"" help:"As bill meters prints it."`
	Model       string `placeholder:"NAME" help:"The model, as your telemetry spells it."`
	Kind        string `placeholder:"KIND" help:"input, output, cache_read, cache_write, cache_write_1h, tokens for all of those, or other for a charge that is not for tokens."`
	Withdraw    bool   `help:"Withdraw the meter's mapping."`
	app.Storage `embed:""`
}

func (c *billMapCommand) Run(ctx context.Context) error {
	mapping := bill.Mapping{Meter: c.Meter, Model: c.Model, Kind: bill.Kind(c.Kind)}
	if c.Withdraw != (c.Model+c.Kind == "") {
		return badInput{errors.New("give either --model and --kind, or --withdraw")}
	}
	if err := mapping.Tidy(); err != nil {
		return badInput{err}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		err := a.Store.MapMeter(ctx, mapping)
		if err == nil {
			fmt.Printf("Saved. It applies to all bills with the meter %q.\n", mapping.Meter)
		}
		return err
	})
}
