package notifier_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/query"
)

func (r *rig) wantTriggers(want int) {
	r.t.Helper()
	triggers, err := r.Store.Triggers(r.t.Context())
	if r.check(err); len(triggers) != want {
		r.t.Fatalf("%d triggers are stored, want %d", len(triggers), want)
	}
}

func (r *rig) anyRunOverBudget() bool {
	r.WaitAudited()
	rows, err := r.Store.Runs(r.t.Context(), "has(findings.rule, ?)", rule.BudgetExceeded.ID)
	r.check(err)
	return len(rows) > 0
}

func TestEveryMetricIsSavedWithEveryPerInEveryWay(t *testing.T) {
	r := newRig(t)
	file, saved := "budgets:\n", 0
	stayOnPage := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for _, metric := range budget.Metrics {
		for _, per := range []string{budget.PerRun, budget.PerTask, "1h"} {
			name := string(metric) + " per " + per
			r.call("POST", "/api/v1/budgets", fmt.Sprintf(`{"name":%q,"metric":%q,"limit":2,"per":%q}`, name, metric, per), 201)
			answer, err := stayOnPage.PostForm(r.URL+"/alerts/new", url.Values{"name": {name}, "metric": {string(metric)}, "limit": {"2"}, "per": {per}})
			r.check(err)
			if r.check(answer.Body.Close()); answer.StatusCode != http.StatusSeeOther {
				t.Errorf("the form for %s: %s", name, answer.Status)
			}
			file += fmt.Sprintf("  - {name: %s, metric: %s, limit: 2, per: %s}\n", name, metric, per)
			saved += 3

			// Eventually would hide a query that can never work.
			b := budget.Budget{Metric: metric, Per: per}
			r.check(r.Notifier.TouchPossibleBreaches(t.Context(), &b))
			_, err = query.New(r.Store.Conn).PreviewBudget(t.Context(), &b, query.Range{})
			r.check(err)
		}
	}
	path := filepath.Join(t.TempDir(), "retrylens.yaml")
	r.check(os.WriteFile(path, []byte(file), 0o600))
	r.Server = r.Restart(func(o *app.Options) { o.Config, o.NoNotify = path, false })
	r.wantTriggers(saved)
}

func TestASaveHappensWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	r.Write(retrying(1, 3)...)
	const draft = `{"name":"Storms","metric":"multiplication","limit":3,"per":"run"}`
	refuse := func(table string) (allow func()) {
		alter := func(change string) {
			r.check(r.Store.Conn.Exec(t.Context(), "ALTER TABLE "+table+" "+change))
		}
		alter("ADD CONSTRAINT refused CHECK 0")
		return func() { alter("DROP CONSTRAINT refused") }
	}

	allow := refuse("trigger_history")
	r.call("POST", "/api/v1/budgets", draft, 500)
	allow()
	r.wantTriggers(0)

	allow = refuse("revisions")
	r.call("POST", "/api/v1/budgets", draft, 201)
	r.wantTriggers(1)
	allow()
	for deadline := time.Now().Add(time.Minute); !r.anyRunOverBudget(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the stored run was never held against the saved budget")
		}
	}
}
