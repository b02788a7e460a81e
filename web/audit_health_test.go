package web

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestEveryPageAndTheGapsSayThatTheAuditIsBehindOrFailing(t *testing.T) {
	db := storetest.Open(t)
	var health auditor.Health
	s := bareSite(t, Config{Reader: query.New(db.Conn), Store: db, Audit: func(context.Context) auditor.Health { return health }})
	if text := s.get("/cases", http.StatusOK) + s.get("/api/v1/gaps", http.StatusOK); strings.Contains(text, "The audit is") || strings.Contains(text, "audit_") {
		t.Errorf("a healthy audit is mentioned: %s", text)
	}

	health.Behind = 3 * time.Minute
	s.get("/cases", http.StatusOK, "The audit is 3 min behind.")
	// A run that is not audited yet has no page.
	s.get("/runs/"+strings.Repeat("a", 32), http.StatusNotFound, "The audit is 3 min behind.")

	health.Failure = "storing failed: <no room>"
	s.get("/", http.StatusOK, "The audit is failing.", "It is 3 min behind.", "storing failed: &lt;no room&gt;")
	s.get("/api/v1/gaps", http.StatusOK, `"audit_behind_seconds":180`, `"audit_failure":"storing failed`)
}

func TestPagesAndTheAPIHurryTheAuditAndProbesDoNot(t *testing.T) {
	db := storetest.Open(t)
	looks := 0
	metrics := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	s := bareSite(t, Config{Reader: query.New(db.Conn), Store: db, Metrics: metrics, Watched: func() { looks++ }})
	for path, want := range map[string]int{"/healthz": 0, "/metrics": 0, "/cases": 1, "/api/v1/totals": 1} {
		looks = 0
		if s.get(path, http.StatusOK); looks != want {
			t.Errorf("%s counts as %d looks, want %d", path, looks, want)
		}
	}
}
