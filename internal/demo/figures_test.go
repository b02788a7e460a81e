package demo

import (
	"encoding/csv"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

// views reads one server as its pages, its CSV files and its API.
type views struct {
	*testing.T
	server *apptest.Server
}

// checkFigures holds pages, CSV files, the API and the digest against each other. It adds runs and a mute, which later checks then see.
func checkFigures(t *testing.T, server *apptest.Server) {
	v := views{t, server}
	v.addUnpricedRuns()
	leader := v.api("/bills/compare").Get("runs.0")
	topic := run.Topic{Rule: leader.Get("finding.rule").Str, Service: leader.Get("service").Str, Target: leader.Get("finding.target.name").Str}
	if err := server.Store.WriteMute(t.Context(), run.Mute{Topic: topic, Reason: "known"}); err != nil {
		t.Fatal(err)
	}
	for _, in := range []string{"range=all", "range=7d&service=" + url.QueryEscape(topic.Service), "range=all&service=unpriced"} {
		v.checkMoney(in)
	}
	v.checkMuted(topic, leader.Get("id").Str)
	v.checkCounts()
	v.checkDigest("")
	v.checkDigest("&service=" + url.QueryEscape(topic.Service))
}

// addUnpricedRuns adds a healthy run of a model with no price, and in another service one that retried it.
func (v views) addUnpricedRuns() {
	for i, service := range []string{"unpriced", "unpriced-and-retried"} {
		root := audittest.Root(1000)
		root.Trace = evidence.TraceID{0xab, byte(i)}
		if i > 0 {
			root.Turn(0, 100).With("gen_ai.request.model", "gpt-99").Fails("HTTP 500").Chat(500, 1, 99)
		}
		root.Turn(200, 300).With("gen_ai.request.model", "gpt-99").Chat(200, 201, 299)
		records, shift := root.Records(), time.Now().UnixNano()-root.End
		for j := range records {
			records[j].Origin.Service, records[j].Start, records[j].End = service, records[j].Start+shift, records[j].End+shift
		}
		v.server.Write(records...)
	}
	for service, want := range map[string][]string{"unpriced": {"", "0", "0"}, "unpriced-and-retried": {"", "", "0"}} {
		row := v.csv("/runs.csv?service=" + service)[0]
		same(v.T, "cost, retry cost and loop cost of "+service, want, []string{row["cost_usd"], row["retry_cost_usd"], row["loop_cost_usd"]})
	}
}

func (v views) get(path string) string {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), http.MethodGet, v.server.URL+path, nil)
	if err != nil {
		v.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+v.server.Options.Token)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		v.Fatal(err)
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		v.Fatalf("GET %s: %s, %v: %.300s", path, answer.Status, err, body)
	}
	return string(body)
}

func (v views) api(path string) gjson.Result { return gjson.Parse(v.get("/api/v1" + path)) }

func (v views) apiRuns(in string) (runs []gjson.Result) {
	for cursor := ""; ; {
		page := v.api("/runs?limit=1000&" + in + "&cursor=" + cursor)
		if runs, cursor = append(runs, page.Get("runs").Array()...), page.Get("next_cursor").Str; cursor == "" {
			return runs
		}
	}
}

