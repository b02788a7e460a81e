package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/sqlread"
)

type sqlCommand struct {
	Query       string `arg:"" help:"A SELECT of runs_v1, attempts_v1 or findings_v1, in ClickHouse's SQL. - is standard input."`
	Header      bool   `help:"Print the columns' names first."`
	app.Storage `embed:""`
}

func (c *sqlCommand) Run(ctx context.Context) error {
	if c.Query == "-" {
		const plenty = 1 << 20
		text, err := io.ReadAll(io.LimitReader(os.Stdin, plenty))
		if err != nil {
			return err
		}
		c.Query = string(text)
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		err := a.WriteSQL(ctx, os.Stdout, c.Query, c.Header)
		if _, refused := errors.AsType[sqlread.RefusedError](err); refused {
			return badInput{err}
		}
		if failure, ok := errors.AsType[*clickhouse.Exception](err); ok {
			return badInput{errors.New(failure.Message)}
		}
		return err
	})
}
