package main

import (
	"context"
	"fmt"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/format"
)

type pricesCommand struct {
	Update pricesUpdateCommand `cmd:"" help:"Replace the price list with the one that genai-prices publishes today, or with a file."`
}

type pricesUpdateCommand struct {
	app.Storage `embed:""`
	Source      string `arg:"" optional:"" predictor:"file" help:"A file or URL with a list in the format of genai-prices. By default, the one that it publishes."`
	Reprice     bool   `help:"Also price the stored runs again. Without it, only new runs use the new list."`
}

func (c *pricesUpdateCommand) Run(ctx context.Context) error {
	update, err := app.ReadPriceList(ctx, c.Source)
	if err != nil {
		return badInput{fmt.Errorf("%w; nothing was changed", err)}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		before, err := a.Store.PriceList(ctx)
		if err != nil {
			return err
		}
		if err := update.List.CheckReplaces(before); err != nil {
			return badInput{fmt.Errorf("%s: %w; nothing was changed", update.Source, err)}
		}
		if err := a.Store.WritePriceList(ctx, update.Source, update.Text); err != nil {
			return err
		}
		fmt.Printf("The price list has %s, from %s. The one of %s had %s.\n",
			format.Plural(update.List.Models(), "model"), update.Source, before.Date, format.Count(before.Models()))
		if !c.Reprice {
			fmt.Println("Stored runs keep their prices until retrylens reaudit.")
			return nil
		}
		traces, err := a.Reaudit(ctx)
		if err == nil {
			fmt.Printf("Priced %s again.\n", format.Plural(traces, "trace"))
		}
		return err
	})
}
