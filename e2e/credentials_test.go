package e2e

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

// columnsOf returns the text of every column of every table, under table.column.
func columnsOf(t *testing.T, server *apptest.Server) map[string]string {
	var names [][]string
	err := server.Store.Conn.QueryRow(t.Context(), `SELECT groupArray([table, name]) FROM system.columns WHERE database = currentDatabase()
		AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree') AND type LIKE '%String%'`).Scan(&names)
	tables, columns := map[string][]string{}, map[string]string{}
	for _, name := range names {
		tables[name[0]] = append(tables[name[0]], fmt.Sprintf("'%s.%s', toString(groupArray(`%[2]s`))", name[0], name[1]))
	}
	for table, pairs := range tables {
		var texts map[string]string
		err = errors.Join(err, server.Store.Conn.QueryRow(t.Context(), "SELECT map("+strings.Join(pairs, ", ")+") FROM "+table).Scan(&texts))
		maps.Copy(columns, texts)
	}
	if err != nil {
		t.Fatal(err)
	}
	return columns
}

func TestNothingStoredLoggedOrShownHoldsACredential(t *testing.T) {
	t.Parallel()
	secrets := map[string]string{
		"editor token": editorToken, "viewer token": viewerToken, "ingest token": ingestToken, "mistyped token": editorToken[:20] + "x", "channel": channelSecret,
		"provider key": "sk-proj-Zq81LmN4vB7xK2pR9sT6", "odd key": "plainwordsasakey", "password": "Tr0ub4dor", "cookie": "f3a9c1d27b", "code": "code-91c4e7a2",
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	provider, withProvider := startProvider(t)
	secrets["client secret"] = provider.ClientSecret
	quoting := upstream(t, "openai", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, toJSON(object{"error": object{"message": "refused " + r.Header.Get("X-Api-Key") + " at " + r.URL.String()}}))
	}))
	server := startBehindProxy(t, withProvider, withTap(app.TapOptions{TapUpstream: []string{quoting}, TapRequireToken: true}), func(o *app.Options) {
		o.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})

	// Through the tap, both ways of signing in, and their failures.
	visit(t, "http://"+server.Tap.Address, "Retrylens-Token", ingestToken, "Authorization", "Bearer "+secrets["provider key"], "X-Api-Key", secrets["odd key"]).
		must(401, "POST", "/openai/v1/chat/completions?key="+secrets["password"], `{"model":"tapped"}`)
	v := visit(t, server.PagesURL())
	v.must(401, "GET", "/api/v1/runs?token="+viewerToken, "", "Authorization", "Bearer "+secrets["mistyped token"])
	v.post("/login", url.Values{"token": {secrets["mistyped token"]}})
	secrets["session"] = v.post("/login", url.Values{"token": {viewerToken}}).Request.Response.Cookies()[0].Value
	v.post("/logout", nil)
	v.client.CheckRedirect = func(next *http.Request, _ []*http.Request) error {
		if next.URL.Query().Has("code") {
			for range 2 { // the client tries two ways to present its secret
				provider.QueueError(&mockoidc.ServerError{Code: 401, Error: "invalid_client", Description: provider.ClientSecret})
			}
		}
		return nil
	}
	v.must(502, "GET", "/login/oidc", "")
	v.client.CheckRedirect = nil
	provider.QueueUser(ana)
	provider.QueueCode(secrets["code"])
	v.must(200, "GET", "/login/oidc", "")

	// Through telemetry, as instrumentation records them, and into alerts.
	detail := fmt.Sprintf("Incorrect API key provided: %s, postgres://app:%s@db/shop, Authorization: Bearer %s, {'Retrylens-Token': '%[3]s'}",
		secrets["provider key"], secrets["password"], ingestToken)
	in := fill(server, v, "refund", detail)
	root := audittest.Root(100)
	root.Trace = evidence.TraceID{2}
	root.Tool("fetch", toJSON(object{"api_key": secrets["odd key"]}), 0, 100).HTTP("GET", "https://app:"+secrets["password"]+"@shop.test/?access_token="+secrets["odd key"], 401, 0, 100).
		With("http.request.header.authorization", "Bearer "+secrets["odd key"], "http.request.header.retrylens_token", ingestToken,
			"http.request.header.retrylens-token", ingestToken, "http.response.header.set-cookie", "id="+secrets["cookie"], "exporter.headers", "Authorization=Bearer%20"+ingestToken)
	root.Origin.Resource = evidence.Attrs{{Key: "process.command_line", Value: "agent --ingest-token " + ingestToken}}
	sendOTLP(t, server, root.Records())
	eventuallyEqual(t, true, func() bool { return len(runsOf(server, "model=tapped")) > 0 })

	places := columnsOf(t, server)
	if !strings.Contains(places["trigger_history.access"], channelSecret) {
		t.Error("the scan does not find the one secret that must be kept: a channel's")
	}
	delete(places, "trigger_history.access")
	for _, channel := range in.channels() {
		kind := channel["type"].(string)
		places["alerts to "+kind] = strings.Join(in.of(kind), "\n")
	}
	if !strings.Contains(places["evidence.shared"], "service.version") || !strings.Contains(places["evidence.texts"], "Incorrect API key") {
		t.Error("the scan cannot read the evidence under test")
	}
	// What is not stored cannot be shown, which leaves the flags and the channels.
	budget := gjson.Get(v.must(200, "GET", "/api/v1/budgets", "").text, "budgets.0.id").Str
	for _, path := range []string{"/setup", "/alerts", "/alerts/deliveries", "/alerts/triggers/" + budget, "/api/v1/budgets/" + budget, "/api/v1/deliveries"} {
		places[path] = v.must(200, "GET", path, "").text
	}
	logged, _ := os.ReadFile(log.Name())
	if places["the log"] = string(logged); !strings.Contains(places["the log"], "invalid_client") {
		t.Errorf("the log lacks the failed sign-in:\n%s", logged)
	}
	for place, text := range places {
		for name, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				t.Errorf("%s holds the %s, after %q", place, name, text[max(0, at-60):at])
			}
		}
	}
}
