package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
)

var newRelease = flag.String("write-released", "", "write a data set of this version to "+releasedData+"/NAME")

// TestWriteReleased adds a data set. One that was released is never written again.
func TestWriteReleased(t *testing.T) {
	if *newRelease == "" {
		t.Skip("it needs -write-released NAME")
	}
	i := install(t)
	folder, err := filepath.Abs(filepath.Join(releasedData, *newRelease))
	i.must(errors.Join(err, os.MkdirAll(releasedData, 0o750), os.Mkdir(folder, 0o750)))
	i.writeNames(folder)
	i.writeGoNames(folder)
	i.serve(keepLong...)
	paths := i.storeSomeOfEverything()
	answers, err := json.Marshal(i.snapshot(paths...))
	i.must(errors.Join(err, os.WriteFile(filepath.Join(folder, "answers.json.zst"), zstd.EncodeTo(nil, answers), 0o600)))
	for _, view := range []string{"runs_v1", "attempts_v1", "findings_v1"} {
		i.must(os.WriteFile(filepath.Join(folder, view+".tsv.zst"), zstd.EncodeTo(nil, []byte(i.rowsOf(view, "*", ""))), 0o600))
	}
	i.must(i.command("backup", filepath.Join(folder, "backup.zip")).Run())
	i.stop()
	// The files beside the engine's own folder are written anew at each start.
	i.must(exec.Command("tar", "-czf", filepath.Join(folder, "data.tar.gz"), "-C", i.dir, "--owner=0", "--group=0", "data/data").Run())
}

// storeSomeOfEverything returns the API's paths that show it.
func (i *installation) storeSomeOfEverything() []string {
	i.t.Helper()
	send := func(method, path, body string) {
		i.t.Helper()
		if status, _, answer := call(i.t.Context(), method, i.pages+"/api/v1"+path, "application/json", []byte(body)); status/100 != 2 {
			i.t.Fatalf("%s %s: %d %s", method, path, status, answer)
		}
	}
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	send(http.MethodPost, "/budgets", `{"name":"few","metric":"retries","limit":20,"per":"run","notify":[{"type":"webhook","url":"`+hook.URL+`/hook"}]}`)
	send(http.MethodPut, "/tools/get_order", `{"effect":"read","optional":true}`)
	for _, file := range i.recordings() {
		if !strings.Contains(file, "go--nested-27") {
			continue
		}
		lines, err := os.ReadFile(file)
		i.must(err)
		for line := range bytes.Lines(lines) {
			i.post(i.otlp+"/v1/"+strings.TrimSuffix(filepath.Base(file), ".jsonl"), "application/json", line)
		}
	}
	i.eventually("the alert is delivered", func() bool {
		_, answer := i.get("/api/v1/deliveries")
		return strings.Contains(answer, `"delivered"`)
	})
	repeats, _ := filepath.Abs("../../testdata/repeats")
	wasteful, _ := filepath.Glob(repeats + "/[ac]*/traces.jsonl.gz")
	i.must(i.command(slices.Concat([]string{"import"}, i.recordings(), wasteful)...).Run())
	bill, err := filepath.Abs("../../internal/bill/export/testdata/openai-usage.csv")
	i.must(errors.Join(err, i.command("bill", "import", bill).Run()))
	decided, budget := "/cases/"+i.firstID("/api/v1/cases"), i.firstID("/api/v1/budgets")
	send(http.MethodPost, decided+"/decisions", `{"state":"happened","note":"it's \\ in\tthe ledger"}`)
	send(http.MethodPost, "/mutes", `{"rule":"no-backoff","target":"get_order","reason":"known"}`)
	send(http.MethodPost, "/silences", `{"for":"1s","reason":"over at once"}`)
	send(http.MethodPost, "/budgets", `{"name":"capped","metric":"cost","limit":"99.5","per":"task","action":"block","team":"a","labels":{"tenant":"b"}}`)
	send(http.MethodPost, "/watches", `{"name":"weekly","event":"digest","weekday":"friday","time_zone":"Europe/Berlin","environment":"gone"}`)
	send(http.MethodPost, "/fixes", `{"rule":"nested-retries","target":"gpt-4.1","note":"one layer"}`)
	send(http.MethodPost, "/stops", `{"task":"lifted","reason":"it looped"}`)
	send(http.MethodDelete, "/stops/"+i.firstID("/api/v1/stops"), "")
	send(http.MethodPost, "/stops", `{"service":"held","reason":"it loops"}`)
	send(http.MethodPost, "/bills/meters", `{"meter":"gpt 4.1 Inp glbl Tokens","model":"gpt-4.1","kind":"input"}`)
	s := i.database("")
	defer s.Close()
	i.must(s.DeclarePrice(i.t.Context(), price.Override{Model: "house-model", Input: decimal.New(15, -1), Output: decimal.New(6, 0)}, false, "Ana"))
	i.waitAudited()

	paths := []string{
		"/totals", "/runs?limit=1000", "/evidence", "/cases", decided, "/findings", "/mutes", "/breakers", "/tools", "/tools/get_order",
		"/budgets", "/watches", "/stops", "/fixes", "/bills/meters", "/breakdown?by=model",
		// The digest adds an alert of its own in any later week.
		"/budgets/" + budget, "/alerts?trigger=" + budget, "/bills/imports", "/bills?from=2026-01-01T00:00:00Z&to=2026-12-01T00:00:00Z",
	}
	var listed struct{ Runs []struct{ ID string } }
	_, answer := i.get("/api/v1" + paths[1])
	i.must(json.Unmarshal([]byte(answer), &listed))
	for _, r := range listed.Runs {
		paths = append(paths, "/runs/"+r.ID)
	}
	for at := range paths {
		paths[at] = "/api/v1" + paths[at]
	}
	return paths
}
