package live

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	remedy "github.com/retrylens/retrylens/internal/snippet"
)

var installLine = regexp.MustCompile(`(?m)^(?:#|//) ((?:pip|npm) install .*)$`)

// A project is a new folder in which someone follows /setup to the letter.
type project struct {
	*testing.T
	dir string
	env []string
	// modules are the files that were pasted, in order.
	modules []string
}

// newProject has installed only the agent's own library.
func newProject(t *testing.T, install string) *project {
	p := &project{T: t, dir: t.TempDir()}
	p.env = append(os.Environ(), "PATH="+p.dir+"/.venv/bin:"+absolute(t, ".envs/uv/bin")+":"+os.Getenv("PATH"))
	p.env = append(p.env, quiet...)
	p.shell("uv venv --quiet --python 3.11 && npm init --yes")
	p.install(install)
	return p
}

// install gives pip's lines to uv, which takes the same words and is quicker.
func (p *project) install(line string) { p.shell(strings.Replace(line, "pip ", "uv pip ", 1)) }

func (p *project) shell(line string) string {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 10*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "sh", "-c", line)
	command.Dir, command.Env = p.dir, p.env
	output, err := command.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (p *project) write(name, text string) {
	must(p.T, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

func (p *project) paste(s remedy.Snippet) {
	if path.Ext(s.File) == ".env" {
		return
	}
	p.write(s.File, s.Code)
	p.modules = append(p.modules, strings.TrimSuffix(s.File, path.Ext(s.File)))
	for _, line := range installLine.FindAllStringSubmatch(s.Code, -1) {
		p.install(line[1])
	}
}

// These install what a user would get today, so they are not pinned and not in the quick run.
func skipUnlessWhole(t *testing.T) {
	if !*live || testing.Short() {
		t.Skip("live/run runs it")
	}
}

func TestLivePastedSnippets(t *testing.T) {
	skipUnlessWhole(t)
	for id, agent := range map[string]struct{ install, command, file string }{
		"python": {"pip install openai", "python", "agent.py"},
		"nodejs": {"npm install openai@6", "node", "agent.js"},
	} {
		t.Run(id, func(t *testing.T) {
			p, server := newProject(t, agent.install), apptest.Start(t)
			language, _ := remedy.LanguageOf(id)
			for _, s := range language.All() {
				p.paste(s)
			}
			p.write(agent.file, readFile(t, "pasted/"+agent.file))
			provider := &scripted.Provider{Faults: unavailable.Times(2)}
			p.env = append(p.env, "OPENAI_BASE_URL="+serve(t, provider), "OPENAI_API_KEY="+apiKey, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.OTLP)
			if output := p.shell(agent.command + " " + agent.file + " " + strings.Join(p.modules, " ")); output != "refused\ndone\n" {
				t.Errorf("the agent printed:\n%s", output)
			}
			server.WaitAudited()
			runs, billed := servedRuns(server), provider.Ledger().Billed()
			if len(runs) != 1 {
				t.Fatalf("%d runs", len(runs))
			}
			if r := runs[0]; r.ModelAttempts != 3 || r.ToolAttempts != 1 || r.InputTokens != billed.Input || r.OutputTokens != billed.Output {
				t.Errorf("%+v, billed %+v", r.Totals, billed)
			}
		})
	}
}

// TestLive plays each recipe's scenes in a pinned environment, which could hide a missing package.
func TestLiveRecipesNeedOnlyTheirInstallLines(t *testing.T) {
	skipUnlessWhole(t)
	python, _ := remedy.LanguageOf("python")
	for _, recipe := range python.Frameworks() {
		t.Run(recipe.File, func(t *testing.T) {
			s := stacks[slices.IndexFunc(stacks, func(s stack) bool { return s.recipe == recipe.File })]
			p := newProject(t, "pip install "+s.library)
			for _, s := range python.All() {
				if s.File == "model_spans.py" {
					s = recipe
				}
				p.paste(s)
			}
			if output := p.shell("python -c 'import " + strings.Join(p.modules, ", ") + "'"); output != "" {
				t.Errorf("loading the files printed:\n%s", output)
			}
		})
	}
}
