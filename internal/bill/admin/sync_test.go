package admin

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/admin/admintest"
)

const key = admintest.Key

var provider = admintest.Answer

// withoutAnalytics is Anthropic for an organisation that cannot use those endpoints.
func withoutAnalytics(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.URL.Path, "/analytics/") {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	provider(w, r)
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

func TestTheOlderReportsStandInForTheAnalytics(t *testing.T) {
	for _, test := range []struct {
		days    int
		handler http.HandlerFunc
		want    string
	}{
		{1, provider, "1 rows, 4321 in; 1 rows, $1.2345; analytics"},
		{1, withoutAnalytics, "1 rows, 4321 in; 2 rows, $2.469; cost_report"},
		{500, provider, "500 rows, 2160500 in; 500 rows, $617.25; cost_report"},
	} {
		var last atomic.Value
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			last.Store(strings.Split(r.URL.Path, "/")[3])
			test.handler(w, r)
		})
		saved, err := syncOnce(t, test.days, Anthropic(url, key))
		if got := fmt.Sprint(saved["Anthropic usage"], "; ", saved["Anthropic costs"], "; ", last.Load()); err != nil || got != test.want {
			t.Errorf("got %s and %v, want %s", got, err, test.want)
		}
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
			fmt.Fprint(w, `{"data":[],"has_more":true,"next_page":"20"}`)
		},
		"429 Too Many Requests": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "usage") && r.URL.Query().Has("page") {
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
			w.WriteHeader(http.StatusUnauthorized)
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
