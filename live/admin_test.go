package live

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/admin"
	"github.com/retrylens/retrylens/internal/bill/admin/admintest"
)

// adminServer returns its address, and a function that lists the requests that it got.
func adminServer(t *testing.T) (string, func() []string) {
	var mu sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		for _, name := range []string{"starting_at", "ending_at"} {
			if q.Has(name) { // Python writes UTC in the other of RFC 3339's ways
				q.Set(name, strings.Replace(q.Get(name), "+00:00", "Z", 1))
			}
		}
		request := fmt.Sprint(r.Method, " ", r.URL.Path, "?", q.Encode())
		// Anthropic's SDK sends the key as a bearer token, and counts X-Api-Key as valid too.
		request += " key=" + r.Header.Get("X-Api-Key") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		for _, name := range []string{"Anthropic-Version", "Anthropic-Beta"} {
			request += fmt.Sprintf(" %s=%s", name, r.Header.Get(name))
		}
		mu.Lock()
		requests = append(requests, request)
		mu.Unlock()
		admintest.Answer(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string { server.Close(); return requests }
}

func TestLiveAdminAPIs(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs the official SDKs")
	}
	const days = 40
	first := bill.DayOf(time.Now()).To.AddDate(0, 0, -days)
	url, ourRequests := adminServer(t)
	ours := map[string]decimal.Decimal{"OpenAI embeddings": decimal.Zero} // a report without usage is not saved
	pull := admin.Sync{
		APIs: []*admin.API{admin.OpenAI(url, admintest.Key), admin.Anthropic(url, admintest.Key)}, Days: days,
		Save: func(_ context.Context, report *bill.Import, _ []bill.Line) error {
			if report.CostUSD != nil {
				ours[report.Name] = *report.CostUSD
			} else {
				ours[report.Name] = decimal.NewFromInt(*report.InputTokens)
			}
			return nil
		},
	}
	if err := pull.Once(t.Context()); err != nil {
		t.Fatal(err)
	}

	url, theirRequests := adminServer(t)
	sdks := exec.CommandContext(t.Context(), ".envs/main/bin/python", "python/admin.py", url, admintest.Key, first.Format(time.DateOnly), strconv.Itoa(days))
	sdks.Env, sdks.Stderr = []string{"NO_PROXY=*"}, os.Stderr // no key or address of the user's own
	printed, err := sdks.Output()
	if err != nil {
		t.Fatal(err)
	}
	var theirs map[string]decimal.Decimal
	if err := json.Unmarshal(printed, &theirs); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(theirs, ours); diff != "" {
		t.Errorf("totals, -the SDKs' +ours:\n%s", diff)
	}
	if diff := cmp.Diff(theirRequests(), ourRequests()); diff != "" {
		t.Errorf("requests, -the SDKs' +ours:\n%s", diff)
	}
}
