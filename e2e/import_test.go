package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app/apptest"
)

func TestADroppedFileIsAFirstAudit(t *testing.T) {
	const span = `{"context.trace_id": "%s", "context.span_id": "b1", "span_kind": "TOOL", "name": "get_order", "start_time": 1772359200000, "end_time": 1772359201000}`
	p := browser.Open(t, apptest.Start(t).URL)
	// The drop comes at a click of the title, so that Follow can wait for the next page.
	hold := func(contents ...string) {
		browser.Run(p, chromedp.Evaluate[bool](fmt.Sprintf(`document.querySelector("h1").onclick = () => {
			const dataTransfer = new DataTransfer();
			for (const text of %s) dataTransfer.items.add(new File([text], "spans.jsonl"));
			document.querySelector(".drop").dispatchEvent(new DragEvent("drop", {dataTransfer, cancelable: true}));
		}; true`, toJSON(contents))))
	}
	p.Visit("/")
	p.Follow(`.empty a[href="/import"]`)
	hold("Dear diary")
	p.Click("h1")
	p.Expect("#import-result .notice", "Nothing was imported", "spans.jsonl: not a trace file")
	p.Inspect("import")
	hold(fmt.Sprintf(span, "a1"))
	p.Follow("h1")
	p.Expect("body", "Imported and audited 1 trace", "1 call")

	p.Visit("/import?service=another")
	hold(fmt.Sprintf(span, "a1"), fmt.Sprintf(span, "a2"))
	p.Follow("h1")
	p.Expect("body", "Imported and audited 2 traces", "get_order")
}
