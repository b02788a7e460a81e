package live

import (
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
)

// An openLimit is a figure that the audit is known to get wrong. The right value stays the
// expectation, and the test reports each miss. docs/reference/instrumentation.md lists them for users.
type openLimit struct {
	// where matches stack/mode/scene.
	where   string
	figures []string
	why     string
	seen    atomic.Bool
}

var openLimits = []*openLimit{
	{
		where: `(node|openai-otel|anthropic)/run\+default/(stream-cut|model-error)`, figures: []string{"retries", "layers", "skipped tries"},
		why: "a model span with no root span is a run by itself, so neither the loop around it nor a refused tool call is seen",
	},
	{
		where: "anthropic-openllmetry/(default|snippet)/(healthy-stream|stream-cut)", figures: []string{"runs", "retries", "layers"},
		why: "OpenLLMetry makes no span for Anthropic's asynchronous messages.stream",
	},
	{
		where: "((openai-agents|mcp|google-adk)/default|mcp/tap)/(model-error|outage)", figures: []string{"tool attempts", "retries"},
		why: "a tool span that hides why it was refused passes for an attempt",
	},
}

// wrong fails the test, unless the miss is an open limit.
func (c checker) wrong(figure string, got, want any) {
	c.Helper()
	for _, limit := range openLimits {
		where := regexp.MustCompile("^" + limit.where + "$")
		if slices.Contains(limit.figures, figure) && where.MatchString(c.stack.name+"/"+string(c.mode)+"/"+c.scene.name) {
			limit.seen.Store(true)
			c.Logf("open limit: %s = %v, want %v: %s", figure, got, want, limit.why)
			return
		}
	}
	c.Errorf("%s = %v, want %v", figure, got, want)
}

func checkLimitsAreOpen(t *testing.T) {
	for _, limit := range openLimits {
		if !limit.seen.Load() {
			t.Errorf("no recording shows this limit, so take it off the list and out of the manual: %s", limit.why)
		}
	}
}
