package app_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const sqlPassword = "sql-password"

func (b *bridged) sql(t *testing.T, query string, params ...string) (status int, text string) {
	t.Helper()
	return ask(t, http.MethodPost, "http://"+b.Addresses.SQL+"/?"+strings.Join(params, "&"), "", query, "X-ClickHouse-User", "viewer", "X-ClickHouse-Key", sqlPassword)
}

func (b *bridged) checkSQLReads(t *testing.T) {
	for _, mute := range []string{
		`{"rule": "blind-write-retry", "target": "refund", "environment": "production", "reason": "Known"}`,
		`{"rule": "unknown-write", "target": "refund", "labels": {"tenant": "another"}, "reason": "Known"}`,
	} {
		if status, text := ask(t, http.MethodPost, b.URL+"/api/v1/mutes", editorToken, mute); status/100 != 2 {
			t.Fatal(text)
		}
	}
	for query, want := range map[string]string{
		// The shop's run was audited twice.
		"SELECT service, environment, retries FROM runs_v1 WHERE service != 'talkative' ORDER BY 1":                                      "archive\t\t0\nshop\tproduction\t2\n",
		"SELECT call, attempt, retry, failure FROM attempts_v1 WHERE target = 'refund' ORDER BY start DESC LIMIT 1;":                     "2\t3\ttrue\tunknown_write\n",
		"SELECT rule, call, muted FROM findings_v1 WHERE target = 'refund' AND rule LIKE '%write%' ORDER BY 1":                           "blind-write-retry\t2\ttrue\nunknown-write\t2\tfalse\n",
		"/* file('x') */ SELECT count() AS \"system\" FROM runs_v1 WHERE service = {name:String} AND name != 'file(' FORMAT JSONEachRow": `{"system":1}` + "\n",
		"SHOW TABLES": "attempts_v1\nfindings_v1\nruns_v1\n",
		"SELECT value FROM system.settings WHERE name IN ('max_execution_time', 'max_memory_usage') ORDER BY name": "30\n500000000\n",
	} {
		if _, got := b.sql(t, query, "param_name=shop"); got != want {
			t.Errorf("%s\n got %q\nwant %q", query, got, want)
		}
	}

	// Grafana's plugin connects through this driver.
	db := clickhouse.OpenDB(&clickhouse.Options{
		Addr: []string{b.Addresses.SQL}, Protocol: clickhouse.HTTP, Auth: clickhouse.Auth{Username: "viewer", Password: sqlPassword},
		Settings: clickhouse.Settings{"max_execution_time": 60}, Compression: &clickhouse.Compression{Method: clickhouse.CompressionLZ4},
	})
	defer db.Close()
	var attempts uint64
	if err := db.QueryRowContext(t.Context(), "SELECT count() FROM attempts_v1 WHERE service = 'shop'").Scan(&attempts); err != nil || attempts != 4 {
		t.Errorf("%d attempts, %v", attempts, err)
	}

	var table strings.Builder
	err := b.WriteSQL(t.Context(), &table, `SELECT start, toDate(start) AS day, cost_usd + 0.5 AS half, toDecimal64(0.25, 4) AS usd, map('a', [1]) AS m,
		'a\tb\e' AS text, nullIf(1, 1) AS none, blind FROM runs_v1 WHERE service = 'archive'`, true)
	if want := "start\tday\thalf\tusd\tm\ttext\tnone\tblind\n2026-03-01T10:00:00.0004Z\t2026-03-01\t0.5\t0.25\t{\"a\":[1]}\ta\\tb\uFFFD\t\\N\t"; err != nil || !strings.HasPrefix(table.String(), want) {
		t.Errorf("got %q, %v", table.String(), err)
	}
}

