package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/run"
)

// A verdict is the runs of one scene, taken together.
type verdict struct {
	run.Totals
	runs     []*run.Run
	calls    []run.Call
	skipped  int
	findings []string
	blind    bool
}

func (p *played) verdict(runs []*run.Run) *verdict {
	v := &verdict{}
	for _, r := range runs {
		if !r.IsRun() || r.Start.Before(p.From) || !r.Start.Before(p.To) {
			continue
		}
		v.Add(&r.Totals)
		v.runs, v.calls, v.skipped = append(v.runs, r), append(v.calls, r.Calls...), v.skipped+len(r.Skipped)
		v.blind = v.blind || len(r.Visibility.Blind) > 0
		for _, finding := range r.Findings {
			v.findings = append(v.findings, finding.Rule)
		}
	}
	return v
}

// check holds the runs of each scene against its ledger and its script.
func check(t *testing.T, s *stack, m mode, all []played, runs []*run.Run) {
	for _, p := range all {
		t.Run(p.Scene, func(t *testing.T) {
			c := checker{t, s, m, s.script(p.Scene), &p, p.verdict(runs)}
			if len(c.runs) == 0 {
				c.wrong("runs", 0, "at least one")
				return
			}
			c.attempts()
			c.tokens()
			c.falseFindings()
			if m.isHooked() {
				c.dollars()
			}
			if m == snippet || m == everything || m.isHooked() {
				c.story()
			}
			if p.Scene == "resume" && (len(c.runs) != 2 || c.runs[0].Task != "resume" || c.runs[1].Task != "resume") {
				t.Errorf("%d runs, want two of one task", len(c.runs))
			}
		})
	}
}

type checker struct {
	*testing.T
	stack  *stack
	mode   mode
	scene  *scene
	ledger *played
	*verdict
}

func (c checker) equal(what string, got, want any) {
	c.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		c.wrong(what, got, want)
	}
}

// toolTries is what the ledger means in attempts. With no tool span, each request stands for itself.
func (p *played) toolTries(s *stack, m mode) int64 {
	if m == tapOnly || m == tap && s.handWritten {
		return p.ToolRequests
	}
	return p.ToolRequests + int64(s.script(p.Scene).beyondRequests)
}

func (c checker) attempts() {
	models, tools := c.ledger.ModelRequests, c.ledger.toolTries(c.stack, c.mode)
	switch {
	case c.mode.exact():
		c.equal("model attempts", c.ModelAttempts, models)
		c.equal("tool attempts", c.ToolAttempts, tools)
	case c.ModelAttempts > models:
		c.wrong("model attempts", c.ModelAttempts, fmt.Sprint("at most ", models))
	case c.ToolAttempts > tools:
		c.wrong("tool attempts", c.ToolAttempts, fmt.Sprint("at most ", tools))
	case (c.ModelAttempts < models || c.ToolAttempts < tools) && !c.blind:
		c.Errorf("%d of %d model and %d of %d tool attempts show, and no run is blind", c.ModelAttempts, models, c.ToolAttempts, tools)
	}
	guessed := slices.ContainsFunc(c.calls, func(call run.Call) bool { return call.ByOrder && call.Blind })
	if c.Retries > int64(c.scene.retries) && !guessed {
		c.wrong("retries", c.Retries, fmt.Sprint("at most ", c.scene.retries))
	}
}

// tokens equal the bill, unless the runs say that some are missing, hidden, or of a try whose fate is not known.
func (c checker) tokens() {
	got, billed := [2]int64{c.InputTokens, c.OutputTokens}, [2]int64{c.ledger.InputTokens, c.ledger.OutputTokens}
	if got[0] > billed[0] || got[1] > billed[1] || c.UsageMissingAttempts == 0 && !c.blind && !c.partlyCounted() {
		c.equal("tokens in and out", got, billed)
	}
}

func (v *verdict) partlyCounted() bool {
	return slices.ContainsFunc(v.calls, func(c run.Call) bool {
		return slices.ContainsFunc(c.Attempts, func(a run.Attempt) bool { return a.Usage != nil && a.Usage.LowerBound || a.Failure == run.Unclassified })
	})
}

func (c checker) falseFindings() {
	for _, rule := range c.findings {
		if !slices.Contains(c.scene.must, rule) && !slices.Contains(c.scene.may, rule) {
			c.Errorf("false finding %s", rule)
		}
	}
}

// story checks all that the script knows beyond the counts.
func (c checker) story() {
	c.equal("retries", c.Retries, c.scene.retries)
	c.equal("skipped tries", c.skipped, c.scene.skipped)
	c.equal("unknown writes", c.UnknownWrites, c.scene.unknownWrites)
	c.equal("blind", c.blind, c.scene.staysBlind)
	for _, rule := range c.scene.must {
		if !slices.Contains(c.findings, rule) {
			c.Errorf("no finding %s", rule)
		}
	}
	var class run.Class
	var longest run.Call
	for _, call := range c.calls {
		class = cmp.Or(class, call.Attempts[0].Failure)
		if len(call.Attempts) > len(longest.Attempts) {
			longest = call
		}
	}
	if c.scene.class != "" {
		c.equal("first failure", class, c.scene.class)
	}
	var layers []string
	for _, layer := range longest.Layers {
		layers = append(layers, fmt.Sprintf("%s×%g", layer.Name, layer.Factor))
	}
	c.equal("layers", strings.Join(layers, " "), c.layers())
}

func (c checker) layers() string {
	if c.mode == snippet && c.scene.layers == "app×3" {
		return "unknown×3" // Nothing but its log line names a loop within a tool.
	}
	if strings.HasSuffix(c.stack.name, "langgraph") {
		return strings.ReplaceAll(c.scene.layers, "step", "framework")
	}
	if c.mode.isHooked() && c.stack.name == "crewai" && c.scene.name == "quota" {
		return "framework×3 sdk×3" // Only the stack shows that the loop is CrewAI's.
	}
	if c.mode.isHooked() {
		return strings.ReplaceAll(c.scene.layers, "step", "app")
	}
	// Two loops of one library in one place cannot be told apart.
	return strings.NewReplacer("step×3 app×3", "app×9", "step", "app").Replace(c.scene.layers)
}
