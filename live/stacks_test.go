// Package live runs real agent libraries against scripted servers, and holds the audit against
// the servers' ledgers. TestLive needs the environments of ./run; TestRecorded replays what it kept.
package live

import (
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

// A mode is what the agent's owner has done to be seen.
type mode string

const (
	// plain is the stack's own instrumentation and nothing else.
	plain mode = "default"
	// httpx adds a root span, tool spans and HTTP spans for the models' client, but none for urllib3.
	httpx mode = "httpx"
	// allHTTP adds urllib3's spans to that, which hide its retries.
	allHTTP mode = "http"
	// logs has a root span, tool spans and the libraries' log lines, but no HTTP spans.
	logs    mode = "logs"
	snippet mode = "snippet"
	// tap is plain, with models and tools behind the tap.
	tap mode = "tap"
	// tapOnly has no instrumentation.
	tapOnly mode = "tap-only"
	// everything describes each try three times over: by snippet, logs and tap.
	everything mode = "everything"
	// hooked is `retrylens run`, with no instrumentation and no snippet.
	hooked mode = "run"
	// These have the hooks beside the telemetry of another mode, and must count each try once.
	hookedPlain      = hooked + "+" + plain
	hookedEverything = hooked + "+" + everything
)

func (m mode) isHooked() bool { return strings.HasPrefix(string(m), string(hooked)) }

func (m mode) isBeside() bool { return m.isHooked() && m != hooked }

// telemetry is the mode without the hooks.
func (m mode) telemetry() mode {
	if m == hooked {
		return "none"
	}
	return mode(strings.TrimPrefix(string(m), string(hooked)+"+"))
}

func (m mode) tapped() bool { return m == tap || m == tapOnly || m.telemetry() == everything }
func (m mode) rooted() bool { return m.telemetry() != plain && m != tap && m != tapOnly && m != hooked }

// exact reports whether every request leaves evidence.
func (m mode) exact() bool { return m == snippet || m == logs || m.tapped() || m.isHooked() }

// A stack is an agent library with one instrumentation.
type stack struct {
	name string
	// env is a file in python/envs, "node", "hooked" (more of Node), "claude" or "go".
	env    string
	module string
	// library and instrumentation are packages.
	library, instrumentation string
	// recipe is the file of /setup that turns a Python stack's instrumentation on.
	recipe string
	// handWritten agents have no framework to make tool spans.
	handWritten bool
	moreModes   []mode
	// hookedOnly stacks are played only under `retrylens run`, and besideOnly ones only in their moreModes.
	hookedOnly, besideOnly bool
	// only lists the scenes of a stack that does not play them all.
	only []string
	// lastingGaps are those that the snippets cannot close.
	lastingGaps []run.Signal
}

var (
	allModes   = []mode{httpx, allHTTP, logs, tapOnly, everything, hookedPlain, hookedEverything}
	someScenes = []string{"healthy", "healthy-slow", "transient", "rate-limited", "quota", "unknown-write", "model-timeout"}
)

var stacks = []stack{
	{name: "openai-otel", env: "main", module: "openai_sdk", library: "openai", instrumentation: "opentelemetry-instrumentation-genai-openai", recipe: "model_spans.py", handWritten: true, moreModes: allModes},
	{name: "openai-openinference", env: "main", module: "openai_sdk", library: "openai", instrumentation: "openinference-instrumentation-openai", handWritten: true},
	{name: "openai-openllmetry", env: "main", module: "openai_sdk", library: "openai", instrumentation: "opentelemetry-instrumentation-openai", handWritten: true},
	{name: "anthropic", env: "main", module: "anthropic_sdk", library: "anthropic", handWritten: true, moreModes: []mode{logs, everything, hookedPlain}},
	{name: "anthropic-otel", env: "main", module: "anthropic_sdk", library: "anthropic", instrumentation: "opentelemetry-instrumentation-genai-anthropic", handWritten: true},
	{name: "anthropic-openinference", env: "main", module: "anthropic_sdk", library: "anthropic", instrumentation: "openinference-instrumentation-anthropic", handWritten: true},
	{name: "anthropic-openllmetry", lastingGaps: []run.Signal{run.TokenUsage}, env: "main", module: "anthropic_sdk", library: "anthropic", instrumentation: "opentelemetry-instrumentation-anthropic", handWritten: true},
	{name: "anthropic-twice", env: "main", module: "anthropic_sdk", library: "anthropic", instrumentation: "opentelemetry-instrumentation-anthropic", handWritten: true},
	{name: "langgraph", env: "main", module: "langgraph_graph", library: "langgraph", instrumentation: "openinference-instrumentation-langchain", recipe: "langchain_spans.py", moreModes: []mode{httpx, logs, everything, hookedPlain}},
	{name: "pydantic-ai", env: "main", module: "pydantic_agent", library: "pydantic-ai-slim", recipe: "pydantic_ai_spans.py", moreModes: []mode{everything}},
	{name: "openai-agents", env: "main", module: "openai_agents", library: "openai-agents", instrumentation: "openinference-instrumentation-openai-agents", recipe: "openai_agents_spans.py"},
	{name: "mcp", env: "main", module: "mcp_sdk", library: "mcp", instrumentation: "opentelemetry-instrumentation-genai-openai", recipe: "model_spans.py"},
	{name: "llamaindex", env: "main", module: "llama_agent", library: "llama-index-core", instrumentation: "openinference-instrumentation-llama-index", recipe: "llama_index_spans.py"},
	{name: "crewai", env: "crewai", module: "crewai_crew", library: "crewai", instrumentation: "openinference-instrumentation-crewai,openinference-instrumentation-openai", recipe: "crewai_spans.py"},
	{name: "google-adk", env: "adk", module: "google_adk", library: "google-adk"},
	{name: "boto3", env: "main", module: "boto3_converse", library: "boto3", handWritten: true, hookedOnly: true},
	{name: "litellm", env: "litellm", module: "litellm_library", library: "litellm", handWritten: true, hookedOnly: true},
	{name: "langfuse", env: "senders", module: "langfuse_openai", library: "langfuse", handWritten: true, besideOnly: true, moreModes: []mode{hookedPlain}},
	{name: "node", lastingGaps: []run.Signal{run.CacheCounts}, env: "node", library: "openai", instrumentation: "@opentelemetry/instrumentation-openai", handWritten: true, only: slices.Concat(someScenes, []string{"healthy-stream", "stream-cut"}), moreModes: []mode{hookedPlain}},
	{name: "node-openai", env: "hooked", module: "openai", library: "openai", handWritten: true, hookedOnly: true},
	{name: "node-anthropic", env: "hooked", module: "anthropic", library: "@anthropic-ai/sdk", handWritten: true, hookedOnly: true},
	{name: "node-gemini", env: "hooked", module: "gemini", library: "@google/genai", handWritten: true, hookedOnly: true},
	{name: "node-bedrock", env: "hooked", module: "bedrock", library: "@aws-sdk/client-bedrock-runtime", handWritten: true, hookedOnly: true},
	{name: "node-vercel", env: "hooked", module: "vercel", library: "ai", hookedOnly: true},
	{name: "node-agents", env: "hooked", module: "agents", library: "@openai/agents", hookedOnly: true},
	{name: "node-langgraph", env: "hooked", module: "langgraph", library: "@langchain/langgraph", hookedOnly: true},
	{name: "node-mcp", env: "hooked", module: "mcp", library: "@modelcontextprotocol/sdk", hookedOnly: true},
	{name: "claude-code", env: "claude", library: "@anthropic-ai/claude-code", only: []string{"healthy-stream", "transient", "rate-limited", "quota", "missing-file"}, lastingGaps: []run.Signal{run.ToolRequests, run.RetryAfter}},
	{name: "go", env: "go", library: "github.com/openai/openai-go/v3", only: someScenes},
}

// tracedTwice is the stack that leaves the Anthropic SDK's own spans on beside an instrumentation.
func (s *stack) tracedTwice() bool { return s.name == "anthropic-twice" }

func (s *stack) modes() []mode {
	if s.tracedTwice() {
		return []mode{snippet} // With no root span the two make a run each. The setup page says so.
	}
	if s.hookedOnly || s.besideOnly {
		return append(s.hookedModes(), s.moreModes...)
	}
	return slices.Concat([]mode{plain, snippet, tap}, s.hookedModes(), s.moreModes)
}

func (s *stack) plays(sc *scene) bool {
	if s.only != nil {
		return slices.Contains(s.only, sc.name)
	}
	switch sc.name {
	case "resume":
		return s.name == "langgraph"
	case "model-timeout":
		return s.name != "node-vercel" // Its timeout is for all tries together.
	case "missing-file":
		return false
	case "hedged-model":
		return s.name != "crewai" && s.name != "boto3" // They run in a thread, which cannot be cancelled.
	}
	return true
}

// script returns a scene with what this stack does differently, or cannot show.
func (s *stack) script(name string) *scene {
	sc := scenes[slices.IndexFunc(scenes, func(sc scene) bool { return sc.name == name })]
	optional := func() { sc.must, sc.may = nil, slices.Concat(sc.must, sc.may) }
	if s.name == "node-langgraph" && sc.provider != nil {
		// LangChain.js switches the SDK's retries off and makes its own.
		sc.layers = strings.ReplaceAll(sc.layers, "sdk", "framework")
	}
	switch {
	case name == "quota" && s.name == "node-langgraph":
		sc.retries, sc.layers, sc.must = 0, "", nil // It knows a spent quota when it sees one.
	case name == "rate-limited" && (s.name == "google-adk" || s.name == "node-gemini" || s.name == "boto3"):
		sc.must = []string{"retry-after-ignored"} // Their SDKs do ignore it.
	case name == "model-error" && (s.name == "openai-agents" || s.name == "node-agents"):
		sc.may = []string{"bad-arguments-repeated"} // It tells the model only that an error occurred.
	case name == "quota" && s.name == "crewai":
		// CrewAI retries a 429 above the SDK.
		sc.retries, sc.layers, sc.must = 8, "app×3 sdk×3", []string{"permanent-retried", "nested-retries"}
	case s.name == "claude-code" && sc.provider != nil:
		optional() // It counts its tries, and does not say why they failed.
		sc.class = ""
	case name == "quota" && (s.name == "anthropic" || s.name == "go"):
		optional() // The span has the status but not the provider's words.
		sc.class = ""
	case name == "stream-cut" && s.name == "anthropic-openllmetry":
		// It makes no span for messages.stream, which leaves two requests that look answered.
		optional()
		sc.class = ""
	case name == "stream-cut" && s.module == "anthropic_sdk":
		optional() // The input is reported.
	}
	return &sc
}
