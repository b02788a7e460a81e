package app

import (
	"context"
	"net/http"

	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/enforce/keeper"
)

// startKeeper comes before the pages, so that a server which is ready enforces.
func (a *App) startKeeper(ctx context.Context) error {
	a.keeper = keeper.New(keeper.Config{Store: a.Store, Gate: a.Tap.gate, Log: a.log})
	a.Notifier.Changed = a.keeper.Changed
	a.onClose(func() error {
		a.keeper.Close()
		return nil
	})
	gate := a.Tap.gate
	if gate == nil {
		return nil
	}
	prices, err := a.Store.Catalogue(ctx)
	if err != nil {
		return err
	}
	gate.SetPrices(prices)
	a.keeper.Changed(ctx)
	source := a.keeper
	a.background(func(ctx context.Context) { gate.Follow(ctx, source) })
	return nil
}

// tellKeeper also gives the tap the prices of the audit.
func (a *App) tellKeeper(_ context.Context, batch *auditor.Batch) error {
	if a.keeper.Audited(); a.Tap.gate != nil {
		a.Tap.gate.SetPrices(batch.Settings.Prices)
	}
	return nil
}

// besideIngest adds the address at which `retrylens run` learns of budgets and stops.
func (a *App) besideIngest(receiver http.Handler) http.Handler {
	enforcement := enforce.Handler(a.keeper, a.Options.IngestToken)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == enforce.Path {
			enforcement.ServeHTTP(w, r)
		} else {
			receiver.ServeHTTP(w, r)
		}
	})
}
