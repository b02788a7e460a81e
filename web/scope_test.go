package web

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func placed(r *run.Run, in string) *run.Run {
	fields, _ := url.ParseQuery(in)
	s := scope.Of(fields)
	r.Service, r.User, r.Tags = s.Service, s.User, s.Tags
	return r
}

func withFinding(r *run.Run, rule, target string) *run.Run {
	r.Findings = append(r.Findings, run.Finding{Rule: rule, Severity: run.Warning, Grade: run.GradeObserved, Target: run.Target{Name: target}})
	return r
}

func (s site) postJSON(path, body string, status int) gjson.Result {
	s.t.Helper()
	answer := s.send("POST", path, strings.NewReader(body))
	if answer.Code != status {
		s.t.Fatalf("%s: status %d, want %d: %s", path, answer.Code, status, answer.Body)
	}
	return gjson.Parse(answer.Body.String())
}

func TestEveryReadKeepsToTheScope(t *testing.T) {
	start := time.Now().Add(-time.Hour).UTC()
	troubled := func(number int, name, in string) *run.Run {
		tool := run.Target{Kind: run.ToolTarget, Name: name + "-tool"}
		r := placed(storetest.Run(number, storetest.Call(storetest.Model, start, 2), storetest.Call(tool, start, 3)), "service="+name+"-service&"+in)
		r.Cases = []run.Case{{ID: fmt.Sprint(number), Kind: run.UnknownWriteCase, Tool: tool.Name, Call: 2, At: start, AtMost: 3}}
		r.BreakerEvents = []run.BreakerEvent{{Service: r.Service, Name: tool.Name, Change: run.BreakerOpened, At: start}}
		return withFinding(r, "no-backoff", tool.Name)
	}
	s := siteWith(t,
		troubled(1, "wanted", "environment=staging&version=1&team=Care+%26+Co&user=ada&label.tenant=a%3F%27b"),
		troubled(2, "other", "environment=production&version=2&user=bob&label.tenant=c"))
	for _, path := range []string{
		"/", "/runs", "/runs.csv", "/findings", "/costs", "/costs.csv", "/releases", "/cases", "/cases.csv", "/breakers", "/tools", "/setup", "/what-if",
		"/api/v1/runs", "/api/v1/findings", "/api/v1/breakdown", "/api/v1/releases", "/api/v1/cases", "/api/v1/breakers", "/api/v1/tools", "/api/v1/setup",
	} {
		s.get(path, 200, "other-")
		for _, filter := range []string{"environment=staging", "team=Care+%26+Co&user=ada", "label.tenant=a%3F%27b&version=1&service=wanted-service"} {
			if body := s.get(path+"?"+filter, 200, "wanted-"); strings.Contains(body, "other-") || strings.Contains(body, "Ignored:") || strings.Contains(body, `"ignored"`) {
				t.Errorf("%s?%s is not narrowed", path, filter)
			}
		}
	}
	s.get("/api/v1/totals?team=(none)", 200, `"runs":1,`)
	s.get("/api/v1/runs?environment=staging&sort=cost&limit=200", 200, `"team":"Care \u0026 Co"`, `"labels":{"tenant":"a?'b"}`)
	s.get("/?environment=staging", 200, `href="/costs?environment=staging"`, "environment staging")
	s.get("/runs/"+fmt.Sprintf("%032x", 1), 200, "Care &amp; Co", "tenant")
	s.get("/scopes?form=picker", 200, `name="label.tenant"`, `<option value="production">`)
	s.get("/api/v1/totals?label."+strings.Repeat("x", 65)+"=a", 400, "labels: a name")

	t.Run("what is not understood is named", func(t *testing.T) {
		s.get("/api/v1/totals?enviroment=staging&tz=UTC&model=gpt-4o", 200, `"ignored":["enviroment"]`, `"runs":2`)
		s.get("/api/v1/bills?environment=staging", 200, `"ignored":["environment"]`)
		s.get("/runs?enviroment=staging", 200, "Ignored: enviroment.")
		s.get("/bills?environment=staging", 200, "Not narrowed to environment staging.")
		if got := s.send("GET", "/runs.csv?colour=red", nil).Header().Get(ignoredHeader); got != "colour" {
			t.Errorf("the download ignored %q", got)
		}
	})

	t.Run("a mute holds in its scope alone", func(t *testing.T) {
		storetest.Write(t, s.store, troubled(3, "wanted", "environment=production"))
		s.postJSON("/api/v1/mutes", `{"rule":"no-backoff","target":"wanted-tool","environment":"staging","reason":"tests"}`, 200)
		var muted []string
		for _, group := range gjson.Get(s.get("/api/v1/findings?target=wanted-tool", 200), "findings").Array() {
			muted = append(muted, group.Get("observed.runs").Raw+group.Get("mute.reason").Str)
		}
		if slices.Sort(muted); !slices.Equal(muted, []string{"1", "1tests"}) {
			t.Errorf("groups: %q", muted)
		}
		for query, status := range map[string]int{"": 404, "&environment=staging": 200} {
			if got := s.send("DELETE", "/api/v1/mutes?rule=no-backoff&target=wanted-tool"+query, nil).Code; got != status {
				t.Errorf("lifting it with %q: %d", query, got)
			}
		}
	})
}

