package keeper_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
)

func of(service string) []string { return []string{"Retrylens-Service", service} }

// toolRetries stores a run of the service "support" in which a tool's request was sent again so many times.
func (r rig) toolRetries(run, retries int, rootAttrs ...string) {
	root := audittest.Root(1000).With(rootAttrs...)
	root.Trace, _ = evidence.ParseTraceID(runID(run))
	tool := root.Tool("get_order", "{}", 0, 900)
	for i := range retries + 1 {
		tool.HTTP("GET", "http://shop.test/orders", 503, 20*i, 20*i+10)
	}
	r.Write(root.Records()...)
}

// refuses waits until a new gate, which follows the server as `retrylens run` does, refuses a request.
func (r rig) refuses(request enforce.Request, want bool) {
	r.t.Helper()
	r.eventually(fmt.Sprintf("%+v is refused", request), func() string {
		gate := enforce.New(nil)
		if err := gate.Sync(r.t.Context(), enforce.Remote{URL: r.OTLP, Token: ingestToken}); err != nil {
			return err.Error()
		}
		return fmt.Sprint(gate.Admit(r.t.Context(), request).Blocked())
	}, fmt.Sprint(want))
}

func TestAServerEnforces(t *testing.T) {
	r := start(t, &provider{})
	budget := func(service, fields string) string {
		return r.api(201, "POST", "budgets", `{"name":"Cap","service":"`+service+`",`+fields+`}`).Get("id").Str
	}
	perRun := budget("loop", `"metric":"cost","limit":0.1,"action":"block"`)
	observing := budget("watched", `"metric":"cost","limit":0.1,"action":"observe"`)
	budget("told", `"metric":"cost","limit":0.1`)
	budget("hourly", `"metric":"cost","limit":0.2,"per":"1h","action":"block"`)
	budget("support", `"metric":"retries","limit":3,"per":"task","action":"block"`)
	r.api(400, "POST", "budgets", `{"name":"Cap","metric":"cost","limit":1,"action":"deny"}`)

	r.expect("answers under a block", r.loop(1, 10, of("loop")...), 4)
	_, answer := r.ask(1, "", of("loop")...)
	r.expect("the refusal links to the run", strings.Contains(answer, r.URL+"/runs/"+runID(1)), true)
	r.expect("answers under observation", r.loop(2, 10, of("watched")...), 10)
	r.expect("answers under an alert", r.loop(3, 10, of("told")...), 10)
	r.expect("answers in the window", r.loop(4, 5, of("hourly")...), 5)
	r.shows("totals", "model_attempts,cost_usd", `[29,"0.87"]`)
	r.shows("runs/"+runID(1), "model_attempts,blocks.0.by,blocks.0.requests,findings.#.rule", `[4,"`+perRun+`",2,["budget-exceeded"]]`)
	r.shows("budgets/"+observing, "enforced.0.observed,enforced.0.requests,enforced.0.cost_usd", `[true,6,"0.18"]`)

	t.Run("a tool's retries spend a task's budget", func(t *testing.T) {
		r := rig{r.Server, t}
		r.toolRetries(5, 2, "retrylens.task.id", "job")
		r.toolRetries(6, 2, "retrylens.task.id", "job")
		r.refuses(enforce.Request{Run: runID(6)}, true)
		r.refuses(enforce.Request{Run: runID(7), Task: "job", Fallback: "support"}, true)
		r.refuses(enforce.Request{Run: runID(7), Task: "another", Fallback: "support"}, false)
	})
	t.Run("the preview", func(t *testing.T) {
		r := rig{r.Server, t}
		const fields = "blocking.requests,blocking.saved_usd,blocking.runs,blocking.model_runs,blocking.traced_runs"
		for _, status := range []int{503, 503, 503, 503} {
			got, _ := r.ask(8, "trouble", of("stormy")...)
			r.expect("a storm", got, status)
		}
		r.loop(8, 2, of("stormy")...)
		for query, want := range map[string]string{
			"service=told&metric=cost&limit=0.1":                  `[6,"0.18",1,1,1]`,
			"service=told&metric=cost&limit=0.1&per=task":         `[6,"0.18",1,1,1]`,
			"service=told&metric=cost&limit=0.1&per=1h":           `[6,"0.18",1,1,1]`,
			"service=told&metric=cost&limit=0.1&per=1h&target=o3": `[0,"0",0,0,0]`,
			"service=told&metric=waste&limit=0":                   `[0,"0",0,1,1]`,
			"service=stormy&metric=retries&limit=1":               `[4,"0.06",1,1,1]`,
			"service=stormy&metric=retries&limit=1&per=1h":        `[2,"0",1,1,1]`,
			"service=stormy&metric=multiplication&limit=3":        `[3,"0.06",1,1,1]`,
		} {
			r.shows("budgets/preview?"+query, fields, want)
		}
	})

	stop := r.api(201, "POST", "stops", `{"service":"told","reason":"it loops"}`).Get("id").Str
	r.expect("a second stop", r.api(200, "POST", "stops", `{"service":" told "}`).Get("id").Str, stop)
	for _, wrong := range []string{`{}`, `{"run":"7"}`, `{"task":"a","service":"b"}`} {
		r.api(400, "POST", "stops", wrong)
	}
	r.refuses(enforce.Request{Run: runID(3)}, true)

	r.Server = r.Restart()
	r.refuses(enforce.Request{Run: runID(1)}, true)
	r.expect("the run after a restart", r.loop(1, 1), 0)
	r.expect("what is left of the window", r.loop(9, 5, of("hourly")...), 2)
	_, answer = r.ask(10, "", of("told")...)
	r.expect("the stop after a restart", strings.Contains(answer, "Someone stopped the service told: “it loops”."), true)

	// Every read of the rules fails while a table of theirs is missing.
	rename := func(from, to string) {
		r.expect("renaming", r.Store.Conn.Exec(t.Context(), "RENAME TABLE "+from+" TO "+to), nil)
	}
	rename("stops", "away")
	r.Notifier.Changed(t.Context())
	r.expect("with the database away", [2]int{r.loop(11, 1, of("told")...), r.loop(12, 10, of("loop")...)}, [2]int{0, 4})
	rename("away", "stops")

	other := r.replica()
	other.api(204, "DELETE", "stops/"+stop, "")
	other.api(404, "DELETE", "stops/"+stop, "")
	r.eventually("a stop that another replica lifted", func() string { return fmt.Sprint(r.loop(10, 1, of("told")...)) }, "1")
	r.shows("stops", "stops.#,lifted.0.reason", `[0,"it loops"]`)

	status, _ := r.send(http.MethodPost, r.OTLP+enforce.Path, "{}")
	r.expect("a question without the ingest token", status, http.StatusUnauthorized)
}
