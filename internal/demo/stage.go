package demo

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// stage is one playing of a scene.
type stage struct {
	*Demo
	setups []*setup
}

// setup is an agent with a provider and a backend of its own. A scene adjusts all three, then runs it.
type setup struct {
	agent.Agent
	// player is the agent, plain or guarded.
	player interface {
		Run(context.Context, agent.Job) trace.TraceID
	}
	provider *scripted.Provider
	backend  *scripted.Backend
	job      agent.Job
	// order is what the run is about, and stands in for ORDER in the prompt and the model's replies.
	order string
	// contextTokens is the size of the first request; each turn adds to it.
	contextTokens int64
	traces        []trace.TraceID
}

// patience is the timeout in scenes where a request hangs. It is far above any scripted latency, so
// that on a busy machine only those requests time out.
const patience = 2 * time.Second

// setUp returns a service's agent, well behaved, with servers that do not fail.
func (s *stage) setUp(of service) *setup {
	order := s.newOrder()
	u := &setup{
		Agent: agent.Agent{
			Name: of.name, Traces: s.telemetry.traces[of.name],
			ProviderURL: s.url + "/v1", BackendURL: s.url, Key: cryptorand.Text(), Wire: s.wire,
			Models: []agent.Model{of.model}, Stream: of.streams, Blind: of.blind, Tools: slices.Clone(of.tools),
			ModelRetries: agent.ModelRetries{SDK: 2},
		},
		provider:      &scripted.Provider{Latency: time.Duration(150+rand.N(300)) * time.Millisecond},
		backend:       &scripted.Backend{Data: shopData(order), Faults: map[string]scripted.Script{}, Latency: time.Duration(15+rand.N(60)) * time.Millisecond},
		job:           agent.Job{Prompt: of.prompt, User: pick(of.users...), Tenant: pick(tenants...)},
		order:         order,
		contextTokens: of.contextTokens*3/4 + rand.N(of.contextTokens/2),
	}
	u.player = &u.Agent
	servers := http.NewServeMux()
	servers.Handle("/v1/", u.provider)
	servers.Handle("/", u.backend)
	s.handlers.Store(u.Key, servers)
	s.setups = append(s.setups, u)
	return u
}

// fail gives the backend's route behind a tool its faults.
func (u *setup) fail(tool agent.Tool, faults ...scripted.Fault) {
	u.backend.Faults[tool.Route] = faults
	if slices.Contains(faults, scripted.LoseAnswer) || slices.Contains(faults, scripted.LoseAnswer.Forever()) {
		u.ToolTimeout = patience
	}
}

// run plays one run in which the model gives these replies, whatever it is told.
func (u *setup) run(ctx context.Context, replies ...scripted.Reply) trace.TraceID {
	return u.runWith(ctx, scripted.Turns(replies...))
}

func (u *setup) runWith(ctx context.Context, model scripted.Model) trace.TraceID {
	u.provider.Model = func(c scripted.Conversation) scripted.Reply {
		reply := model(c)
		reply.Calls = slices.Clone(reply.Calls)
		for i := range reply.Calls {
			reply.Calls[i].Arguments = strings.ReplaceAll(reply.Calls[i].Arguments, "ORDER", u.order)
		}
		reply.Usage = u.usage(c.Turn, reply)
		return reply
	}
	u.job.Prompt = strings.ReplaceAll(u.job.Prompt, "ORDER", u.order)
	id := u.player.Run(ctx, u.job)
	u.traces = append(u.traces, id)
	return id
}

// usage grows with the conversation, whose start the provider has cached from the second turn on.
func (u *setup) usage(turn int, reply scripted.Reply) scripted.Usage {
	const tokensPerTurn, cacheBlock = 310, 1024
	usage := scripted.Usage{Input: u.contextTokens + int64(turn)*tokensPerTurn, Output: 40 + rand.N[int64](60)}
	if turn > 0 {
		usage.Cached = u.contextTokens / cacheBlock * cacheBlock
	}
	if len(reply.Calls) == 0 {
		usage.Output += u.contextTokens / 25
	}
	return usage
}

func call(tool agent.Tool, arguments string) scripted.Reply {
	return scripted.Call(tool.Name, arguments)
}

var say = scripted.Say
