package rule_test

import (
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/run"
)

type span = audittest.Span

const (
	orders = "http://shop.test/orders/ORD-1"
	emails = "http://shop.test/emails"
	order  = `{"id":"ORD-1"}`
	mail   = `{"to":"anna@example.com"}`
	// quiet is the expectation of an example on which the rule must not fire.
	quiet = ""
)

// An example's want is a part of the finding, written as "grade: message fix $waste".
type example struct {
	name  string
	build func(root span)
	want  string
}

func checkExamples(t *testing.T, rule string, tools run.ToolTable, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			root := audittest.Root(100_000)
			e.build(root)
			var got []string
			for _, found := range root.Audit(tools).Findings {
				if found.Rule == rule {
					got = append(got, string(found.Grade)+": "+found.Message+" "+found.Fix+" $"+found.WastedUSD.String())
					if len(found.SpanIDs) == 0 {
						t.Error("the finding cites no span")
					}
				}
			}
			if e.want == quiet && len(got) > 0 || e.want != quiet && (len(got) != 1 || !strings.Contains(got[0], e.want)) {
				t.Errorf("got %q, want %q", got, e.want)
			}
		})
	}
}

// requests adds a GET tool whose requests end with a status, after the given waits.
func requests(root span, status int, waits ...int) (sent []span) {
	tool, at := root.Tool("get_order", order, 0, 90_000).Fails("failed"), 0
	for _, wait := range append([]int{0}, waits...) {
		sent = append(sent, tool.HTTP("GET", orders, status, at+wait, at+wait+10))
		at += wait + 10
	}
	return sent
}
