package app_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestOnlyAFlagShortensTheRetention(t *testing.T) {
	ctx, dsn := t.Context(), enginetest.DSN(t)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := store.Open(ctx, dsn)
	must(err)
	defer s.Close()
	old := storetest.Row(storetest.Run(1, storetest.Call(storetest.Model, time.Now())))
	old.Arrived = time.Now().Add(-500 * 24 * time.Hour)
	must(s.WriteRuns(ctx, []store.Row{old}))

	for _, start := range []struct {
		flags  app.RetentionOptions
		want   store.Retention
		logged string
	}{
		// The database has no retention yet, as after the restore of an old backup.
		{app.RetentionOptions{}, store.Retention{EvidenceDays: 30, RunDays: 501}, "run_days=501"},
		{app.RetentionOptions{EvidenceDays: new(900)}, store.Retention{EvidenceDays: 900, RunDays: 900}, "run_days=900"},
		{app.RetentionOptions{}, store.Retention{EvidenceDays: 900, RunDays: 900}, ""},
		{app.RetentionOptions{EvidenceDays: new(7), RunDays: new(450)}, store.Retention{EvidenceDays: 7, RunDays: 450}, "runs_deleted=1"},
	} {
		var log bytes.Buffer
		must(apptest.Start(t, func(o *app.Options) {
			o.ClickHouse, o.RetentionOptions, o.Log = dsn, start.flags, slog.New(slog.NewTextHandler(&log, nil))
		}).Close())
		got, err := s.Retention(ctx)
		if err != nil || got != start.want || !strings.Contains(log.String(), start.logged) {
			t.Errorf("the retention is %+v, want %+v (%v); the log has %q", got, start.want, err, &log)
		}
	}

	// A row that is past the retention when it is restored.
	must(s.Conn.Exec(ctx, "SYSTEM STOP MERGES runs"))
	must(s.WriteRuns(ctx, []store.Row{old}))
	var file bytes.Buffer
	written := zip.NewWriter(&file)
	_, err = s.Backup(ctx, written)
	must(errors.Join(err, written.Close()))
	archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	must(err)
	backup, err := store.CheckBackup(archive)
	must(err)
	other := storetest.Open(t)
	must(other.SetRetention(ctx, store.Retention{EvidenceDays: 1, RunDays: 1}))
	_, err = other.Restore(ctx, backup)
	must(err)
	if got, err := other.Retention(ctx); err != nil || got != (store.Retention{EvidenceDays: 7, RunDays: 501}) {
		t.Errorf("after a restore the retention is %+v (%v)", got, err)
	}
}
