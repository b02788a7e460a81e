package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

// scopedServer posts to and reads from the API.
type scopedServer struct {
	*apptest.Server
	t    *testing.T
	runs byte
}

func (s *scopedServer) post(path, body string) gjson.Result {
	s.t.Helper()
	response, err := http.Post(s.URL+"/api/v1/"+path, "application/json", strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	var answer json.RawMessage
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode/100 != 2 {
		s.t.Fatalf("%s: %s, %s, %v", path, response.Status, answer, err)
	}
	return gjson.ParseBytes(answer)
}

// await waits until a value of an answer is as wanted.
func (s *scopedServer) await(path, value, want string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var answer json.RawMessage
		s.GetJSON("/api/v1/"+path, &answer)
		if got := gjson.GetBytes(answer, value).String(); got == want {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s of %s = %s, want %s", value, path, got, want)
		}
	}
}

// refund stores a run that begins now, whose write timed out and was sent again.
func (s *scopedServer) refund(user, environment, version string) {
	root := audittest.Root(30).With("user.id", user, "retrylens.task.id", "task-of-"+user, "acme.tenant", "Tenant of "+user)
	root.Turn(0, 10)
	for start := 10; start < 30; start += 10 {
		root.Tool("refund", `{"to":"`+user+`"}`, start, start+10).Fails("timed out").With("retrylens.tool.effect", "write", "retrylens.tool.reference", user)
	}
	s.runs++
	records, shift := root.Records(), time.Now().UnixNano()-root.Start
	for i := range records {
		r := &records[i]
		r.Trace[0], r.Start, r.End = s.runs, r.Start+shift, r.End+shift
		r.Origin.Resource = evidence.Attrs{{Key: "deployment.environment.name", Value: environment}, {Key: "service.version", Value: version}}
	}
	s.Write(records...)
}

func (s *scopedServer) strings(query string, args ...any) (values []string) {
	s.t.Helper()
	if err := s.Store.Conn.QueryRow(s.t.Context(), query, args...).Scan(&values); err != nil {
		s.t.Fatal(err)
	}
	return values
}

func TestScopesFromIngestToErasure(t *testing.T) {
	config := filepath.Join(t.TempDir(), "retrylens.yaml")
	declared := "scope: {labels: {tenant: acme.tenant}}\nbudgets: [{name: Live, environment: production, metric: retries, limit: 0}]\n"
	if err := os.WriteFile(config, []byte(declared), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &scopedServer{Server: apptest.Start(t, func(o *app.Options) { o.Config = config }), t: t}
	s.post("watches", `{"name":"Back","event":"regression"}`)
	s.post("silences", `{"labels":{"tenant":"Tenant of bob"},"for":"1h"}`)
	s.refund("zebracorn", "production", "1")
	s.refund("bob", "production", "1")
	s.refund("bob", "staging", "1")

	t.Log("a budget and a silence hold in their scopes")
	s.await("alerts", "alerts.#.[user,environment,silenced]", `[["bob","production",true],["zebracorn","production"]]`)
	s.await("alerts?user=bob", "alerts.#", "1")

	t.Log("a regression alerts once")
	s.post("fixes", `{"rule":"blind-write-retry","target":"refund"}`)
	s.refund("bob", "staging", "1")
	s.refund("bob", "staging", "2")
	s.await("alerts", `alerts.#(event=="regression")#.summary`, `["blind-write-retry of refund is back in version 2."]`)
	s.refund("bob", "staging", "3")

	t.Log("runs from before there were scopes get theirs")
	s.WaitAudited()
	rows, err := s.Store.Runs(t.Context(), "true")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		storetest.WriteFormat1(t, s.Store, row.Run)
	}
	s.Server = s.Restart()
	s.await("breakdown?by=label.tenant", "groups.#.[key,runs]", `[["Tenant of bob",5],["Tenant of zebracorn",1]]`)
	s.await("alerts", `alerts.#(event=="regression")#|#`, "1")

	t.Log("erasing leaves nothing of the user but the state of a decision")
	var listed struct{ Cases []struct{ ID string } }
	s.GetJSON("/api/v1/cases?user=zebracorn", &listed)
	decided := "cases/" + listed.Cases[0].ID
	s.post(decided+"/decisions", `{"state":"happened","note":"zebracorn got it twice"}`)
	if plan := s.post("erasures", `{"user":"zebracorn"}`); plan.Get("[runs,evidence_records,cases,erased]").Raw != "[1,4,1,false]" {
		t.Errorf("the plan: %s", plan)
	}
	s.await("totals", "runs", "6")
	files := s.strings(`SELECT groupArray(path) FROM system.parts WHERE database = currentDatabase() AND table IN ('evidence', 'runs', 'cases')`)
	if done := s.post("erasures", `{"user":"zebracorn","yes":true}`); !done.Get("off_disk").Bool() {
		t.Errorf("the erasure: %s", done)
	}
	s.await("totals", "runs", "5")
	s.await(decided, "[state,arguments,decision.note]", `["happened",""]`)
	for _, table := range s.strings(`SELECT groupArray(name) FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'`) {
		if left := s.strings(fmt.Sprintf(`SELECT groupArray(row) FROM (SELECT toString(tuple(*)) AS row FROM %s) WHERE row LIKE '%%zebracorn%%'`, table)); len(left) > 0 {
			t.Errorf("%s holds %.500s", table, left[0])
		}
	}
	for _, folder := range files {
		if _, err := os.Stat(folder); err == nil {
			t.Errorf("%s is still on the disk", folder)
		}
	}
	s.await("cases?user=bob", "cases.#.arguments|0", `{"to":"bob"}`)
}
