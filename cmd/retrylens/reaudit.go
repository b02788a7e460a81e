package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/format"
)

type reauditCommand struct {
	app.Storage `embed:""`
}

func (c *reauditCommand) Run(ctx context.Context) error {
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		traces, err := a.Reaudit(ctx)
		if err == nil {
			fmt.Printf("Audited %s again, with %s.\n", format.Plural(traces, "trace"),
				cmp.Or(c.Config, "the config that serve last started with"))
		}
		return err
	})
}
