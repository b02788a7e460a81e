package admin

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/bill"
)

const key = "sk-admin-0123456789abcdef"

// provider answers as both admin APIs do: one result a day, in pages of at most the limit.
func provider(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	reports := map[string]struct {
		limit   int
		groupBy string
		result  string
	}{
		"/v1/organization/usage/completions": {31, "model", `{"model":"gpt-4o","num_model_requests":2,"input_tokens":100,"output_tokens":10}`},
		"/v1/organization/usage/embeddings":  {31, "model", ``},
		"/v1/organization/costs":             {180, "line_item", `{"amount":{"value":"0.25","currency":"usd"},"line_item":"gpt-4o, input"}`},
		"/v1/organizations/usage_report/messages": {31, "model", `{"model":"claude-sonnet-4-5","uncached_input_tokens":1,"cache_read_input_tokens":20,` +
			`"cache_creation":{"ephemeral_5m_input_tokens":300,"ephemeral_1h_input_tokens":4000},"output_tokens":5}`},
		"/v1/organizations/cost_report": {31, "description", `{"amount":"123.45","currency":"USD","cost_type":"tokens","model":"claude-sonnet-4-5"}`},
	}
	report := reports[r.URL.Path]
	limit, _ := strconv.Atoi(q.Get("limit"))
	if limit > report.limit || !slices.Contains(q["group_by[]"], report.groupBy) || q.Get("bucket_width") != "1d" {
		http.Error(w, `{"error":{"message":"bad query"}}`, http.StatusBadRequest)
		return
	}
	from, _ := time.Parse(time.RFC3339, q.Get("starting_at"))
	to, _ := time.Parse(time.RFC3339, q.Get("ending_at"))
	authorized := r.Header.Get("X-Api-Key") == key && r.Header.Get("Anthropic-Version") != ""
	bounds := func(t time.Time) string {
		return fmt.Sprintf(`"starting_at":%q,"ending_at":%q`, t.Format(time.RFC3339), t.Add(bill.Day).Format(time.RFC3339))
	}
	if q.Has("start_time") {
		unix := func(name string) time.Time { n, _ := strconv.ParseInt(q.Get(name), 10, 64); return time.Unix(n, 0) }
		from, to, authorized = unix("start_time"), unix("end_time"), r.Header.Get("Authorization") == "Bearer "+key
		bounds = func(t time.Time) string {
			return fmt.Sprintf(`"start_time":%d,"end_time":%d`, t.Unix(), t.Add(bill.Day).Unix())
		}
	}
	if !authorized {
		sent := r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		http.Error(w, fmt.Sprintf(`{"error":{"message":"Incorrect key: %s, or ***%s."}}`, sent, sent[len(sent)-4:]), http.StatusUnauthorized)
		return
	}
	skip, _ := strconv.Atoi(q.Get("page"))
	var buckets []string
	for from = from.Add(time.Duration(skip) * bill.Day); from.Before(to) && len(buckets) < limit; from = from.Add(bill.Day) {
		buckets = append(buckets, fmt.Sprintf(`{%s,"results":[%s]}`, bounds(from), report.result))
	}
	fmt.Fprintf(w, `{"data":[%s],"has_more":%t,"next_page":"%d"}`, strings.Join(buckets, ","), from.Before(to), skip+limit)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func syncOnce(t *testing.T, days int, apis ...*API) (map[string]string, error) {
	saved := map[string]string{}
	s := Sync{APIs: apis, Days: days, Save: func(_ context.Context, r *bill.Import, _ []bill.Line) error {
		if saved[r.Name] = fmt.Sprint(r.Rows, " rows, "); r.CostUSD != nil {
			saved[r.Name] += "$" + r.CostUSD.String()
		} else {
			saved[r.Name] += fmt.Sprint(*r.InputTokens, " in")
		}
		return nil
	}}
	return saved, s.Once(t.Context())
}

func TestEveryPageOfEveryReportIsPulled(t *testing.T) {
	url := serve(t, provider)
	saved, err := syncOnce(t, 200, OpenAI(url, key), Anthropic(url+"/", key))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"OpenAI usage": "200 rows, 20000 in", "OpenAI costs": "200 rows, $50",
		"Anthropic usage": "200 rows, 864200 in", "Anthropic costs": "200 rows, $246.9",
	}
	if diff := cmp.Diff(want, saved); diff != "" {
		t.Error(diff)
	}
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	var limitedAt atomic.Pointer[time.Time]
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if limitedAt.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if waited := time.Since(*limitedAt.Load()); waited < time.Second {
			t.Errorf("asked again after %v", waited)
		}
		provider(w, r)
	})
	if saved, err := syncOnce(t, 1, Anthropic(url, key)); err != nil || len(saved) != 2 {
		t.Errorf("saved %v, error %v", saved, err)
	}
}

func TestAWrongKeyIsNeitherRetriedNorShown(t *testing.T) {
	const wrong = "hunter2-wxyz"
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { requests.Add(1); provider(w, r) })
	api := Anthropic(url, wrong)
	_, err := syncOnce(t, 1, api)
	if shown := fmt.Sprintf("%v %+v", err, api); !strings.Contains(shown, "must be an admin key") || strings.Contains(shown, "wxyz") {
		t.Errorf("shown: %s", shown)
	}
	if requests.Load() != 2 {
		t.Errorf("%d requests for two reports", requests.Load())
	}
}

func TestABrokenReportIsLeftOutWhole(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the key followed a redirect") })
	for want, secondPage := range map[string]http.HandlerFunc{
		"400 Bad Request": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		"302 Found":       func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) },
		"not a page":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"names no new one": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"data":[],"has_more":true,"next_page":"31"}`)
		},
		"429 Too Many Requests": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "messages") && r.URL.Query().Has("page") {
				secondPage(w, r)
				return
			}
			provider(w, r)
		})
		saved, err := syncOnce(t, 40, Anthropic(url, key))
		if err == nil || !strings.Contains(err.Error(), want) || len(saved) != 1 || saved["Anthropic costs"] == "" {
			t.Errorf("want %q and only the costs; saved %v, error %v", want, saved, err)
		}
	}
}

func TestTheScheduleOutlivesAFailure(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) <= 2 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		provider(w, r)
	})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	saved := 0
	s := Sync{APIs: []*API{Anthropic(url, key)}, Days: 1, Save: func(context.Context, *bill.Import, []bill.Line) error {
		if saved++; saved == 4 {
			stop()
		}
		return nil
	}}
	var log bytes.Buffer
	s.Every(ctx, time.Millisecond, slog.New(slog.NewTextHandler(&log, nil)))
	if saved != 4 || strings.Count(log.String(), "bill sync failed") != 1 {
		t.Errorf("saved %d reports; log: %s", saved, &log)
	}
}
