// Package admintest answers as OpenAI's and Anthropic's admin APIs do, with the same usage on every
// day. The live suite has the official SDKs validate these answers.
package admintest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Key is the only one that is accepted.
const Key = "sk-admin-0123456789abcdef"

const (
	day = 24 * time.Hour
	// rowsInAPage is fewer than are asked for, which the analytics endpoints allow themselves.
	rowsInAPage = 20

	anthropicUsage = `"uncached_input_tokens":1,"cache_read_input_tokens":20,"output_tokens":5,"server_tool_use":{"web_search_requests":0},` +
		`"cache_creation":{"ephemeral_5m_input_tokens":300,"ephemeral_1h_input_tokens":4000}`
)

var reports = map[string]struct {
	limit   int
	groupBy string
	result  string
}{
	"/v1/organization/usage/completions": {31, "model", `{"object":"organization.usage.completions.result","model":"gpt-4o",` +
		`"num_model_requests":2,"input_tokens":100,"output_tokens":10,"input_cached_tokens":40,"project_id":"proj_1","batch":false}`},
	"/v1/organization/usage/embeddings": {31, "model", ``},
	"/v1/organization/costs": {180, "line_item",
		`{"object":"organization.costs.result","amount":{"value":0.25,"currency":"usd"},"line_item":"gpt-4o, input"}`},
	"/v1/organizations/usage_report/messages": {31, "model", `{"model":"claude-sonnet-4-5",` + anthropicUsage + `}`},
	"/v1/organizations/cost_report":           {31, "description", `{"amount":"123.45","currency":"USD","cost_type":"tokens","model":"claude-sonnet-4-5"}`},
	"/v1/organizations/analytics/usage": {1000, "model",
		`"group":{"model":"claude-sonnet-4-5","service_tier":"standard","context_window":"0-200k"},"usage":{"requests":3,"total_tokens":4326,` + anthropicUsage + `}`},
	"/v1/organizations/analytics/cost": {1000, "cost_type",
		`"group":{"model":"claude-sonnet-4-5","cost_type":"tokens"},"cost":{"amount":"123.45","list_amount":"150","currency":"USD","requests":null}`},
}

// Answer serves a page of a report.
func Answer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	q, isOpenAI := r.URL.Query(), strings.HasPrefix(r.URL.Path, "/v1/organization/")
	sent := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if sent != Key || isOpenAI != (r.Header.Get("Anthropic-Version") == "") {
		refuse(w, http.StatusUnauthorized, fmt.Sprintf("Incorrect key: %s, or ***%s.", sent, sent[max(0, len(sent)-4):]))
		return
	}
	report, isAnalytics := reports[r.URL.Path], strings.Contains(r.URL.Path, "/analytics/")
	from, to := window(q)
	limit, _ := strconv.Atoi(q.Get("limit"))
	valid := limit <= report.limit && slices.Contains(q["group_by[]"], report.groupBy) && from.Before(to)
	switch {
	case isAnalytics:
		limit = min(limit, rowsInAPage)
		valid = valid && q.Get("time_bucket_width") == "1d" && to.Sub(from) <= 31*day && from.Year() >= 2026 && len(q["group_by[]"]) <= 5 &&
			r.Header.Get("Anthropic-Beta") == "analytics-usage-cost-2026-08-24"
	case strings.HasSuffix(r.URL.Path, "cost_report"):
		valid = valid && time.Since(from) >= day
		fallthrough
	default:
		valid = valid && q.Get("bucket_width") == "1d"
	}
	if !valid {
		refuse(w, http.StatusBadRequest, "bad query")
		return
	}
	skip, _ := strconv.Atoi(q.Get("page"))
	var items []string
	for from = from.Add(time.Duration(skip) * day); from.Before(to) && len(items) < limit; from = from.Add(day) {
		bounds := fmt.Sprintf(`"starting_at":%q,"ending_at":%q`, from.Format(time.RFC3339), from.Add(day).Format(time.RFC3339))
		if isOpenAI {
			bounds = fmt.Sprintf(`"object":"bucket","start_time":%d,"end_time":%d`, from.Unix(), from.Add(day).Unix())
		}
		if isAnalytics {
			items = append(items, fmt.Sprintf(`{%s,%s}`, bounds, report.result))
		} else {
			items = append(items, fmt.Sprintf(`{%s,"results":[%s]}`, bounds, report.result))
		}
	}
	next, object := "null", ""
	if from.Before(to) {
		next = strconv.Quote(strconv.Itoa(skip + limit))
	}
	if isOpenAI {
		object = `"object":"page",`
	}
	fmt.Fprintf(w, `{%s"data":[%s],"has_more":%t,"next_page":%s}`, object, strings.Join(items, ","), from.Before(to), next)
}

func window(q url.Values) (from, to time.Time) {
	if q.Has("start_time") {
		unix := func(name string) time.Time { n, _ := strconv.ParseInt(q.Get(name), 10, 64); return time.Unix(n, 0) }
		return unix("start_time"), unix("end_time")
	}
	from, _ = time.Parse(time.RFC3339, q.Get("starting_at"))
	to, _ = time.Parse(time.RFC3339, q.Get("ending_at"))
	return from, to
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"message":%q}}`, message)
}