func (v views) csv(path string) (rows []map[string]string) {
	lines, err := csv.NewReader(strings.NewReader(v.get(path))).ReadAll()
	if err != nil {
		v.Fatal(err)
	}
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

var markup = regexp.MustCompile(`(<[^>]*>|\s)+`)

func textOf(html string) string { return markup.ReplaceAllString(html, " ") }

// rowWith returns the text of the table row that holds something.
func rowWith(page, holding string) string {
	before, _, found := strings.Cut(page, holding)
	if !found {
		return ""
	}
	row, _, _ := strings.Cut(page[strings.LastIndex(before, "<tr"):], "</tr>")
	return textOf(row)
}

// shows checks that text has amounts in their order, as a page writes them. An empty one is not known.
func (v views) shows(where, text string, amounts ...string) {
	v.Helper()
	var pattern []string
	for _, amount := range amounts {
		if usd, err := decimal.NewFromString(amount); err != nil {
			pattern = append(pattern, " (unknown|unpriced) ")
		} else if usd.IsZero() {
			pattern = append(pattern, " (–|"+regexp.QuoteMeta(format.Money(usd))+") ")
		} else {
			pattern = append(pattern, regexp.QuoteMeta(format.Money(usd))+" ")
		}
	}
	if !regexp.MustCompile(strings.Join(pattern, ".*")).MatchString(strings.ReplaceAll(strings.ReplaceAll(text, "&lt;", "<"), " ", "  ")) {
		v.Errorf("%s does not show %q: %.600s", where, amounts, text)
	}
}

// equalFields checks each cell that the API has a number for. An empty cell must be a zero that the API marks.
func (v views) equalFields(where string, row map[string]string, of gjson.Result) {
	marks := map[string]string{"cost_usd": "unpriced_attempts", "retry_cost_usd": "uncosted_retry_attempts", "loop_cost_usd": "uncosted_loop_attempts"}
	for name, cell := range row {
		figure, err := decimal.NewFromString(of.Get(name).String())
		if err != nil || name == "id" {
			continue
		}
		marked := of.Get(marks[name]).Int() > 0 || name == "cost_usd" && of.Get("usage_missing_attempts").Int() > 0 ||
			name == "retry_cost_usd" && of.Get("model_attempts").Int() > 0 && (of.Get("blind").Bool() || of.Get("blind_runs").Int() >= max(of.Get("runs").Int(), 1))
		want := figure.String()
		if figure.IsZero() && marked {
			want = ""
		}
		if cell != want {
			v.Errorf("%s: %s is %q in the CSV and %s in the API", where, name, cell, of.Raw)
		}
	}
}

func (v views) addsUp(where string, parts []gjson.Result, totals gjson.Result) {
	for _, name := range []string{"cost_usd", "retry_cost_usd", "loop_cost_usd", "retries", "model_attempts", "tool_attempts", "uncosted_retry_attempts"} {
		var sum decimal.Decimal
		for _, part := range parts {
			figure, _ := decimal.NewFromString(part.Get(name).String()) // An absent count is zero.
			sum = sum.Add(figure)
		}
		if total, _ := decimal.NewFromString(totals.Get(name).String()); !sum.Equal(total) {
			v.Errorf("%s: %s adds up to %s, not to %s", where, name, sum, total)
		}
	}
}

func (v views) checkMoney(in string) {
	totals, runs, rows := v.api("/totals?"+in), v.apiRuns(in), v.csv("/runs.csv?"+in)
	if len(runs) == 0 || len(runs) != len(rows) || int64(len(runs)) != totals.Get("runs").Int() {
		v.Fatalf("%s: %d runs in the API, %d in the CSV and %s in the totals", in, len(runs), len(rows), totals.Get("runs"))
	}
	v.addsUp("the runs of "+in, runs, totals)
	const onPage = 100
	list := v.get("/runs?limit=100&" + in)
	for i, row := range rows {
		if v.equalFields("run "+row["id"], row, runs[i]); i < onPage {
			v.shows("the row of run "+row["id"], rowWith(list, "/runs/"+row["id"]), row["cost_usd"], row["waste_usd"])
		}
	}
	cost := decimal.RequireFromString(totals.Get("cost_usd").Str)
	waste := decimal.RequireFromString(totals.Get("retry_cost_usd").Str).Add(decimal.RequireFromString(totals.Get("loop_cost_usd").Str))
	for _, path := range []string{"/", "/runs", "/costs"} {
		v.shows(path+"?"+in, textOf(v.get(path+"?"+in)), knownOrEmpty(cost), waste.String())
	}
	for _, by := range []string{"service", "model", "version"} {
		question := "?by=" + by + "&" + in
		groups := v.api("/breakdown" + question).Get("groups").Array()
		v.addsUp("the groups of "+question, groups, totals)
		_, page, _ := strings.Cut(v.get("/costs"+question), `id="groups"`)
		for i, row := range v.csv("/costs.csv" + question) {
			if v.equalFields(question, row, groups[i]); row[by] != "" {
				v.shows("the group "+row[by]+" of "+question, rowWith(page, ">"+row[by]+"<"), row["cost_usd"], row["waste_usd"])
			}
		}
	}
}

func knownOrEmpty(cost decimal.Decimal) string {
	if cost.IsZero() {
		return ""
	}
	return cost.String()
}

func (v views) checkMuted(topic run.Topic, id string) {
	const in = "range=all&has=findings"
	var unmuted []string
	var onlyMuted string
	for _, r := range v.apiRuns(in) {
		if len(r.Get("findings.#(muted==true)#").Array()) < len(r.Get("findings").Array()) {
			unmuted = append(unmuted, r.Get("id").Str)
		} else {
			onlyMuted = r.Get("id").Str
		}
	}
	var listed []string
	for _, row := range v.csv("/runs.csv?" + in) {
		listed = append(listed, row["id"])
	}
	same(v.T, "runs with a finding that is not muted", unmuted, listed)
	if onlyMuted == "" || !strings.Contains(v.get("/runs?"+in), format.Plural(len(unmuted), "run")+" · ") {
		v.Fatalf("the page does not count %d runs, or the API kept none with only muted findings", len(unmuted))
	}
	if row := v.csv("/runs.csv?q=" + onlyMuted)[0]; row["findings"] != "" || row["muted_findings"] != topic.Rule {
		v.Errorf("the CSV has %v", row)
	}
	for path, want := range map[string]string{
		"/runs/" + onlyMuted: `Findings 0 \d+ muted`, "/compare?a=" + onlyMuted + "&b=" + id: `Findings 0 \(\d+ muted\)`,
		"/compare?to=" + v.api("/runs/"+onlyMuted).Get("end").Str: onlyMuted[:8] + `[^(]* 0 \(\d+ muted\)`,
	} {
		if text := textOf(v.get(path)); !regexp.MustCompile(want).MatchString(text) {
			v.Errorf("%s does not match %s: %.1500s", path, want, text)
		}
	}
	if found := v.api("/runs/" + id).Get(`findings.#(rule=="` + topic.Rule + `")`); !found.Get("muted").Bool() || found.Get("mute_reason").Str != "known" {
		v.Errorf("the API's run has %s", found)
	}
	if leading := v.api("/bills/compare").Get("runs.#.finding.rule").Raw; strings.Contains(leading, topic.Rule) {
		v.Errorf("the comparison of bills leads with %s", leading)
	}
	if changes := v.api("/digest").Get("digest.changes").Array(); len(changes) != 3 || slices.ContainsFunc(changes, func(c gjson.Result) bool {
		return c.Get("rule").Str == topic.Rule && c.Get("service").Str == topic.Service && c.Get("target").Str == topic.Target
	}) {
		v.Errorf("the digest's changes are %s", changes)
	}
	now := url.QueryEscape(time.Now().Add(time.Minute).Format(time.RFC3339))
	periods := "/releases/compare?a_to=" + now + "&b_to=" + now + "&service=" + url.QueryEscape(topic.Service)
	if marked := v.api(periods).Get("findings.persisting.#(muted==true)#.rule").Raw; marked != `["`+topic.Rule+`"]` || !strings.Contains(v.get(periods), "1 muted") {
		v.Errorf("a comparison of periods marks %s, or its page does not leave that out", marked)
	}
}

func (v views) checkCounts() {
	var trips int64
	for _, b := range v.api("/breakers").Get("breakers").Array() {
		trips += b.Get("trips").Int()
	}
	same(v.T, "the breakers' trips", v.api("/totals").Get("breaker_trips").Int(), trips)

	queued, rows, page := v.api("/cases?state=queued").Get("cases").Array(), v.csv("/cases.csv"), v.get("/cases?limit=1000")
	same(v.T, "queued cases in the CSV", len(queued), len(rows))
	same(v.T, "open cases in the digest", int64(len(v.api("/cases?state=open").Get("cases").Array())), v.api("/digest").Get("digest.open_cases").Int())
	for i, row := range rows {
		if v.equalFields("case "+row["id"], row, queued[i]); row["id"] != queued[i].Get("id").Str || !strings.Contains(page, "/cases/"+row["id"]) {
			v.Errorf("case %s is not in the same place in the CSV, the API and the page", row["id"])
		}
	}
}

func (v views) checkDigest(in string) {
	digest := v.api("/digest?time_zone=Europe/Berlin" + in).Get("digest")
	for _, name := range []string{"week", "week_before"} {
		week := digest.Get(name)
		totals := v.api("/totals?" + url.Values{"from": {week.Get("from").Str}, "to": {week.Get("to").Str}}.Encode() + in)
		same(v.T, "the totals of the digest's "+name+in, totals.Value(), week.Get("totals").Value())
	}
	if digest.Get("week.totals.runs").Int() == 0 {
		v.Errorf("the digest of %q is empty", in)
	}
}
