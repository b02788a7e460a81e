package live

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/run"
)

// A gateway is one way to set up a LiteLLM proxy, and the LangChain agent in front of it.
type gateway struct {
	name string
	// agent is what the agent adds to OpenInference: "httpx" for HTTP spans, "snippet" for those with the proxy's headers.
	agent string
	// traced gives the proxy its otel callback, and tapped puts the tap behind it.
	traced, tapped bool
	// counts holds the attempts that can be known in the scenes where not all can. These must be blind.
	counts map[string]int64
}

var gateways = []gateway{
	{name: "unseen", agent: "httpx", counts: map[string]int64{"tool": 2, "stream": 1, "retry": 1, "fallback": 1, "nested": 2, "exhausted": 3}},
	// The headers count the models that were given up but not their retries, and an error has none.
	{name: "headers", agent: "snippet", counts: map[string]int64{"fallback": 2, "nested": 3, "exhausted": 3}},
	{name: "spans", agent: "httpx", traced: true},
	{name: "tap", agent: "snippet", traced: true, tapped: true},
}

var gatewayScenes = []scene{
	{name: "tool", asks: getOrder},
	{name: "stream", agent: object{"stream": true}},
	{name: "retry", provider: unavailable.Times(2), retries: 2, layers: "gateway×3"},
	{name: "fallback", provider: unavailable.Times(3), retries: 3, layers: "gateway×4"},
	{name: "nested", provider: unavailable.Times(7), retries: 7, layers: "sdk×2 gateway×4", must: []string{"nested-retries"}},
	{name: "exhausted", provider: script{unavailable.Forever()}, fails: true, retries: 11, layers: "sdk×3 gateway×4", must: []string{"nested-retries"}},
}

// startProxy returns the base URL of a LiteLLM proxy that is ready.
func (g *gateway) startProxy(t *testing.T, otlp, models string) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().(*net.TCPAddr)
	must(t, listener.Close())
	config := "python/gateway.yaml"
	env := []string{"OPENAI_BASE_URL=" + models + "/openai/v1", "LITELLM_MASTER_KEY=" + apiKey}
	if g.traced {
		config = "python/gateway_traced.yaml"
		env = append(env, "OTEL_SERVICE_NAME=litellm",
			"OTEL_EXPORTER_OTLP_ENDPOINT="+otlp, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf", "OTEL_BSP_SCHEDULE_DELAY=200")
	}
	// Its access log would fill the pipe that nobody reads.
	proxy := launch(t, []string{
		"sh", "-c", `exec "$@" >&2`, "sh", absolute(t, ".envs/gateway/bin/litellm"),
		"--host", "127.0.0.1", "--port", strconv.Itoa(address.Port), "--config", absolute(t, config),
	}, env)
	base := "http://" + address.String()
	for deadline := time.Now().Add(4 * time.Minute); ; time.Sleep(time.Second) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/health/liveliness", nil) // The URL is well formed.
		if answer, err := http.DefaultClient.Do(request); err == nil {
			must(t, answer.Body.Close())
			return base + "/v1"
		} else if time.Now().After(deadline) {
			t.Fatalf("the proxy did not start: %v\n%s", err, readFile(t, proxy.log))
		}
	}
}

func TestLiveGateways(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs a real proxy")
	}
	for _, g := range gateways {
		t.Run(g.name, func(t *testing.T) {
			t.Parallel()
			stage := newStage(t)
			otlp, models := stage.tee(t, serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))), stage.url
			var server *apptest.Server
			// The proxy also asks for a list of models, which the ledger leaves out.
			var forwarded atomic.Int64
			if g.tapped {
				upstream, err := url.Parse(stage.url)
				must(t, err)
				counted := serve(t, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
					forwarded.Add(1)
					r.SetURL(upstream)
				}})
				server = apptest.Start(t, func(o *app.Options) {
					o.Settle, o.TapListen, o.TapWait = 30*time.Second, "127.0.0.1:0", time.Second
					o.TapUpstream = []string{"openai=" + counted + "/openai"}
				})
				otlp, models = stage.tee(t, server.OTLP), "http://"+server.Tap.Address
			}
			client := sender{name: "shop", player: "langchain_agent", variant: "openinference+" + g.agent}
			agent := client.start(t, otlp, stage.url, "OPENAI_BASE_URL="+g.startProxy(t, otlp, models), "MODEL=smart")
			for _, sc := range gatewayScenes {
				stage.play(t, &sc, func() string {
					defer time.Sleep(2 * time.Second) // The proxy writes its spans after the answer.
					return agent.play(t, &sc, snippet, stage.url+"/shop")
				})
			}
			if g.tapped {
				stage.Taps = settledTaps(t, server, int(forwarded.Load()))
				server.WaitAudited()
				g.check(t, stage.Played, servedRuns(server))
			}
			if *record {
				stage.save(t, senderRecording("gateway-"+g.name))
			}
			g.check(t, stage.Played, stage.audited(t))
		})
	}
}

func TestRecordedGateways(t *testing.T) {
	for _, g := range gateways {
		t.Run(g.name, func(t *testing.T) {
			r := load(t, senderRecording("gateway-"+g.name))
			g.check(t, r.Played, r.audited(t))
		})
	}
}

func (g *gateway) check(t *testing.T, all []played, runs []*run.Run) {
	for _, p := range all {
		t.Run(p.Scene, func(t *testing.T) {
			c := checker{T: t, stack: &stack{name: g.name}, scene: sceneNamed(gatewayScenes, p.Scene), ledger: &p, verdict: p.verdict(runs)}
			known, isBlind := g.counts[p.Scene]
			if !isBlind {
				known = p.ModelRequests
			}
			c.equal("model calls", c.ModelCalls, p.ModelRequests-int64(c.scene.retries))
			c.equal("model attempts", c.ModelAttempts, known)
			c.equal("blind to the gateway", slices.ContainsFunc(c.runs, func(r *run.Run) bool {
				return slices.ContainsFunc(r.Visibility.Blind, func(spot run.BlindSpot) bool { return spot.Layer == run.GatewayLayer })
			}), isBlind)
			c.usage()
			c.falseFindings()
			if g.name != "unseen" {
				c.equal("unpriced attempts", c.UnpricedAttempts, 0)
			}
			if !isBlind && c.scene.retries > 0 && len(c.calls) == 1 {
				var layers []string
				for _, layer := range c.calls[0].Layers {
					layers = append(layers, fmt.Sprintf("%s×%g", layer.Name, layer.Factor))
				}
				c.equal("layers", strings.Join(layers, " "), c.scene.layers)
				c.equal("findings", c.findings, c.scene.must)
			}
		})
	}
}
