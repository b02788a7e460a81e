package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/engine/enginetest"
)

// installation is the real binary with a data folder of its own.
type installation struct {
	t   *testing.T
	dir string
}

func install(t *testing.T) installation {
	in := installation{t, t.TempDir()}
	if out, err := exec.Command("go", "build", "-ldflags=-s", "-o", in.dir, "../cmd/retrylens").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return in
}

func (in installation) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(in.t.Context(), filepath.Join(in.dir, "retrylens"), args...)
	cmd.Env = append(os.Environ(), "RETRYLENS_DATA_DIR="+filepath.Join(in.dir, "data"), "RETRYLENS_ENGINE_LIBRARY="+enginetest.Library(in.t))
	cmd.Stderr = os.Stderr
	return cmd
}

func (in installation) run(args ...string) string {
	in.t.Helper()
	out, err := in.command(args...).Output()
	if err != nil {
		in.t.Fatalf("%v: %v", args, err)
	}
	return string(out)
}

func (in installation) serve() (base string, stop func()) {
	in.t.Helper()
	const anyPort = "127.0.0.1:0"
	cmd := in.command("serve", "--listen", anyPort, "--otlp-http", anyPort, "--otlp-grpc", anyPort)
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		in.t.Fatal("cannot start serve", err)
	}
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	})
	in.t.Cleanup(stop)
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) == 2 && words[0] == "Pages" {
			return words[1], stop
		}
	}
	in.t.Fatal("serve ended before it was ready")
	return "", nil
}

func TestDecisionOutlivesRestartAndReaudit(t *testing.T) {
	in := install(t)
	base, stop := in.serve()
	in.run("import", "../testdata/recorded/langgraph--write-timeout-blind-retry/traces.jsonl")
	// The port changes with the restart, so every visit names it.
	p := browser.Open(t, "")
	p.Visit(base + "/cases")
	p.Follow("tbody a.name")
	path := strings.TrimPrefix(p.Address(), base)
	p.Expect("h1", "may have happened up to 3 times")
	p.Click("input[value=duplicated]")
	p.Set("#decide textarea", "The ledger has it three times.")
	p.Follow("#decide button")
	p.Expect(".flash", "1 case set to “Duplicated”")
	p.Inspect("case")

	stop()
	base, _ = in.serve()
	if out := in.run("reaudit"); !strings.Contains(out, "Audited 1 trace again") {
		t.Errorf("reaudit printed %q", out)
	}
	p.Visit(base + path)
	p.Expect("#state", "Duplicated")
	p.Expect("#history", "The ledger has it three times.")
	p.Visit(base + "/cases")
	p.Expect("main", "The queue is clear", "Show 1 closed case")
}

// doubtfulTrace resends a payment under the same key, and then gets no answer from two lookups by POST.
func doubtfulTrace() audittest.Span {
	const key = "http.request.header.idempotency-key"
	root := audittest.Root(4000)
	pay := root.Tool("pay", `{"invoice":"INV-7"}`, 0, 1000)
	pay.HTTP("POST", "http://bank/payments", 0, 10, 400).With(key, "k1")
	pay.HTTP("POST", "http://bank/payments", 201, 700, 900).With(key, "k1")
	for i, part := range []string{"P-1", "P-2"} {
		start := 1000 * (i + 1)
		root.Tool("parts", `{"part":"`+part+`"}`, start, start+500).Fails("timeout").HTTP("POST", "http://shop/parts", 0, start+10, start+490)
	}
	return root
}

func TestClearingTheQueueAndMutingAFinding(t *testing.T) {
	server := apptest.Start(t)
	server.Write(doubtfulTrace().Records()...)
	p := browser.Open(t, server.URL)
	wantOpen := func(count int) {
		t.Helper()
		server.WaitAudited()
		p.Visit("/cases")
		if got := p.Count("tbody tr"); got != count {
			t.Fatalf("%d cases are open, want %d", got, count)
		}
	}
	wantOpen(3)
	p.Inspect("cases")

	p.Visit("/tools?range=all")
	p.Inspect("tools")
	p.Follow("a[aria-label='Declare pay']")
	p.Inspect("tool")
	p.Click("input[name=deduplicates]")
	p.Follow("#declare button")
	p.Expect(".flash", "1 run will be audited again")
	wantOpen(2)

	// By keyboard: one case stays open and leads to the other, and then the list decides both.
	p.Follow("tbody a.name")
	first := p.Text(".snippet pre")
	p.Press("0")
	p.Submit()
	if p.Expect(".flash", "The previous case was set to “Open”"); p.Text(".snippet pre") == first {
		t.Errorf("the next case is the same: %s", first)
	}
	p.Follow(`.page-head a[href="/cases"]`)
	browser.Run(p, chromedp.Focus(chromedp.CSS(`.skip[href="#decide"]`)))
	p.Press(kb.Enter + kb.Tab + " " + kb.Tab + "Did" + kb.Tab + "Not in the shop.")
	p.Submit()
	p.Expect("main", "2 cases set to “Did not happen”", "The queue is clear")

	p.Visit("/tools/edit?name=pay")
	p.Click("input[name=deduplicates]")
	p.Follow("#declare button")
	wantOpen(1)

	p.Visit("/findings?range=all&rule=unknown-write&target=parts")
	p.Follow("#findings tbody a")
	p.Inspect("finding")
	p.Set("#mute input[name=reason]", "A search by POST.")
	p.Follow("#mute button")
	p.Expect("#mutes", "parts in support", "A search by POST.")
	p.Inspect("findings")
	if text := p.Text("#findings"); strings.Count(text, "unknown-write") != 1 {
		t.Errorf("the muted group is still listed: %s", text)
	}
	p.Follow("#mutes button")
	if got := strings.Count(p.Text("#findings"), "unknown-write"); got != 2 {
		t.Errorf("%d groups of unknown-write after unmuting, want 2", got)
	}
}
