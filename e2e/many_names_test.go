package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

// The names of each kind add up to more than ClickHouse takes in a query's text.
func TestThousandsOfToolsModelsServicesAndTasksWorkOnEveryPage(t *testing.T) {
	t.Parallel()
	const runs = 2000
	server := apptest.Start(t)
	v := visit(t, server.URL)
	v.must(http.StatusCreated, "POST", "/api/v1/budgets", `{"name":"few","metric":"retries","limit":0,"per":"task"}`, "Content-Type", "application/json")

	name := func(kind string, i int) string { return fmt.Sprintf("%s_%s_%d", kind, strings.Repeat("x", 130), i) }
	var records []evidence.Record
	for i := range runs {
		root := audittest.Root(1000).With("session.id", name("task", i))
		root.Trace = evidence.TraceID{1, byte(i), byte(i >> 8)}
		root.Turn(0, 100).With("gen_ai.request.model", name("model", i))
		root.Tool(name("send", i), "{}", 200, 300).With("retrylens.tool.effect", "write").Fails("timeout")
		root.Tool(name("send", i), "{}", 400, 500).Fails("HTTP 503")
		root.Tool(name("get", i), "{}", 600, 700).Fails("circuit breaker is open")
		for _, record := range root.Records() {
			record.Origin.Service = name("service", i)
			records = append(records, record)
		}
	}
	server.Write(records...)
	var totals struct {
		Runs          int `json:"runs"`
		Trips         int `json:"breaker_trips"`
		UnknownWrites int `json:"unknown_writes"`
	}
	if server.GetJSON("/api/v1/totals", &totals); totals.Runs != runs || totals.Trips != runs || totals.UnknownWrites != runs {
		t.Errorf("of %d runs, the totals have %+v", runs, totals)
	}

	addresses := []string{"/runs/" + records[0].Trace.String(), "/tasks/" + name("task", 0), "/findings/unknown-write"}
	for _, route := range router().Routes() {
		// An export of the evidence reads a few runs at a time, and only takes long.
		if route.Method == http.MethodGet && !strings.ContainsAny(route.Path, ":*") && route.Path != "/api/v1/evidence" {
			addresses = append(addresses, route.Path)
		}
	}
	for _, address := range addresses {
		if a := v.send("GET", address+"?range=all", ""); a.StatusCode >= http.StatusInternalServerError {
			t.Errorf("%s: %s", address, a.Status)
		}
	}
}
