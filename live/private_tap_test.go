package live

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/retrylens/retrylens/internal/report"
)

// TestLivePrivateTap puts `retrylens run --tap` before a program that the hooks do not reach, and one that they do.
func TestLivePrivateTap(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs the real agents")
	}
	for provider, command := range map[string][]string{
		"anthropic": {"node", absolute(t, "claude/play.js")},
		"openai":    {absolute(t, ".envs/main/bin/python"), absolute(t, "python/play.py"), "openai_sdk", "", "none"},
	} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			stage, file := newStage(t), filepath.Join(t.TempDir(), "report.json")
			upstream := provider + "=" + stage.url + "/" + provider + map[string]string{"openai": "/v1"}[provider]
			nowhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			words := append([]string{absolute(t, ".envs/retrylens"), "run", "--tap", upstream, "--report", file, "--"}, command...)
			agent, sc := launch(t, words, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + nowhere}), stackNamed("claude-code").script("rate-limited")
			stage.play(t, sc, func() string { return agent.play(t, sc, hooked, stage.url+"/shop") })
			must(t, agent.end())

			var audited report.Report
			must(t, json.Unmarshal([]byte(readFile(t, file)), &audited))
			got, ledger := audited.Totals, stage.Played[0]
			if got.Runs != 1 || got.ModelAttempts != ledger.ModelRequests || got.Retries != 1 || got.CostUSD.String() != ledger.Charges[0] {
				t.Errorf("%+v, but the ledger has %+v\n%s", got, ledger, readFile(t, agent.log))
			}
		})
	}
}
