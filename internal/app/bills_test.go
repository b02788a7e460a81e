package app_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/bill"
)

func TestServePullsBills(t *testing.T) {
	today := bill.DayOf(time.Now())
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/analytics/") {
			http.NotFound(w, r) // The older reports then stand in.
			return
		}
		results := ""
		if strings.HasSuffix(r.URL.Path, "cost_report") && r.Header.Get("X-Api-Key") == "sk-ant-admin-test" {
			results = `{"amount":"250","currency":"USD","model":"claude-sonnet-4-5"}`
		}
		fmt.Fprintf(w, `{"data":[{"starting_at":%q,"ending_at":%q,"results":[%s]}]}`, today.From.Format(time.RFC3339), today.To.Format(time.RFC3339), results)
	}))
	t.Cleanup(provider.Close)
	server := apptest.Start(t, func(o *app.Options) {
		o.AnthropicAdminKey, o.AnthropicAdminURL, o.BillDays, o.BillSyncEvery = "sk-ant-admin-test\n", provider.URL, 7, time.Hour
	})

	var answer struct{ Imports []bill.Import }
	for deadline := time.Now().Add(time.Minute); len(answer.Imports) == 0; time.Sleep(50 * time.Millisecond) {
		if server.GetJSON("/api/v1/bills/imports", &answer); time.Now().After(deadline) {
			t.Fatal("nothing was pulled")
		}
	}
	if got := answer.Imports[0]; got.Name != "Anthropic costs" || !got.Synced || got.CostUSD.String() != "2.5" {
		t.Errorf("imported %+v", got)
	}
}
