package manual

import (
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var (
	dist    = flag.String("dist", "", "test the packages in this folder")
	version = flag.String("version", "", "the version of those packages")
)

// withoutGo is a terminal outside the checkout that has the named programs and the system's plain ones.
// Its cache is empty, so an engine that a package lacks would have to be fetched.
func withoutGo(t *testing.T, programs ...string) (s *shell, bin string) {
	t.Helper()
	if *dist == "" {
		t.Skip("scripts/test-packages runs it")
	}
	bin = t.TempDir()
	for _, name := range append(programs, "sh", "tar", "gzip", "curl", "uname") {
		program, err := exec.LookPath(name)
		if name == "python3" {
			// The one on the PATH may be a version manager's script.
			program = strings.TrimSpace(newShell(t, os.Getenv("PATH")).run(`python3 -c 'import sys; print(sys.executable)'`))
		}
		if err != nil || os.Symlink(program, filepath.Join(bin, name)) != nil {
			t.Fatalf("the test needs %s", name)
		}
	}
	s = newShell(t, bin)
	s.env = append(s.env, "RETRYLENS_ENGINE_LIBRARY=", "XDG_CACHE_HOME="+t.TempDir(), "DIST="+*dist, "VERSION="+*version)
	return s, bin
}

// withVenv makes a Python environment, and activates it.
func withVenv(t *testing.T, path ...string) *shell {
	t.Helper()
	s, bin := withoutGo(t, "python3")
	venv := t.TempDir()
	s.run("python3 -m venv " + venv)
	s.env = append(s.env, "PATH="+strings.Join(append([]string{venv + "/bin", bin}, path...), ":"))
	return s
}

func (s *shell) get(printed, path string) string {
	s.Helper()
	request, _ := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+addressLine.FindStringSubmatch(printed)[2]+path, nil)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	return string(body)
}

// wantServers starts serve and the demo, which must not fetch anything.
func (s *shell) wantServers(retrylens string) {
	s.Helper()
	served := s.start(retrylens+" serve --data-dir data", "  Data ")
	s.wantIn(s.get(served, "/api/v1/totals"), `"runs":0`)
	demo := s.start(retrylens+" demo --listen 127.0.0.1:0 --otlp-http 127.0.0.1:0 --otlp-grpc 127.0.0.1:0", "Press Ctrl-C")
	s.wantIn(s.get(demo, "/api/v1/findings"), "nested-retries")
	if strings.Contains(served+demo, "Fetching") {
		s.Errorf("a first start fetched the engine:\n%s", served)
	}
}

func TestTheWheelsWithTheEngine(t *testing.T) {
	s := withVenv(t)
	s.run("pip install openai tenacity")
	began := time.Now()
	s.run(`pip install --no-index --find-links "$DIST" 'retrylens[server]'`)
	t.Logf("installed in %.1f s", time.Since(began).Seconds())
	s.follow(afterInstalling(t))
	s.wantServers("retrylens")
}

func TestTheWheelWithoutTheEngine(t *testing.T) {
	s := withVenv(t)
	s.run("pip install openai tenacity")
	if err := os.CopyFS(s.dir, os.DirFS(root+"/examples/tickets")); err != nil {
		t.Fatal(err)
	}
	began := time.Now()
	s.wantIn(s.run(`pip install --no-index --find-links "$DIST" retrylens; retrylens run -- python agent.py`), "[answer-reasked]", "agent.py:15")
	t.Logf("from the wheel to the first finding: %.1f s", time.Since(began).Seconds())
	s.wantIn(s.run("! retrylens serve"), "install the engine's wheel", "--clickhouse")
}

func TestTheWheelOfTheHooksAlone(t *testing.T) {
	s := withVenv(t)
	s.wantIn(s.run(`pip install --no-index "$DIST"/retrylens-$VERSION-py3-none-any.whl
		if command -v retrylens; then exit 1; fi
		python -c 'import retrylens; print(retrylens.__all__)'`), "'run'")
}

func TestInstallingFromAGitURL(t *testing.T) {
	s := withVenv(t, os.Getenv("PATH"))
	checkout, _ := filepath.Abs(root)
	s.env = append(s.env, "XDG_CACHE_HOME="+os.Getenv("XDG_CACHE_HOME")) // Go's cache is there.
	s.run("pip install git+file://" + checkout)
	s.wantIn(s.run(`retrylens --version; python -c 'import retrylens'`), "retrylens "+*version)
}

// nodeAgent has its own provider, which is overloaded twice.
const nodeAgent = `import { createServer } from "node:http";
let requests = 0;
const server = createServer((_, answer) => answer.writeHead(++requests < 3 ? 503 : 200, { "content-type": "application/json" })
  .end('{"id":"chatcmpl-1","model":"gpt-4.1","usage":{"prompt_tokens":1000,"completion_tokens":100}}')).unref();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const body = JSON.stringify({ model: "gpt-4.1", messages: [{ role: "user", content: "Hello" }] });
for (let done = false; !done; ) {
  const answer = await fetch("http://127.0.0.1:" + server.address().port + "/v1/chat/completions", { method: "POST", body });
  done = (await answer.json()) && answer.ok;
}`

func TestTheNpmPackage(t *testing.T) {
	for name, c := range map[string]struct{ install, retrylens string }{
		"in a project": {`npm install "$DIST"/retrylens-$VERSION-linux-x64.tgz`, "node_modules/.bin/retrylens"},
		"globally":     {`npm install --global --prefix global "$DIST"/retrylens-$VERSION-linux-x64.tgz`, "global/bin/retrylens"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := withoutGo(t, "node", "npm")
			if err := os.WriteFile(filepath.Join(s.dir, "agent.mjs"), []byte(nodeAgent), 0o600); err != nil {
				t.Fatal(err)
			}
			s.run("npm init --yes; " + c.install + " --ignore-scripts --no-audit --no-fund")
			s.wantIn(s.run(c.retrylens+" run -- node agent.mjs"), "1 call, 3 attempts", "$0.0028", "agent.mjs:8")
			s.wantServers(c.retrylens)
		})
	}
}

func TestTheNpmPackageOfTheHooksAlone(t *testing.T) {
	s, _ := withoutGo(t, "node", "npm")
	s.wantIn(s.run(`npm init --yes; npm install --no-audit --no-fund "$DIST"/retrylens-$VERSION.tgz
		node --print 'Object.keys(require("retrylens"))'`), "'run'")
}

func TestTheArchive(t *testing.T) {
	s, _ := withoutGo(t)
	s.run(`tar --strip-components=1 -xzf "$DIST"/retrylens-$VERSION-linux-amd64.tar.gz`)
	s.wantServers("./retrylens")
}
