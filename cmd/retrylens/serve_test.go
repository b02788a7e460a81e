package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// installation runs real retrylens processes on one data folder.
type installation struct {
	t                 *testing.T
	dir               string
	server            *exec.Cmd
	pages, otlp, grpc string
	// log, if set, takes standard error.
	log io.Writer
}

func (i *installation) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(i.t.Context(), "retrylens", args...)
	cmd.Env = append(os.Environ(), "RETRYLENS_DATA_DIR="+filepath.Join(i.dir, "data"),
		"RETRYLENS_ENGINE_LIBRARY="+enginetest.Library(i.t),
		"RETRYLENS_LISTEN=127.0.0.1:0", "RETRYLENS_OTLP_HTTP=127.0.0.1:0", "RETRYLENS_OTLP_GRPC=127.0.0.1:0")
	cmd.Dir, cmd.Stderr = i.dir, i.t.Output()
	if i.log != nil {
		cmd.Stderr = i.log
	}
	return cmd
}

func (i *installation) must(err error) {
	i.t.Helper()
	if err != nil {
		i.t.Fatal(err)
	}
}

func (i *installation) serve(args ...string) {
	i.t.Helper()
	server := i.command(append([]string{"serve"}, args...)...)
	output, err := server.StdoutPipe()
	i.must(err)
	i.must(server.Start())
	i.t.Cleanup(func() { _ = server.Wait() })
	i.server = server
	for lines := bufio.NewScanner(output); lines.Scan(); {
		switch name, address, _ := strings.Cut(strings.TrimSpace(lines.Text()), " "); name {
		case "Pages":
			i.pages = strings.TrimSpace(address)
		case "OTLP/HTTP":
			i.otlp = strings.TrimSpace(address)
		case "OTLP/gRPC":
			i.grpc = strings.TrimSpace(address)
			// The rest of the banner fits in the pipe.
			return
		}
	}
	i.t.Fatal("serve did not start")
}

func (i *installation) stop() {
	i.t.Helper()
	i.must(i.server.Process.Signal(os.Interrupt))
	i.must(i.server.Wait())
}

func (i *installation) totals() (totals run.Summary) {
	i.t.Helper()
	request, err := http.NewRequestWithContext(i.t.Context(), http.MethodGet, i.pages+"/api/v1/totals", nil)
	i.must(err)
	response, err := http.DefaultClient.Do(request)
	i.must(err)
	defer response.Body.Close()
	i.must(json.NewDecoder(response.Body).Decode(&totals))
	return totals
}

func (i *installation) eventually(what string, holds func() bool) {
	i.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			i.t.Fatalf("still not true: %s", what)
		}
	}
}

func TestImportAndReauditWorkWithAndWithoutServe(t *testing.T) {
	t.Parallel()
	i := install(t)
	for name, content := range map[string][]byte{
		"first.pb": otlptest.Proto(otlptest.Runs(0, 1)), "second.json": otlptest.JSON(otlptest.Runs(1, 1)),
		"one.yaml": []byte("prices: [{model: gpt-4o-mini, input: 1, output: 0}]"),
		"two.yaml": []byte("prices: [{model: gpt-4o-mini, input: 2, output: 0}]"),
	} {
		i.must(os.WriteFile(filepath.Join(i.dir, name), content, 0o600))
	}
	costs := func(want string) {
		t.Helper()
		if got := i.totals().CostUSD.String(); got != want {
			t.Errorf("cost %s, want %s", got, want)
		}
	}
	i.must(i.command("import", "first.pb").Run())
	i.must(i.command("reaudit", "--config", "two.yaml").Run())
	i.selects("1\t0.02\n", "SELECT count(), sum(cost_usd) FROM runs_v1")

	i.serve("--config", "one.yaml")
	defer i.stop()
	costs("0.02")
	i.must(i.command("import", "second.json").Run())
	costs("0.03")
	i.must(i.command("reaudit", "--config", "two.yaml").Run())
	costs("0.04")
	i.must(i.command("reaudit").Run())
	costs("0.02")
	i.selects("runs\n2\n", "--header", "SELECT count() AS runs FROM runs_v1")
	i.refuses("only the views", "sql", "SELECT * FROM triggers")
}
