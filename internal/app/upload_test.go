package app_test

import (
	"net/http"
	"testing"
)

const (
	uploadedTrace = "000000000000000000000000000000a1"
	// Both are of one span. Phoenix has lost its service.
	fromPhoenix = `{"context.trace_id": "a1", "context.span_id": "b1", "span_kind": "TOOL", "name": "get_order", "start_time": 1772359200000, "end_time": 1772359201000}` + "\n"
	fromZipkin  = `[{"traceId": "a1", "id": "b1", "name": "get_order", "timestamp": 1772359200000400, "duration": 999000, "localEndpoint": {"serviceName": "archive"},
		"tags": {"openinference.span.kind": "TOOL", "telemetry.sdk.language": "python"}}]`
)

func (b *bridged) checkUpload(t *testing.T) {
	for _, c := range []struct {
		token, body string
		status      int
		want        string
	}{
		{viewerToken, fromPhoenix, http.StatusForbidden, "A viewer cannot change anything"},
		{editorToken, fromPhoenix + fromPhoenix[:40], http.StatusUnprocessableEntity, "Nothing was imported. the body: line 2: the file ends in the middle"},
		{editorToken, "Dear diary", http.StatusUnprocessableEntity, "Jaeger's JSON, Zipkin v2"},
		{editorToken, "[]", http.StatusUnprocessableEntity, "no span or log record could be read"},
	} {
		status, text := ask(t, http.MethodPost, b.URL+"/api/v1/imports", c.token, c.body)
		if holds(t, text, c.want); status != c.status {
			t.Errorf("%.20s: status %d, want %d", c.body, status, c.status)
		}
	}
	b.view(t, "/api/v1/totals", `"runs":0`)
	for range 2 {
		_, text := ask(t, http.MethodPost, b.URL+"/api/v1/imports", editorToken, fromPhoenix)
		holds(t, text, `"records":1,"traces":1,"skipped":0,"from":"2026-03-01T10:00:00Z"`)
	}
	b.view(t, "/api/v1/totals", `"runs":1,`, `"tool_attempts":1,`)
}

func (b *bridged) checkCopies(t *testing.T) {
	b.view(t, "/api/v1/runs/"+uploadedTrace, `"service":"unknown_service"`)
	for _, copied := range []string{fromZipkin, fromPhoenix} {
		ask(t, http.MethodPost, b.URL+"/api/v1/imports", editorToken, copied)
		b.view(t, "/api/v1/runs/"+uploadedTrace, `"service":"archive"`, `"tool_attempts":1,`)
	}
}
