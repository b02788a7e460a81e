package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/store"
)

type backupCommand struct {
	File        string `arg:"" predictor:"file" help:"The zip file to write. An earlier one is replaced once the new one is whole."`
	app.Storage `embed:""`
}

func (c *backupCommand) Run(ctx context.Context) error {
	if info, err := os.Stat(c.File); c.File == "-" || err == nil && !info.Mode().IsRegular() {
		return badInput{fmt.Errorf("%s: name a file to write, such as retrylens.zip", c.File)}
	}
	// Only its owner can read a temporary file, which suits the secrets of alert channels.
	file, err := os.CreateTemp(filepath.Dir(c.File), filepath.Base(c.File)+".partial-")
	if err != nil {
		return badInput{fmt.Errorf("cannot write %s: %w", c.File, errors.Unwrap(err))}
	}
	defer os.Remove(file.Name())
	defer file.Close()
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		switch empty, err := a.Store.IsEmpty(ctx); {
		case err != nil:
			return err
		case empty:
			return errors.New("the database is empty, so nothing was written; give the --data-dir or --clickhouse of the server")
		}
		archive := zip.NewWriter(file)
		contents, err := a.Store.Backup(ctx, archive)
		if err != nil {
			return err
		}
		if err := errors.Join(archive.Close(), file.Sync()); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), c.File); err != nil {
			return err
		}
		fmt.Printf("Wrote %s to %s.\n", describeBackup(contents), c.File)
		return nil
	})
}

type restoreCommand struct {
	File        string `arg:"" predictor:"file" help:"A file that backup wrote."`
	app.Storage `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	archive, err := zip.OpenReader(c.File)
	if errors.Is(err, zip.ErrFormat) {
		return badInput{fmt.Errorf("%s is cut short, or is not a backup of retrylens", c.File)}
	} else if err != nil {
		return badInput{err}
	}
	defer archive.Close()
	backup, err := store.CheckBackup(&archive.Reader)
	if err != nil {
		return badInput{fmt.Errorf("%s: %w", c.File, err)}
	}
	return withDatabase(ctx, c.Storage, func(a *app.App) error {
		contents, err := a.Store.Restore(ctx, backup)
		if err == nil {
			fmt.Printf("Restored %s, as of %s.\n", describeBackup(contents), contents.Began.Format(time.RFC3339))
		}
		return err
	})
}

func describeBackup(c store.Contents) string {
	return format.Plural(int(c.Evidence), "record") + " of evidence and " + format.Plural(int(c.Rows-c.Evidence), "other row")
}
