package e2e

import (
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/query"
)

var missingEvidence = regexp.MustCompile(`records? not found`)

func TestEveryRecordedRunHasAPageAndEvidence(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("../testdata/recorded/*/*.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	server := apptest.Start(t)
	server.Import(files...)
	var list struct{ Runs []query.RunEntry }
	if server.GetJSON("/api/v1/runs?limit=1000", &list); len(list.Runs) < len(files)/2 {
		t.Fatalf("%d runs from %d files", len(list.Runs), len(files))
	}
	for _, r := range list.Runs {
		wanted := map[string]string{"/runs/" + r.ID: "Timeline"}
		if r.CallCount() > 0 {
			wanted["/runs/"+r.ID+"/calls/1/attempts/1"] = `class="record"`
		}
		for path, want := range wanted {
			answer, err := http.Get(server.URL + path)
			if err != nil {
				t.Fatal(err)
			}
			body, err := io.ReadAll(answer.Body)
			answer.Body.Close()
			if page := string(body); err != nil || !strings.Contains(page, want) || strings.Contains(page, "NaN") || missingEvidence.MatchString(page) {
				t.Errorf("%s: %s, %v", path, answer.Status, err)
			}
		}
	}
}
