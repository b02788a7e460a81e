package live

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/run"
)

// A framework is a stack that plays plots.
type framework struct {
	stack
	// verdictTool is set where structured output can come as a tool call, which the framework validates.
	verdictTool bool
	celery      bool
	// hidesRefusals is set where an answer is parsed after its spans have ended, so that a re-ask can only be inferred.
	hidesRefusals bool
	// hidesCache is set where the spans of chat completions have no cache counts, so that all input has the full price.
	hidesCache bool
}

var frameworks = []framework{
	{stack: stack{name: "langchain", env: "plots", module: "langchain_agent"}, verdictTool: true, celery: true},
	{stack: stack{name: "openai-agents", env: "plots", module: "agents_sdk"}, hidesCache: true},
	{stack: stack{name: "pydantic-ai", env: "plots", module: "pydantic_agent"}, verdictTool: true},
	{stack: stack{name: "vercel-ai", env: "vercel"}, hidesRefusals: true},
}

func (f *framework) plots(m mode) []plot {
	const rounds = 2
	return append(stories(f), healthy(f.name+string(m), rounds)...)
}

func (f *framework) recordingPath(m mode) string {
	return filepath.Join("testdata", "plots", f.name+"."+string(m)+".json.zst")
}

func forEachFramework(t *testing.T, do func(*testing.T, *framework, mode)) {
	for _, f := range frameworks {
		for _, m := range []mode{plain, snippet} {
			t.Run(f.name+"/"+string(m), func(t *testing.T) { do(t, &f, m) })
		}
	}
}

// toolTable is the config of a take. Only those who paste the snippets declare their tools.
func toolTable(m mode) string {
	if m == snippet {
		return "testdata/plots/retrylens.yaml"
	}
	return ""
}

func TestLivePlots(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs the real agents")
	}
	forEachFramework(t, func(t *testing.T, f *framework, m mode) {
		t.Parallel()
		stage := newStage(t)
		server := apptest.Start(t, func(o *app.Options) { o.Config, o.Settle = toolTable(m), 2*time.Second })
		agent := startAgent(t, &f.stack, m, stage.tee(t, server.OTLP), stage.url)
		plots := f.plots(m)
		for _, p := range plots {
			stage.playPlot(t, &p, agent)
		}
		if *record {
			stage.save(t, f.recordingPath(m))
		}
		server.WaitAudited()
		f.check(t, plots, stage.Played, servedRuns(server))
	})
}

func TestRecordedPlots(t *testing.T) {
	const leastHealthyRuns = 200
	takes, healthyRuns := 0, 0
	forEachFramework(t, func(t *testing.T, f *framework, m mode) {
		r := load(t, f.recordingPath(m))
		records := r.records(t)
		checkPrivacy(t, records)
		declared, err := config.Load(toolTable(m))
		must(t, err)
		runs := audit.All(records, audit.Settings{Prices: price.New(nil), Tools: declared.Tools})
		crossrun.Amend(runs)
		takes, healthyRuns = takes+1, healthyRuns+f.check(t, f.plots(m), r.Played, runs)
	})
	t.Logf("%d healthy runs", healthyRuns)
	if takes == 2*len(frameworks) && healthyRuns < leastHealthyRuns {
		t.Errorf("only %d healthy runs were checked", healthyRuns)
	}
}

func (s *stage) playPlot(t *testing.T, p *plot, a *agent) {
	provider := &scripted.Provider{Model: p.model, Faults: p.provider, Latency: 20 * time.Millisecond}
	backend := &scripted.Backend{Data: warehouse(), Faults: p.backend, Latency: 5 * time.Millisecond}
	s.perform(p.name, provider, backend, func() {
		var reply struct{ Error string }
		plan := object{"tools_url": s.url + "/shop/api", "steps": p.steps}
		if err := cmp.Or(a.scenes.Encode(plan), a.replies.Decode(&reply)); err != nil {
			t.Fatalf("%s: %v\n%s", p.name, err, readFile(t, a.log))
		}
		if reply.Error != "" {
			t.Errorf("%s: the agent ended with the error %q", p.name, reply.Error)
		}
	})
}

// check holds the runs of each plot against its ledger and its script, and counts the healthy ones.
func (f *framework) check(t *testing.T, plots []plot, ledgers []played, runs []*run.Run) (healthyRuns int) {
	if !slices.EqualFunc(plots, ledgers, func(p plot, l played) bool { return p.name == l.Scene }) {
		t.Fatal("the recording is of other plots: run live/run -record -run LivePlots")
	}
	for i, p := range plots {
		ledger := &ledgers[i]
		v := ledger.verdict(runs)
		if len(p.must) == 0 {
			healthyRuns += len(v.runs)
		}
		t.Run(p.name, func(t *testing.T) {
			equal := func(what string, got, want any) {
				if fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("%s = %v, want %v", what, got, want)
				}
			}
			equal("model attempts", v.ModelAttempts, ledger.ModelRequests)
			equal("tokens in and out", [2]int64{v.InputTokens, v.OutputTokens}, [2]int64{ledger.InputTokens, ledger.OutputTokens})
			equal("retry cost", v.RetryCostUSD, f.listPrice(p.retried, ledger.From))
			equal("loop cost", v.LoopCostUSD, f.listPrice(p.looped, ledger.From))
			equal("inferred cost of equal prompts", v.Inferred.RepeatedCostUSD, f.listPrice(p.repeated, ledger.From))
			if len(p.must) > 0 {
				equal("the cost is marked as at most", v.CostAtMostAttempts > 0, f.hidesCache)
			}
			p.checkFindings(t, v)
		})
	}
	return healthyRuns
}

func (f *framework) listPrice(replies []scripted.Reply, at time.Time) (usd decimal.Decimal) {
	prices := price.New(nil)
	for _, r := range replies {
		if f.hidesCache {
			r.Usage.Cached = 0
		}
		usd = usd.Add(prices.Price("openai", "gpt-4.1", at, run.Usage{Input: r.Usage.Input, CacheRead: r.Usage.Cached, Output: r.Usage.Output}).USD)
	}
	return usd
}

func (p *plot) checkFindings(t *testing.T, v *verdict) {
	var allowed []string
	for _, rules := range p.must {
		either := strings.Split(rules, "|")
		allowed = append(allowed, either...)
		if !slices.ContainsFunc(either, func(rule string) bool { return slices.Contains(v.findings, rule) }) {
			t.Errorf("no finding %s", rules)
		}
	}
	for _, r := range v.runs {
		for _, found := range r.Findings {
			if !slices.Contains(allowed, found.Rule) {
				t.Errorf("false finding %s (%s) in run %s: %s", found.Rule, found.Grade, r.ID, found.Message)
			}
		}
	}
}