func (b *bridged) checkSQLRefusals(t *testing.T) {
	const secret = "Marzipan"
	file := filepath.Join(t.TempDir(), "secret.csv")
	if err := os.WriteFile(file, []byte(secret+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var fetched atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Store(true) }))
	defer site.Close()
	places := strings.NewReplacer("PATH", file, "SITE", site.URL, "HOST", site.Listener.Addr().String())

	const onlyViews, unavailable = "only the views", "is not available"
	for query, want := range map[string]string{
		"SELECT * FROM triggers":                                                  onlyViews,
		"SELECT count() FROM runs":                                                onlyViews,
		"SELECT * FROM system.users":                                              onlyViews,
		"SELECT * FROM `system` . tables":                                         onlyViews,
		"SELECT * FROM INFORMATION_SCHEMA.TABLES":                                 onlyViews,
		"SELECT * FROM 'PATH'":                                                    onlyViews,
		"SELECT * FROM 'PATH.absent'":                                             onlyViews,
		"SELECT * FROM {table:Identifier}":                                        "cannot be a parameter",
		"SELECT file('PATH')":                                                     unavailable,
		"SELECT 1 IN (SELECT FILE /* */ ('PATH'))":                                unavailable,
		"SELECT \"file\"('PATH')":                                                 "without quotes",
		"SELECT * APPLY file FROM (SELECT 'PATH')":                                unavailable,
		"SELECT * FROM file('PATH')":                                              unavailable,
		"SELECT * FROM format(Values, $$(file('PATH'))$$)":                        unavailable,
		"SELECT * FROM url('SITE')":                                               unavailable,
		"SELECT * FROM remote('HOST', default.runs)":                              unavailable,
		"SELECT hasColumnInTable('HOST', 'default', 'runs', 'id')":                unavailable,
		"SELECT getServerSetting('path')":                                         unavailable,
		"SELECT 'unclosed":                                                        "rror",
		"DROP VIEW runs_v1":                                                       "must be SELECT",
		"SHOW CREATE runs_v1":                                                     "must be SELECT",
		"WITH 1 AS one INSERT INTO mutes (rule) SELECT 'x'":                       "",
		"SELECT 1; DROP VIEW runs_v1":                                             "Multi-statements",
		"SELECT 1 SETTINGS readonly = 0":                                          "readonly",
		"SELECT 1 SETTINGS max_memory_usage = 0":                                  "readonly",
		"SELECT 1 SETTINGS max_execution_time = 31":                               "greater than 30",
		"SELECT sum(number) FROM numbers(1e13) SETTINGS max_execution_time = 0.1": "Timeout exceeded",
		"SELECT repeat(repeat('x', 1000), number + 600000) FROM numbers(1)":       "memory limit exceeded",
		"SELECT 1" + strings.Repeat(" + 1", 30_000):                               "100 KiB",
	} {
		query = places.Replace(query)
		if status, text := b.sql(t, query); status == http.StatusOK || !strings.Contains(text, want) || strings.Contains(text, secret) {
			t.Errorf("%.80s: %d %.200s", query, status, text)
		}
		var table strings.Builder
		if err := b.WriteSQL(t.Context(), &table, query, false); err == nil || !strings.Contains(err.Error(), want) || table.Len() > 0 {
			t.Errorf("the command, %.80s: %v", query, err)
		}
	}
	if fetched.Load() {
		t.Error("a query made a request")
	}
	if _, text := b.sql(t, "SELECT 1", "additional_result_filter="+url.QueryEscape("throwIf(1, file('"+file+"'))")); text != "1\n" {
		t.Errorf("a setting in the address was passed on: %s", text)
	}
	if status, _ := b.sql(t, "SELECT 1 INTO OUTFILE '"+file+".out'"); status == http.StatusOK {
		t.Error("a file was written")
	}
	for _, login := range []string{"user=viewer&password=wrong", "user=app&password=" + sqlPassword, "user=default"} {
		if status, _ := ask(t, http.MethodGet, "http://"+b.Addresses.SQL+"/?query=SELECT+1&"+login, "", ""); status != http.StatusForbidden {
			t.Errorf("%s: %d", login, status)
		}
	}
}
