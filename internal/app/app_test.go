package app_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

func telemetryIn(t *testing.T, corpus string) []string {
	t.Helper()
	var files []string
	for _, signal := range []string{"traces", "logs"} {
		found, err := filepath.Glob(filepath.Join(corpus, "*", signal+".json*"))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, found...)
	}
	return files
}

func offline(t *testing.T, files ...string) *report.Report {
	t.Helper()
	var all []evidence.Record
	for _, file := range files {
		_, err := ingest.ReadFile(file, func(records []evidence.Record) error {
			all = append(all, records...)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	traces := audit.All(all, audit.Settings{Prices: price.New(nil)})
	crossrun.Amend(traces)
	return report.New(traces)
}

func post(ctx context.Context, url, contentType string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("POST %s: %s", url, response.Status)
	}
	return nil
}

func expectSame(t *testing.T, s *apptest.Server, want *report.Report) {
	t.Helper()
	var totals run.Summary
	s.GetJSON("/api/v1/totals", &totals)
	if diff := cmp.Diff(want.Totals, totals); diff != "" || totals.Runs == 0 {
		t.Errorf("totals of %d runs (-audit +serve):\n%s", totals.Runs, diff)
	}
	for _, audited := range want.Runs {
		var served run.Run
		s.GetJSON("/api/v1/runs/"+audited.ID, &served)
		if diff := cmp.Diff(audited.Totals, served.Totals); diff != "" {
			t.Errorf("run %s of %s (-audit +serve):\n%s", audited.ID, audited.Service, diff)
		}
	}
}

func TestRecordingsSentToServeEqualTheOfflineAudit(t *testing.T) {
	files := telemetryIn(t, "../../testdata/recorded")
	s := apptest.Start(t)
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(content) {
			signal := strings.TrimSuffix(filepath.Base(file), ".jsonl")
			if err := post(t.Context(), s.OTLP+"/v1/"+signal, "application/json", line); err != nil {
				t.Fatal(err)
			}
		}
	}
	s.WaitAudited()
	want := offline(t, files...)
	expectSame(t, s, want)

	// A second copy of everything, read back from the table, changes no figure.
	s.Import(files...)
	expectSame(t, s, want)
	if _, err := s.Reaudit(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectSame(t, s, want)
}

func TestPublicFilesImportedEqualTheOfflineAudit(t *testing.T) {
	files := telemetryIn(t, "../../../shared/corpus/public")
	if len(files) == 0 {
		t.Skip("the public corpus is not here")
	}
	s := apptest.Start(t)
	s.Import(files...)
	expectSame(t, s, offline(t, files...))
}
