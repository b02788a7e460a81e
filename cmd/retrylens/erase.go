package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/internal/store"
)

type eraseCommand struct {
	app.Storage `embed:""`
	User        string `required:"" placeholder:"ID" help:"The user's id, exactly as runs show it."`
	Yes         bool   `help:"Remove the data. Without this, only say what would be removed."`
}

func (c *eraseCommand) Run(ctx context.Context) error {
	if c.User == "" {
		return badInput{errors.New("--user needs an id")}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		plan, err := a.Store.PlanErasure(ctx, c.User)
		if err != nil {
			return err
		}
		if plan.Empty() {
			fmt.Println(report.Plain(fmt.Sprintf("No stored run or case belongs to the user %q.", c.User)))
			return nil
		}
		fmt.Println(report.Plain(fmt.Sprintf("Erasing the user %q removes %s, %s of evidence, and the arguments and notes of %s. Their decisions keep their state.",
			c.User, format.Plural(plan.Runs, "run"), format.Plural(plan.Records, "record"), format.Plural(plan.Cases, "case"))))
		fmt.Println(store.ErasureLimits)
		if !c.Yes {
			fmt.Println("Nothing was removed. Add --yes to go ahead.")
			return nil
		}
		offDisk, err := a.Store.Erase(ctx, plan)
		switch {
		case err != nil:
			return fmt.Errorf("%w; run the command again to finish", err)
		case offDisk:
			fmt.Println("Erased, from the disk too.")
		default:
			fmt.Println("Erased. ClickHouse still holds some replaced files, and deletes them within minutes of running.")
		}
		return nil
	})
}
