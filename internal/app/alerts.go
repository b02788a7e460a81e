package app

import (
	"context"

	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/auditor"
)

// Alerting holds the flags of alerts.
type Alerting struct {
	NoNotify bool `group:"Alerts" help:"Leave the sending of alerts to another replica."`
}

func (a *App) newNotifier(context.Context) error {
	a.Notifier = notifier.New(a.Store, a.log)
	return nil
}

func (a *App) amendBudgets(ctx context.Context, batch *auditor.Batch) error {
	return a.Notifier.Amend(ctx, batch.Runs())
}

func (a *App) raiseAlerts(ctx context.Context, batch *auditor.Batch) error {
	return a.Notifier.Observe(ctx, batch.Cause, batch.Rows)
}

// startAlerts comes after the pages, whose address it needs.
func (a *App) startAlerts(ctx context.Context) error {
	a.Notifier.BaseURL, a.Notifier.TraceURL = a.PagesURL(), a.Config.TraceURL
	a.keeper.SetPagesURL(a.PagesURL())
	// Only the replica that sends has a say in what the config file declares.
	if a.Options.NoNotify {
		return nil
	}
	declare := func(ctx context.Context) error { return a.Notifier.Declare(ctx, a.Config.Triggers) }
	if err := a.despiteFullDisk(ctx, "store the config's budgets and watches", declare); err != nil {
		return err
	}
	a.alone("alerts", a.Notifier.Run)
	return nil
}