// columnSum adds up a column of a download.
func (s site) columnSum(path, column string) string {
	s.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(s.get(path, 200))).ReadAll()
	if err != nil {
		s.t.Fatal(err)
	}
	sum := decimal.Zero
	for _, row := range rows[1:] {
		sum = sum.Add(decimal.RequireFromString(row[slices.Index(rows[0], column)]))
	}
	return sum.String()
}

// mixedRuns use several models and tools each, and some of them loop.
func mixedRuns() (runs []*run.Run) {
	random := rand.New(rand.NewPCG(18, 1))
	for i := range 120 {
		start := time.Now().Add(-time.Duration(1+random.IntN(5000)) * time.Minute).UTC()
		model, tool := storetest.Model, storetest.Tool
		model.Name, tool.Name = fmt.Sprint("model-", random.IntN(6)), fmt.Sprint("tool-", random.IntN(6))
		r := storetest.Run(i+1, storetest.Call(model, start, 1+random.IntN(3)), storetest.Call(tool, start, 1+random.IntN(2)), storetest.Call(storetest.Model, start))
		r.Calls[0].Last().Target.Name = "fallback"
		if r.UnknownWrites = int64(i % 2); i%10 == 0 {
			r = storetest.Looping(i+1, start, 6)
		}
		for c := range r.Calls {
			for _, attempt := range r.Calls[c].Attempts {
				if attempt.Usage != nil {
					r.InputTokens += attempt.Usage.Input
				}
			}
		}
		runs = append(runs, placed(r, fmt.Sprintf("service=s%d&user=u%d&label.tenant=%s", random.IntN(3), random.IntN(40), []string{"", "a", "b"}[i%3])))
	}
	return runs
}

func TestGroupsAddUpToTheTotals(t *testing.T) {
	s := siteWith(t, mixedRuns()...)
	totals := gjson.Parse(s.get("/api/v1/totals", 200))
	for _, by := range []string{"service", "environment", "user", "label.tenant", "model", "tool"} {
		groups := gjson.Get(s.get("/api/v1/breakdown?limit=4&by="+by, 200), "groups").Array()
		for figure, want := range totals.Map() {
			sum := decimal.Zero
			for _, g := range groups {
				part, _ := decimal.NewFromString(g.Get(figure).String())
				if sum = sum.Add(part); part.IsNegative() {
					t.Errorf("by %s, %s has %s of %s", by, g.Get("key"), part, figure)
				}
			}
			if !want.IsObject() && sum.String() != want.String() {
				t.Errorf("by %s, %s adds up to %s, want %s", by, figure, sum, want)
			}
		}
		for _, g := range groups {
			if key := g.Get("key").Str; key != "" && !g.Get("rest").Bool() {
				s.get("/api/v1/totals?"+by+"="+key, 200, `"runs":`+g.Get("runs_using").Raw+",")
			}
		}
		if sum := s.columnSum("/costs.csv?range=all&by="+by, "cost_usd"); sum != totals.Get("cost_usd").Str {
			t.Errorf("by %s, the CSV adds up to %s", by, sum)
		}
		s.get("/costs?range=all&by="+by, 200, "Total", "$"+decimal.RequireFromString(totals.Get("cost_usd").Str).StringFixed(2))
	}
	byUser := gjson.Get(s.get("/api/v1/breakdown?limit=4&by=user", 200), "groups")
	if all := gjson.Get(s.get("/api/v1/breakdown?by=user", 200), "groups"); byUser.Get("#").Int() != 5 || !byUser.Get("4.rest").Bool() || byUser.Get("3.cost_usd").Str != all.Get("3.cost_usd").Str {
		t.Errorf("the top four and the rest: %s", byUser.Get("#.key"))
	}
	// Each run's first call fell back, and the fallback's answer is its own cost.
	s.get("/api/v1/breakdown?by=model", 200, `"key":"fallback"`)
	s.get("/api/v1/breakdown?by=colour", 400, "service, environment, version, team, user, model, tool, label.KEY")
}

