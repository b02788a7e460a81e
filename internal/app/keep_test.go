package app_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestOnlyTheTextThatTheConfigNamesIsStored(t *testing.T) {
	config := filepath.Join(t.TempDir(), "retrylens.yaml")
	if err := os.WriteFile(config, []byte("keep_attributes: [ticket.*]"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := apptest.Start(t, func(o *app.Options) { o.Config = config })
	trace := evidence.TraceID{1}
	export := fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%s","spanId":"0000000000000001","startTimeUnixNano":%d,"attributes":[
		{"key":"ticket.title","value":{"stringValue":"Lamp is broken"}},{"key":"mail.title","value":{"stringValue":"Lamp is broken"}}]}]}]}]}`,
		trace, time.Now().UnixNano())
	if err := post(t.Context(), server.OTLP+"/v1/traces", "application/json", []byte(export)); err != nil {
		t.Fatal(err)
	}
	server.WaitAudited()
	stored, err := server.Store.Evidence(t.Context(), trace)
	if err != nil || len(stored) != 1 || fmt.Sprint(stored[0].Attrs) != "[{ticket.title Lamp is broken}]" {
		t.Errorf("stored %v, %v", stored, err)
	}
}
