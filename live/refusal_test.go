package live

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/scope"
	proxy "github.com/retrylens/retrylens/internal/tap"
)

// knocks are the stacks that send a refused request more than once, with their default settings.
// docs/reference/run.md lists them for users.
var knocks = map[string]int{"claude-code": 3}

// keepsQuiet are the stacks whose own error can leave the provider's words out.
var keepsQuiet = []string{"go", "node-vercel"}

// A stoppedService stands for a server on which a service is stopped, and notes when it refused.
type stoppedService struct {
	name string

	mu      sync.Mutex
	refused map[evidence.SpanID]time.Time
}

func (s *stoppedService) Ask(context.Context, enforce.Question) (enforce.State, error) {
	return enforce.State{Stops: []enforce.Stop{{ID: "s1", Subject: enforce.Subject{Service: s.name}}}}, nil
}

func (s *stoppedService) note(record evidence.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record.Attrs.Get(evidence.BlockedBy) != "" {
		s.refused[record.ID] = evidence.Time(record.Start)
	}
}

func (s *stoppedService) during(scene played) (refusals int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range s.refused {
		if at.After(scene.From) && at.Before(scene.To) {
			refusals++
		}
	}
	return refusals
}

func (s *stoppedService) serveOTLP(t *testing.T) string {
	routes := http.NewServeMux()
	routes.Handle(enforce.Path, enforce.Handler(s, ""))
	routes.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) {
		var export otlp.Export
		if body, _ := io.ReadAll(r.Body); export.DecodeJSON(otlp.Traces, body) == nil {
			for _, record := range export.Records {
				s.note(record)
			}
		}
	})
	return serve(t, routes)
}

func (s *stoppedService) serveTap(t *testing.T, to string) (url string, stop func()) {
	var named []string
	for _, name := range providers {
		named = append(named, name+"="+to+"/"+name)
	}
	upstreams, err := proxy.ParseUpstreams(named, nil)
	must(t, err)
	p := proxy.NewProxy(upstreams, time.Second, s.note)
	p.Gate, p.Scope = enforce.New(price.New(nil)), scope.Scope{Service: s.name}
	must(t, p.Gate.Sync(t.Context(), s))
	return serve(t, p), p.Close
}

// TestLiveRefusals has each real client meet a refusal, under `retrylens run` and through the tap.
func TestLiveRefusals(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs the real agents")
	}
	for _, s := range stacks {
		modes := []mode{tapOnly}
		if len(s.hookedModes()) > 0 {
			modes = append(modes, hooked)
		} else if s.env != "claude" && s.env != "go" {
			continue // Another stack has its client.
		}
		for _, m := range modes {
			t.Run(s.name+"/"+string(m), func(t *testing.T) {
				t.Parallel()
				meetRefusals(t, &s, m)
			})
		}
	}
}

func meetRefusals(t *testing.T, s *stack, m mode) {
	stage, service := newStage(t), &stoppedService{name: s.name, refused: map[evidence.SpanID]time.Time{}}
	models, closeTap := stage.url, func() {}
	if m == tapOnly {
		models, closeTap = service.serveTap(t, stage.url)
	}
	agent := startAgent(t, s, m, service.serveOTLP(t), models)
	for _, sc := range scenes {
		if s.plays(&sc) && slices.Contains([]string{"healthy", "healthy-stream", "nested"}, sc.name) {
			stage.perform(sc.name, &scripted.Provider{}, &scripted.Backend{}, func() {
				failure := agent.play(t, &sc, m, stage.url+"/shop")
				if failure == "" || !strings.Contains(failure, evidence.BlockedCode) && !slices.Contains(keepsQuiet, s.name) {
					t.Errorf("%s: the agent ended with the error %q", sc.name, failure)
				}
			})
		}
	}
	must(t, agent.end())
	closeTap()
	for _, scene := range stage.Played {
		want := max(knocks[s.name], 1)
		if scene.Scene == "nested" {
			want *= 3 // Its step is tried again after any error.
		}
		if got := service.during(scene); got != want || scene.ModelRequests > 0 {
			t.Errorf("%s: %d refusals, want %d; %d requests reached the provider", scene.Scene, got, want, scene.ModelRequests)
		}
	}
}

func stackNamed(name string) *stack {
	return &stacks[slices.IndexFunc(stacks, func(s stack) bool { return s.name == name })]
}

// TestLiveRunaways has a model ask for the same tool for ever, at 6.8 cents a turn.
func TestLiveRunaways(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs the real agents")
	}
	for _, s := range []*stack{stackNamed("openai-otel"), stackNamed("node-openai")} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			stage, server := newStage(t), apptest.Start(t)
			healthy := s.script("healthy")
			play := func(agent *agent, model scripted.Model) (failure string) {
				stage.perform("", &scripted.Provider{Model: model}, &scripted.Backend{Data: shop()}, func() {
					failure = agent.play(t, healthy, hooked, stage.url+"/shop")
				})
				return failure
			}
			failure := play(startAgent(t, s, hooked, server.OTLP, stage.url, "RETRYLENS_MAX_COST=1"), func(scripted.Conversation) scripted.Reply {
				return scripted.Reply{Calls: getOrder, Usage: scripted.Usage{Input: 30_000, Output: 1000}}
			})
			// Fourteen turns leave 4.8 cents.
			if turns := stage.Played[0].ModelRequests; turns != 15 || !strings.Contains(failure, evidence.BlockedCode) {
				t.Errorf("under --max-cost 1 it took %d turns, and ended with %q", turns, failure)
			}

			agent := startAgent(t, s, hooked, server.OTLP, stage.url)
			if failure := play(agent, healthy.model); failure != "" {
				t.Fatal(failure)
			}
			stop := strings.NewReader(`{"service": "` + s.name + `", "reason": "It runs away."}`)
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/api/v1/stops", stop)
			must(t, err)
			request.Header.Set("Content-Type", "application/json")
			answer, err := http.DefaultClient.Do(request)
			must(t, err)
			must(t, answer.Body.Close())
			stopped := time.Now()
			for !strings.Contains(play(agent, healthy.model), "It runs away.") {
				if time.Since(stopped) > time.Minute {
					t.Fatal("the stop never arrived")
				}
			}
			t.Logf("the stop took %s to end the agent", time.Since(stopped).Round(10*time.Millisecond))
		})
	}
}