func TestAReleaseFixesALoopAndAnotherBringsItBack(t *testing.T) {
	s, number := siteWith(t), 0
	ship := func(version string, start time.Time, runs, looping int) {
		var all []*run.Run
		for i := range runs {
			number++
			r := storetest.Run(number, storetest.Call(storetest.Model, start))
			if i < looping {
				r = withFinding(storetest.Looping(number, start, 6), "no-progress-loop", "lookup")
			}
			all = append(all, placed(r, "service=shop&version="+version))
		}
		storetest.Write(t, s.store, all...)
	}
	day := func(ago int) time.Time { return time.Now().UTC().AddDate(0, 0, -ago).Truncate(time.Hour) }
	ship("9.9", day(3), 40, 20)
	ship("1.0", day(1), 40, 0)
	s.get("/api/v1/releases", 200, `{"releases":[{"service":"shop","version":"1.0"`, `"previous":"9.9"`)
	compared := gjson.Parse(s.get("/api/v1/releases/compare?service=shop&a=9.9&b=1.0", 200))
	// 80 runs in two days are 1,200 a month, and half of them wasted five cents.
	for path, want := range map[string]string{
		"findings.gone.0.rule": "no-progress-loop", "findings.gone.0.a_rate.value": "0.5", "findings.new.#": "0", "a.waste_per_run_usd.value": "0.025",
		"verdicts.waste_per_run": "lower", "monthly_saving.runs_per_month": "1200", "monthly_saving.waste_usd.value": "30",
	} {
		if got := compared.Get(path).String(); got != want {
			t.Errorf("%s = %s, want %s", path, got, want)
		}
	}
	s.get("/releases/compare?service=shop&a=9.9&b=1.0", 200, "Waste saved a month", "$30.00", ">gone<")
	between := day(2).Format(time.RFC3339)
	s.get("/api/v1/releases/compare?a_to="+between+"&b_from="+between, 200, `"gone":[{"rule":"no-progress-loop"`)
	s.get("/releases/compare?service=shop&a=9.9&b=2.0", 200, "Too few runs.")
	s.get("/api/v1/releases/compare?a=9.9&b=1.0", 400, "service: name the service")
	s.get("/?range=7d", 200, "new: shop 1.0")

	s.postJSON("/api/v1/fixes", `{"rule":"no-backoff","service":"shop"}`, 400)
	fix := s.postJSON("/api/v1/fixes", `{"rule":"no-progress-loop","target":"lookup","service":"shop"}`, 201)
	soon := time.Now().Add(time.Second).UTC()
	ship("9.9", soon, 12, 6)
	s.get("/api/v1/fixes", 200, `"state":"waiting"`, `"known_in":["9.9"]`)
	ship("1.0", soon, 10, 0)
	s.get("/releases", 200, "None of 10 later runs has it.")
	ship("0.1", soon, 1, 1)
	s.get("/findings/no-progress-loop?service=shop&target=lookup&range=all", 200, "Back in 0.1")
	s.get("/api/v1/fixes?service=other", 200, `{"fixes":[]}`)
	if code := s.send("DELETE", "/api/v1/fixes/"+fix.Get("id").Str, nil).Code; code != 204 {
		t.Errorf("removing the mark: %d", code)
	}
	s.get("/api/v1/fixes", 200, `{"fixes":[]}`)
}
