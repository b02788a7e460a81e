package run_test

import (
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/run"
)

func TestTraceURL(t *testing.T) {
	place := run.TracePlace{Run: "0123456789abcdef0123456789abcdef", Span: "00000000000000b1", Service: "R&D {trace_id}/x"}
	for template, want := range map[run.TraceURL]string{
		"https://a.example/{service}/{trace_uuid}?span={span_id}":        "https://a.example/R%26D%20%7Btrace_id%7D%2Fx/01234567-89ab-cdef-0123-456789abcdef?span=00000000000000b1",
		`http://grafana:3000/explore?panes={"a":{"query":"{trace_id}"}}`: "http://grafana:3000/explore?panes=%7B%22a%22:%7B%22query%22:%22" + place.Run + "%22%7D%7D",
	} {
		if got := template.To(place); got != want || template.Check() != nil || template.To(run.TracePlace{}) != "" {
			t.Errorf("%s gives %s, %v", template, got, template.Check())
		}
	}
	for template, want := range map[run.TraceURL]string{
		"https://a.example/{traceId}":            "{traceId} is not one of",
		"https://a.example/traces":               "needs {trace_id}",
		"javascript:alert('{trace_id}')":         "http or https",
		"https://{service}.example/{trace_id}":   "only after its host",
		"https://me:secret@a.example/{trace_id}": "no login",
	} {
		if err := template.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", template, err, want)
		}
	}
}
