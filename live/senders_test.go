package live

import (
	"cmp"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/run"
)

// A sender is a library whose own telemetry is recorded, to hold its counts against the ledger.
type sender struct {
	name string
	// player is a module in python/senders or a script in senders, and its argument.
	player, variant string
	scenes          string
	// env defaults to senders.
	env string
}

var senders = []sender{
	{name: "langfuse", player: "langfuse_sdk", scenes: "tool stream transient"},
	{name: "langfuse-langchain", player: "langchain_agent", variant: "langfuse", scenes: "tool stream cached"},
	{name: "langfuse-langchain-anthropic", player: "langchain_agent", variant: "langfuse+anthropic", scenes: "tool stream"},
	{name: "langsmith", player: "langchain_agent", variant: "langsmith", scenes: "tool stream transient cached"},
	{name: "langchain-twice", player: "langchain_agent", variant: "openinference+openai-spans", scenes: "tool stream cached rootless"},
	{name: "langchain-anthropic-twice", player: "langchain_agent", variant: "openinference+anthropic", scenes: "tool stream transient rootless"},
	{name: "litellm", player: "litellm_library", variant: "default", env: "gateway", scenes: "tool stream transient cached rootless"},
	{name: "litellm-own-span", player: "litellm_library", variant: "own-span", env: "gateway", scenes: "tool stream cached"},
	{name: "strands", player: "strands_agent", scenes: "tool transient"},
	{name: "strands-latest", player: "strands_agent", variant: "latest", scenes: "tool transient"},
	{name: "botocore", player: "bedrock", variant: "opentelemetry.instrumentation.botocore", scenes: "answer transient"},
	{name: "bedrock-openllmetry", player: "bedrock", variant: "opentelemetry.instrumentation.bedrock", scenes: "answer transient"},
	{name: "bedrock-openinference", player: "bedrock", variant: "openinference.instrumentation.bedrock", scenes: "answer transient"},
	{name: "gemini-openllmetry", player: "gemini", variant: "opentelemetry.instrumentation.google_generativeai", scenes: "answer stream"},
	{name: "gemini-openinference", player: "gemini", variant: "openinference.instrumentation.google_genai", scenes: "answer stream interaction"},
	{name: "vercel5-anthropic", player: "vercel5.js", variant: "anthropic", scenes: "tool stream transient"},
	{name: "vercel5-google", player: "vercel5.js", variant: "google", scenes: "tool stream"},
	{name: "vercel5-bedrock", player: "vercel5.js", variant: "bedrock", scenes: "tool"},
}

var senderScenes = []scene{
	{name: "answer"},
	{name: "interaction"},
	{name: "stream", agent: object{"stream": true}},
	{name: "tool", asks: getOrder},
	{name: "rootless", asks: getOrder, agent: object{"spans": false}},
	{name: "cached", agent: object{"times": 3}},
	{name: "transient", provider: unavailable.Times(2), retries: 2},
}

func sceneNamed(all []scene, name string) *scene {
	return &all[slices.IndexFunc(all, func(sc scene) bool { return sc.name == name })]
}

func senderRecording(name string) string {
	return filepath.Join("testdata", "senders", name+".json.zst")
}

func (s *sender) start(t *testing.T, otlp, models string, env ...string) *agent {
	words := []string{absolute(t, ".envs/"+cmp.Or(s.env, "senders")+"/bin/python"), absolute(t, "python/play_senders.py"), s.player, s.variant}
	if strings.HasSuffix(s.player, ".js") {
		words = []string{"node", absolute(t, "senders/"+s.player), s.variant}
	}
	// Langfuse and LangSmith have nothing to send to their own servers, and are told of none.
	nowhere := serve(t, http.NotFoundHandler())
	return launch(t, words, slices.Concat(exported(readFile(t, snippets+"/tap.env")+readFile(t, snippets+"/content.env"), models), []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + otlp, "OTEL_SERVICE_NAME=" + s.name, "UPSTREAMS=" + models,
		"LANGFUSE_PUBLIC_KEY=scripted", "LANGFUSE_SECRET_KEY=" + apiKey, "LANGFUSE_BASE_URL=" + nowhere, "LANGSMITH_ENDPOINT=" + nowhere,
	}, env))
}

func TestLiveSenders(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs the real libraries")
	}
	for _, s := range senders {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			stage := newStage(t)
			agent := s.start(t, stage.tee(t, serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))), stage.url)
			for name := range strings.FieldsSeq(s.scenes) {
				sc := sceneNamed(senderScenes, name)
				stage.play(t, sc, func() string { return agent.play(t, sc, snippet, stage.url+"/shop") })
			}
			if *record {
				stage.save(t, senderRecording(s.name))
			}
			s.check(t, &stage.recording)
		})
	}
}

func TestRecordedSenders(t *testing.T) {
	for _, s := range senders {
		t.Run(s.name, func(t *testing.T) { s.check(t, load(t, senderRecording(s.name))) })
	}
}

// audited returns the runs of a recording as `retrylens audit` does, after a look for what must not be kept.
func (r *recording) audited(t *testing.T) []*run.Run {
	records := r.records(t)
	checkPrivacy(t, records)
	runs := audit.All(records, audit.Settings{Prices: price.New(nil)})
	crossrun.Amend(runs)
	return runs
}

func (s *sender) check(t *testing.T, r *recording) {
	runs := r.audited(t)
	for _, p := range r.Played {
		t.Run(p.Scene, func(t *testing.T) {
			c := checker{T: t, stack: &stack{name: s.name}, scene: sceneNamed(senderScenes, p.Scene), ledger: &p, verdict: p.verdict(runs)}
			c.modelAttempts()
			c.usage()
			c.falseFindings()
			c.equal("unpriced attempts", c.UnpricedAttempts, 0)
			// LiteLLM knows nothing of tools.
			if s.env != "gateway" {
				c.equal("tool attempts", c.ToolAttempts, p.ToolRequests)
			}
		})
	}
}

// modelAttempts wants every call, and every retry unless the run says that it is blind.
func (c checker) modelAttempts() {
	c.equal("model calls", c.ModelCalls, c.ledger.ModelRequests-int64(c.scene.retries))
	if !c.blind || c.ModelAttempts > c.ledger.ModelRequests {
		c.equal("model attempts", c.ModelAttempts, c.ledger.ModelRequests)
	}
}

// usage wants the ledger's tokens unless the cost is marked as at least, and the cached ones wherever a cost is not marked as at most.
func (c checker) usage() {
	c.equal("attempts with missing usage", c.UsageMissingAttempts, 0)
	if c.CostAtLeastAttempts > 0 && c.InputTokens <= c.ledger.InputTokens && c.OutputTokens <= c.ledger.OutputTokens {
		return
	}
	c.equal("tokens in and out", [2]int64{c.InputTokens, c.OutputTokens}, [2]int64{c.ledger.InputTokens, c.ledger.OutputTokens})
	for _, call := range c.calls {
		if usage := call.Last().Usage; usage != nil && !usage.CacheUnseen {
			c.equal("cached tokens", usage.CacheRead, usageAt(0).Cached)
		}
	}
}
