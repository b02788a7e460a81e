package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine"
)

// addressFile tells other commands how to reach the engine of a running serve. It counts only
// while serve holds a lock on it, so one that kill -9 left behind is ignored.
const addressFile = "engine-address"

var errFsyncElsewhere = errors.New("--fsync is for the built-in ClickHouse; on your own server, set fsync_after_insert")

func (a *App) openDatabase(ctx context.Context) (err error) {
	dsn := a.Options.ClickHouse
	if dsn == "" {
		if dsn, err = a.reachEngine(ctx); err != nil {
			return err
		}
	} else if a.Options.Fsync {
		return errFsyncElsewhere
	}
	a.dsn = dsn
	if a.Store, err = store.Open(ctx, dsn); err != nil {
		return err
	}
	a.Store.Sole = a.ownDSN != ""
	a.onClose(a.Store.Close)
	return nil
}

func (a *App) reachEngine(ctx context.Context) (dsn string, err error) {
	if a.Options.DataDir == "" {
		if a.Options.DataDir, err = defaultDataDir(); err != nil {
			return "", err
		}
	}
	if !a.serves {
		if dsn, err := sharedAddress(filepath.Join(a.Options.DataDir, addressFile)); dsn != "" || err != nil {
			return dsn, err
		}
	}
	e, err := engine.Start(ctx, engine.Options{
		Dir: a.Options.DataDir, Library: a.Options.EngineLibrary, Fsync: a.Options.Fsync, Progress: a.Options.Progress, Log: a.log,
		HTTP: a.Options.SQLListen != "",
	})
	if err != nil {
		return "", err
	}
	a.onClose(e.Close)
	a.ownDSN, a.engineHTTP = e.DSN("default"), e.HTTPAddr()
	return a.ownDSN, nil
}

func defaultDataDir() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil && os.Getenv("XDG_DATA_HOME") == "" {
		return "", fmt.Errorf("give --data-dir: %w", err)
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "retrylens"), nil
}

// sharedAddress returns "" when no serve is running.
func sharedAddress(path string) (string, error) {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free || errors.Is(err, os.ErrNotExist) {
		return "", lock.Close()
	} else if err != nil {
		return "", fmt.Errorf("look for a running serve: %w", err)
	}
	dsn, err := os.ReadFile(path)
	return string(dsn), err
}

func (a *App) shareDatabase(context.Context) error {
	if a.ownDSN == "" {
		return nil
	}
	path := filepath.Join(a.Options.DataDir, addressFile)
	if err := os.WriteFile(path, []byte(a.ownDSN), 0o600); err != nil {
		return err
	}
	lock := flock.New(path)
	a.onClose(func() error { return errors.Join(os.Remove(path), lock.Close()) })
	return lock.Lock()
}
