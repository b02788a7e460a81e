package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestFromATenantsCostToTheReleaseThatFixedIt(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t)
	var runs []*run.Run
	for i := range 160 {
		start, version := time.Now().Add(-time.Duration(i+1)*5*time.Minute), "2.0"
		r := storetest.Run(i+1, storetest.Call(storetest.Model, start))
		if i >= 80 {
			r, version = storetest.Looping(i+1, start, 6), "1.0"
			r.Findings = []run.Finding{{Rule: "no-progress-loop", Severity: run.Warning, Grade: run.GradeObserved, Target: storetest.Tool}}
		}
		r.Tags = scope.Scope{}.With("version", version).With("label.tenant", fmt.Sprint("tenant-", i%2)).Tags
		runs = append(runs, r)
	}
	storetest.Write(t, server.Store, runs...)

	p := browser.Open(t, server.URL)
	p.Visit("/costs?by=label.tenant")
	p.Expect("#groups", "tenant-0", "tenant-1", "160")
	p.Click(`[popovertarget="scope-picker"]`)
	// A label's field comes once the picker is open.
	const tenant = `#scope-picker [name="label.tenant"]`
	browser.Run(p, chromedp.WaitVisible(chromedp.CSS(tenant)))
	p.Set(tenant, "tenant-1")
	p.Inspect("costs")
	p.Follow("#scope-picker button")
	p.Expect("#groups .total", "80")

	p.Follow(`.top a[href^="/findings"]`)
	p.Follow(`.area a[href^="/releases"]`)
	p.Expect(".page-head", "tenant tenant-1")
	p.Follow(`a[href^="/releases/compare"]`)
	p.Expect("main", "2.0 against 1.0", "Waste saved a month", "gone")
	p.InspectLayout("release-comparison")

	p.Visit("/findings/no-progress-loop?service=shop&target=lookup")
	p.Set("#fix [name=note]", "The tool waits for the result.")
	p.Follow("#fix button")
	p.Expect("#fixes", "waiting", "0 of the 10 later runs", "The tool waits")
	p.InspectLayout("releases")
}
