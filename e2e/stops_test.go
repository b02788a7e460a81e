package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

func TestStoppingARunFromItsPage(t *testing.T) {
	const id = "0af7651916cd43dd8448eb211c80319c"
	provider := &scripted.Provider{Model: scripted.Turns(scripted.Say("Yes."))}
	server := apptest.Start(t, withTap(app.TapOptions{TapUpstream: []string{upstream(t, "openai", provider)}}))
	agent := visit(t, "http://"+server.Tap.Address, "Traceparent", "00-"+id+"-b7ad6b7169203331-01", "Retrylens-Service", "support")
	ask := func(status int) string {
		t.Helper()
		return agent.must(status, "POST", "/openai/v1/chat/completions", `{"model":"gpt-4.1","messages":[{"role":"user","content":"Well?"}]}`).text
	}
	ask(http.StatusOK)
	eventuallyEqual(t, 1, func() int { return len(runsOf(server, "service=support")) })

	p := browser.Open(t, server.URL)
	p.Visit("/runs/" + id)
	p.Follow("#stop-run")
	p.Expect("#new-stop", "request of the run 0af76519 until", "Stop the service support")
	ask(http.StatusOK)
	p.Set("#new-stop [name=reason]", "It <loops>")
	p.Follow("#new-stop .primary")
	if answer := ask(http.StatusBadRequest); !strings.Contains(answer, server.URL+"/stops") {
		t.Errorf("the refusal has no link: %s", answer)
	}

	eventuallyEqual(t, 1, func() int { return len(runsOf(server, "has=blocked")) })
	p.Visit("/runs/" + id)
	p.Expect("#stops-in-force", "Someone stopped the run 0af76519", "It <loops>")
	p.Expect("#timeline .block", "blocked")
	p.Inspect("blocked-run")
	p.Follow(`#stops-in-force a[href="/stops"]`)
	p.Expect("#in-force", "It refused 1 request of 1 run")
	p.Inspect("stops")
	p.Follow("#in-force .lift button")
	p.Expect("#lifted", "It <loops>")
	ask(http.StatusOK)
	if sent := len(provider.Ledger()); sent != 3 {
		t.Errorf("the provider got %d requests, want 3", sent)
	}
}
