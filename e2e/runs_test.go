// Package e2e drives the pages in Chromium, against real ClickHouse.
package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestMain(m *testing.M) { os.Exit(browser.Share(func() int { return enginetest.Run(m) })) }

// nestedTrace is one call that the application tried three times, and its client nine times in each.
func nestedTrace() audittest.Span {
	root := audittest.Root(4000)
	for try := range 3 {
		model := root.Model(try*1000, try*1000+900)
		for request := range 9 {
			start := try*1000 + request*100
			if try == 2 && request == 8 {
				model.Usage(1000, 100).Chat(200, start, start+40)
			} else {
				model.Chat(503, start, start+40)
			}
		}
		if try < 2 {
			model.Fails("503 Service Unavailable")
		}
	}
	root.Tool("lookup", `{"order":7}`, 3000, 3500)
	return root
}

func TestFromTheOverviewToAnAttemptsEvidence(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t)
	p := browser.Open(t, server.URL)

	p.Visit("/")
	p.Expect("main", "Waiting for the first run", "OTEL_EXPORTER_OTLP_ENDPOINT="+server.OTLP)
	p.Inspect("empty")

	records := nestedTrace().Records()
	start := evidence.Time(records[0].Start)
	server.Write(records...)
	storetest.Write(t, server.Store, storetest.Run(2, storetest.Call(storetest.Tool, start.Add(time.Hour), 2)),
		storetest.Run(3, storetest.Call(storetest.Model, start.Add(2*time.Hour))))

	// The waiting page reloads by itself, and finds runs that are older than its range.
	p.Follow(`.empty a[href="/?range=all"]`)
	p.Expect(".tiles", "4 calls in 3 runs", "31")
	p.Inspect("overview")

	p.Follow(`.top a[href^="/runs"]`)
	p.Expect("main", "All time", "3 runs")
	p.Set("[name=min_multiplication]", "1.5")
	p.Follow(".filters button")
	p.Follow(`th a[href*="sort=retries"]`)
	if got := p.Address(); got != "/runs?min_multiplication=1.5&range=all&sort=retries" || p.Count("tbody tr") != 2 {
		t.Errorf("%s lists %d runs", got, p.Count("tbody tr"))
	}
	p.Inspect("runs")
	browser.Run(p, chromedp.EmulateViewport(390, 800))
	p.Expect("tbody", "1 Mar", records[0].Trace.String()[:8], "nested-retries")
	browser.Run(p, chromedp.EmulateViewport(1440, 900))

	p.Follow("tbody a.name")
	p.Expect("h1", "2 calls, at least 28 attempts", "3 × 9") // the tool shows no requests, so the run is blind
	p.Expect("#call-1", "×3", "×9", "3 with their own span, 24 without")
	p.Expect("#findings", "Retries in more than one layer", "Fix")
	if drawn, silent := p.Count(".attempt-track rect"), p.Count(".attempt-track .silent"); drawn != 27 || silent != 24 {
		t.Errorf("%d attempts drawn, %d of them silent", drawn, silent)
	}
	p.Click("#call-2 summary")
	p.Expect("#call-2 .quoted", `{"order":7}`)
	p.Inspect("run")

	p.Click(".tally a.good")
	p.Expect("#drawer", "Attempt 27 of 27", "1,000 input × $2/M + 100 output × $8/M = $0.0028", "Evidence")
	p.Inspect("attempt")
	p.Press(kb.Escape)

	// The keyboard reaches the same evidence through the table.
	browser.Run(p, chromedp.Focus(chromedp.CSS("#call-1 .attempts summary")))
	p.Press(kb.Enter)
	browser.Run(p, chromedp.SendKeys(chromedp.CSS("#call-1 .attempt-link"), kb.Enter))
	p.Expect("#drawer", "Attempt 1 of 27", "http.response.status_code 503")

	p.Visit("/runs?service=support")
	const timeButton = `[popovertarget="time-picker"]`
	p.Click(timeButton)
	p.Inspect("picker")
	p.Set("[name=from]", start.Format("2006-01-02T15:04"))
	p.Follow("#time-picker button")
	p.Follow(".top .brand")
	if p.Expect(timeButton, "Since 1 Mar", "UTC"); !strings.HasPrefix(p.Address(), "/?from=2026-03-01T12") || !strings.Contains(p.Address(), "service=support") {
		t.Errorf("the range or the scope was lost on the way to %s", p.Address())
	}
}
