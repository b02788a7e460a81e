package main

import (
	"context"
	"fmt"
	"os"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
)

type importCommand struct {
	otlpFiles   `embed:""`
	app.Storage `embed:""`
}

func (c *importCommand) Run(ctx context.Context) error {
	if err := c.checkFiles(ctx); err != nil {
		return badInput{fmt.Errorf("%w; nothing was imported", err)}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		var count int
		err := a.Import(ctx, func(use func([]evidence.Record) error) (err error) {
			count, err = c.read(ctx, ingest.Files{Keep: a.Config.KeepAttributes}, use)
			return err
		})
		if err == nil {
			fmt.Printf("Imported and audited %s from %s.\n", format.Plural(count, "record"), format.Plural(len(c.Files), "file"))
		}
		return err
	})
}

// checkFiles reads the files once before any is stored, since half a file would leave runs
// with too low figures. A pipe cannot be read twice.
func (c *importCommand) checkFiles(ctx context.Context) error {
	for _, path := range c.Files {
		if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			continue
		}
		if _, err := ingest.ReadFile(path, func([]evidence.Record) error { return ctx.Err() }); err != nil {
			return err
		}
	}
	return nil
}
