package otlp_test

import (
	"fmt"
	"testing"

	"github.com/retrylens/retrylens/internal/evidence"
)

func TestASpanKeepsItsOnlyLinkAndTheTaskInItsBaggage(t *testing.T) {
	const (
		other = "0af7651916cd43dd8448eb211c80319c"
		link  = `{"traceId":"` + other + `","attributes":[{"key":"messaging.message.id","value":{"stringValue":"m1"}}]}`
	)
	for more, want := range map[string][3]string{
		`,"links":[` + link + `]`:                                   {other, "m1", ""},
		`,"links":[` + link + `,` + link + `]`:                      {},
		`,"links":[{"traceId":"5B8EFFF798038103D269B633813FC60C"}]`: {},
		`,"links":[{"traceId":"short"}]`:                            {},
		`,"attributes":[{"key":"http.request.header.baggage","value":{"arrayValue":{"values":[{"stringValue":"a=b, retrylens.task.id=job%207"}]}}}]`: {"", "", "job 7"},
	} {
		records := decodeSpans(t, fmt.Sprintf(goodSpan, more)).Records
		if len(records) != 1 {
			t.Fatalf("%s: the span was refused", more)
		}
		attrs := records[0].Attrs
		if got := [3]string{attrs.Get(evidence.LinkedTrace), attrs.Get(evidence.LinkedMessage), attrs.Get("retrylens.task.id")}; got != want {
			t.Errorf("%s: got %q, want %q", more, got, want)
		}
	}
}
