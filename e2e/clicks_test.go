package e2e

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/web"
)

func emulate(p *browser.Page, change func(context.Context) error) {
	browser.Run(p, func(ctx context.Context, _ *chromedp.Target) (chromedp.Void, error) {
		return chromedp.Void{}, change(ctx)
	})
}

func TestADoubleClickAZoneAndAServerThatIsAway(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	r := storetest.Run(1, storetest.Call(storetest.Model, time.Now(), 2))
	storetest.Write(t, db, r)
	pages := web.New(web.Config{Reader: query.New(db.Conn), Store: db, Notifier: notifier.New(db, slog.New(slog.DiscardHandler))})
	var posts atomic.Int64
	var away atomic.Bool
	first := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case away.Load():
			panic(http.ErrAbortHandler)
		case request.Method == http.MethodPost && posts.Add(1) == 1:
			// The first click's answer is still on its way at the second, which makes the browser drop it.
			pages.ServeHTTP(httptest.NewRecorder(), request)
			close(first)
			<-request.Context().Done()
		default:
			pages.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	p := browser.Open(t, server.URL)
	allowScript := func(allowed bool) {
		emulate(p, func(ctx context.Context) error {
			_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allowed})
			return err
		})
	}

	allowScript(false)
	p.Visit("/alerts/new?name=Runaway&limit=3")
	p.Set(`#trigger [name="url"]`, "http://127.0.0.1:9/hook")
	save := browser.Run(p, chromedp.Evaluate[[2]float64](`{
		const button = document.querySelector("#trigger .primary");
		button.scrollIntoView();
		const {x, y} = button.getBoundingClientRect();
		[x + 9, y + 9];
	}`))
	browser.Run(p, chromedp.MouseClickXY(save[0], save[1]))
	<-first
	browser.Run(p, chromedp.MouseClickXY(save[0], save[1], chromedp.ClickCount(2)))
	secret := p.Text("#secret pre")
	browser.Run(p, chromedp.Reload())
	p.Expect("#secret pre", secret)
	if budgets, err := db.Triggers(t.Context()); err != nil || posts.Load() != 3 || len(budgets) != 1 || budgets[0].Notify[0].Access.Secret != secret {
		t.Fatalf("%d posts made %d budgets, and the page shows %q: %v", posts.Load(), len(budgets), secret, err)
	}

	p.Visit("/alerts/new?name=Second&limit=many")
	p.Set(`#trigger [name="per"]`, "1h")
	p.Follow("#trigger .primary")
	p.Expect("#refusal", "Not saved.", "limit:")
	if kept := p.Count(`#trigger [name="limit"][value="many"], #trigger option[value="1h"]:checked`); kept != 2 {
		t.Errorf("%d of 2 fields were kept", kept)
	}
	allowScript(true)
	p.InspectLayout("refused")

	emulate(p, func(ctx context.Context) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
		return err
	})
	const timeButton = `[popovertarget="time-picker"]`
	p.Visit("/runs")
	p.Click(timeButton)
	p.Set("[name=from]", "2020-03-01T09:00")
	p.Follow("[data-switch-zone]")
	p.Expect(timeButton, "Since 1 Mar 2020 09:00", "Asia/Tokyo")
	p.Visit("/runs")
	p.Expect(timeButton, "Last 24 hours", "Asia/Tokyo")
	p.Click(timeButton)
	p.Follow("[data-switch-zone]")
	p.Expect(timeButton, "Last 24 hours", "UTC")

	p.Visit("/runs/" + r.ID)
	away.Store(true)
	p.Click(".attempt-link")
	p.Expect("#drawer [role=alert]", "The server does not answer")
	p.InspectLayout("away")
}
