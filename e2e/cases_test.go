package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
)

func TestDecisionOutlivesRestartAndReaudit(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t)
	server.Import("../testdata/recorded/langgraph--write-timeout-blind-retry/traces.jsonl")
	// The port changes with the restart, so every visit names it.
	p := browser.Open(t, "")
	p.Visit(server.URL + "/cases")
	p.Follow("tbody a.name")
	path := strings.TrimPrefix(p.Address(), server.URL)
	p.Expect("h1", "may have happened up to 3 times")
	p.Click("input[value=duplicated]")
	p.Set("#decide textarea", "The ledger has it three times.")
	p.Follow("#decide button")
	p.Expect(".flash", "1 case set to “Duplicated”")
	p.Inspect("case")

	server = server.Restart()
	if traces, err := server.Reaudit(t.Context()); traces != 1 || err != nil {
		t.Errorf("%d traces were audited again: %v", traces, err)
	}
	server.WaitAudited()
	p.Visit(server.URL + path)
	p.Expect("#state", "Duplicated")
	p.Expect("#history", "The ledger has it three times.")
	p.Visit(server.URL + "/cases")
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
	t.Parallel()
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
