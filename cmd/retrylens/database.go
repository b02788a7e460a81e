package main

import (
	"context"
	"errors"
	"os"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/config"
)

// withDatabase runs a command on the database, whether or not serve is using it.
func withDatabase(ctx context.Context, storage app.Storage, command func(*app.App) error) error {
	if err := prepare(&storage); err != nil {
		return err
	}
	a, err := app.Open(ctx, storage)
	if err != nil {
		return err
	}
	return errors.Join(command(a), a.Close())
}

// prepare tells a bad config from a failure to start, and lets a fetch of the engine show.
func prepare(storage *app.Storage) error {
	if _, err := config.Load(storage.Config); err != nil {
		return badInput{err}
	}
	if !logsJSON() {
		storage.Progress = os.Stderr
	}
	return nil
}
