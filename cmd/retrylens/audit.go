package main

import (
	"context"
	"os"

	"github.com/retrylens/retrylens/internal/across"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/price"
	"github.com/retrylens/retrylens/internal/report"
)

type auditCommand struct {
	otlpFiles `embed:""`
	JSON      bool   `help:"Print the totals and every run as JSON."`
	Config    string `placeholder:"FILE" help:"YAML file with prices and the tool table."`
}

func (c *auditCommand) Run(ctx context.Context) error {
	declared, err := config.Load(c.Config)
	if err != nil {
		return badInput{err}
	}
	var all []evidence.Record
	_, err = c.read(ctx, func(records []evidence.Record) error {
		all = append(all, records...)
		return nil
	})
	if err != nil {
		return err
	}
	traces := audit.All(all, audit.Settings{Prices: price.New(declared.Prices), Tools: declared.Tools})
	across.Amend(traces)
	result := report.New(traces)
	if c.JSON {
		return result.WriteJSON(os.Stdout)
	}
	return result.WriteText(os.Stdout)
}
