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
var knocks = map[string]int{}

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
				if failure := agent.play(t, &sc, m, stage.url+"/shop"); !strings.Contains(failure, evidence.BlockedCode) {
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
