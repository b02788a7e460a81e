package live

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const snippets = "../internal/snippet"

// quiet turns off all that the libraries would send beyond this machine.
var quiet = []string{
	"CREWAI_DISABLE_TELEMETRY=true", "CREWAI_TRACING_ENABLED=false", "CREWAI_DISABLE_VERSION_CHECK=true", "CREWAI_TESTING=true",
	"LANGSMITH_TRACING=false", "ANONYMIZED_TELEMETRY=false", "OTEL_NODE_RESOURCE_DETECTORS=env",
	"LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOCAL_AUTOROUTER_PRESETS=True",
	"LITELLM_LOCAL_BLOG_POSTS=True", "LITELLM_LOCAL_POLICY_TEMPLATES=True", "AWS_EC2_METADATA_DISABLED=true",
}

// An agent is a process that plays the scenes that it is sent.
type agent struct {
	scenes  *json.Encoder
	replies *json.Decoder
	log     string
	// end has the process run out of scenes, and waits for it.
	end func() error
}

func absolute(t *testing.T, path string) string {
	t.Helper()
	found, err := filepath.Abs(path)
	must(t, err)
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// startAgent gives the agent the tap's snippet, with models in the place of the tap's usual address.
func startAgent(t *testing.T, s *stack, m mode, otlp, models string, moreEnv ...string) *agent {
	t.Helper()
	words := []string{absolute(t, ".envs/"+s.env+"/bin/python"), absolute(t, "python/play.py"), s.module, cmp.Or(s.recipe, s.instrumentation)}
	switch s.env {
	case "node":
		words = []string{"node", absolute(t, "node/play.js")}
	case "hooked":
		words = []string{"node", absolute(t, "hooked/play.mjs"), s.module}
	case "claude", "vercel":
		words = []string{"node", absolute(t, s.env+"/play.js")}
	case "plots":
		words = []string{words[0], absolute(t, "python/play_plots.py"), s.module}
	case "go":
		words = []string{absolute(t, ".envs/golang")}
	}
	settings := readFile(t, snippets+"/tap.env")
	if m == snippet || m.telemetry() == everything {
		settings += readFile(t, snippets+"/content.env") + readFile(t, snippets+"/claude-code.env")
	}

	env := append(exported(settings, models), "OTEL_EXPORTER_OTLP_ENDPOINT="+otlp, "OTEL_SERVICE_NAME="+s.name,
		"AWS_ENDPOINT_URL_BEDROCK_RUNTIME="+models+"/bedrock")
	if s.instrumentation != "" && !s.tracedTwice() || m == tapOnly {
		env = append(env, "ANTHROPIC_OPEN_TELEMETRY=false")
	}
	if m.isHooked() {
		words = append([]string{absolute(t, ".envs/retrylens"), "run", "--server", otlp, "--"}, words...)
		env = append(env, "RETRYLENS_ROOT="+absolute(t, "."))
	}
	return launch(t, append(words, string(m.telemetry())), append(env, moreEnv...))
}

// exported turns a snippet of shell settings into an environment.
func exported(settings, models string) []string {
	return strings.Fields(strings.NewReplacer("export ", "", "http://127.0.0.1:4319", models).Replace(settings))
}

// launch starts a process in a home of its own, with made-up keys. It ends with the test.
func launch(t *testing.T, words, env []string) *agent {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir = t.TempDir()
	command.Env = slices.Concat([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + command.Dir, "PYTHONPATH=" + absolute(t, snippets+"/python"),
		"NODE_PATH=" + absolute(t, snippets+"/node") + string(os.PathListSeparator) + absolute(t, "node/node_modules"),
		"OPENAI_API_KEY=" + apiKey, "ANTHROPIC_API_KEY=" + apiKey, "GOOGLE_API_KEY=" + apiKey,
		"AWS_ACCESS_KEY_ID=scripted", "AWS_SECRET_ACCESS_KEY=" + apiKey, "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1",
	}, quiet, env)
	log, err := os.Create(filepath.Join(command.Dir, "log"))
	must(t, err)
	command.Stderr = log
	in, err := command.StdinPipe()
	must(t, err)
	out, err := command.StdoutPipe()
	must(t, err)
	if err := command.Start(); err != nil {
		t.Fatalf("%v: live/run sets the environments up", err)
	}
	t.Cleanup(func() {
		cancel()
		_ = command.Wait() // It was killed.
		_ = log.Close()
	})
	return &agent{json.NewEncoder(in), json.NewDecoder(out), log.Name(), func() error { return cmp.Or(in.Close(), command.Wait()) }}
}

// play returns once the scene's telemetry is exported, with the error that the agent ended on.
func (a *agent) play(t *testing.T, sc *scene, m mode, toolsURL string) string {
	t.Helper()
	// To the tap, a request that equals one that failed in an earlier scene would be its resend.
	plan := object{"task": sc.name, "tools_url": toolsURL + "/" + sc.name, "instructions": instructions, "prompt": prompt + " " + sc.name, "tools": sc.tools(), "spans": m.rooted()}
	maps.Copy(plan, sc.agent)
	var reply struct{ Error string }
	if err := cmp.Or(a.scenes.Encode(plan), a.replies.Decode(&reply)); err != nil {
		t.Fatalf("%s: %v\n%s", sc.name, err, readFile(t, a.log))
	}
	return reply.Error
}
