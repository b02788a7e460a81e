package query

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// Tool is a tool's figures in a range, and what is declared of it. The JSON names are those of the API.
type Tool struct {
	Name     string `json:"name"`
	Calls    int64  `json:"calls"`
	Attempts int64  `json:"attempts"`
	// FailedCalls never succeeded. Failures counts failed attempts by class.
	FailedCalls int64            `json:"failed_calls"`
	Failures    map[string]int64 `json:"failures"`
	// Blind marks a tool that may have made attempts that no evidence shows.
	Blind bool `json:"blind"`
	// Effect is the declared one, else the one that the newest call's telemetry states.
	Effect run.Effect `json:"effect"`
	// Writes marks a tool that was seen to write, or counted as a write.
	Writes bool `json:"writes"`
	// OpenCases counts in all time.
	OpenCases int64 `json:"open_cases"`
	// Declaration is nil when there is none. One that is InConfig cannot be edited.
	Declaration *run.Tool `json:"declaration"`
	InConfig    bool      `json:"in_config"`
}

// UndeclaredWriter reports whether the tool writes and nobody has said so, or what its timeouts mean.
func (t *Tool) UndeclaredWriter() bool { return t.Effect == run.Undeclared && t.Writes }

func (t *Tool) urgency() int {
	switch {
	case t.UndeclaredWriter():
		return 3
	case t.Effect == run.Write && t.Declaration == nil:
		return 2
	case t.Effect == run.Write:
		return 1
	}
	return 0
}

// toolSet gathers tools from several queries.
type toolSet map[string]*Tool

func (s toolSet) named(name string) *Tool {
	if s[name] == nil {
		s[name] = &Tool{Name: name, Effect: run.Undeclared, Failures: map[string]int64{}}
	}
	return s[name]
}

// Tools returns every tool that was seen in a range, is declared or has an open case, undeclared
// writers first. With a name it returns that tool alone, seen or not.
func (r *Reader) Tools(ctx context.Context, during Range, name string) ([]*Tool, error) {
	tools := toolSet{}
	if err := cmp.Or(r.addToolCalls(ctx, tools, during, name), r.addToolFailures(ctx, tools, during, name)); err != nil {
		return nil, fmt.Errorf("add up tools: %w", err)
	}
	if err := r.addToolCases(ctx, tools); err != nil {
		return nil, fmt.Errorf("count tools' cases: %w", err)
	}
	declared, err := r.declarations(ctx, `SELECT tool, in_config, declaration, author, at FROM declared_tools`)
	if err != nil {
		return nil, err
	}
	for _, d := range declared {
		tool := tools.named(d.tool)
		tool.Declaration, tool.InConfig = d.Declaration, d.InConfig
		if effect := d.Declaration.Effect; effect == run.Read || effect == run.Write {
			tool.Effect, tool.Writes = effect, effect == run.Write
		}
	}
	if name != "" {
		return []*Tool{tools.named(name)}, nil
	}
	return orEmpty(slices.SortedFunc(maps.Values(tools), func(a, b *Tool) int {
		return cmp.Or(b.urgency()-a.urgency(), cmp.Compare(b.OpenCases, a.OpenCases), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})), nil
}

func (r *Reader) addToolCalls(ctx context.Context, tools toolSet, during Range, name string) error {
	type calls struct {
		Tool
		last time.Time
	}
	w := &where{}
	w.add("is_run AND {kind} = 'tool' AND " + inBlocks)
	w.addIfSet("{name} = ?", name)
	called, err := sumsByBlock(ctx, r, targetFacts, during, `SELECT {block}, {name}, sum({calls}), sum({attempts}), sum({failed_calls}),
			sum({blind}) > 0, argMax({effect}, {last}), sum({writes}) > 0, max({last}) FROM {facts}`+w.String()+`GROUP BY block, {name}`,
		w.args, func(t *calls) []any {
			return []any{&t.Name, &t.Calls, &t.Attempts, &t.FailedCalls, &t.Blind, (*string)(&t.Effect), &t.Writes, &t.last}
		})
	slices.SortFunc(called, func(a, b calls) int { return a.last.Compare(b.last) })
	for _, c := range called {
		t := tools.named(c.Name)
		t.Calls, t.Attempts, t.FailedCalls = t.Calls+c.Calls, t.Attempts+c.Attempts, t.FailedCalls+c.FailedCalls
		t.Blind, t.Writes, t.Effect = t.Blind || c.Blind, t.Writes || c.Writes, cmp.Or(c.Effect, run.Undeclared)
	}
	return err
}

func (r *Reader) addToolFailures(ctx context.Context, tools toolSet, during Range, name string) error {
	runs := &where{}
	runs.add("is_run AND " + inBlocks)
	runs.addIfSet("has(tools, ?)", name)
	type failures struct {
		tool, class string
		count       int64
	}
	// Those that were only ever rejected, by a breaker or for their arguments, come with no class.
	failing, err := byBlock(ctx, r, during, `SELECT {block}, f.name, f.class, toInt64(count())
		FROM runs FINAL ARRAY JOIN tool_failures AS f`+runs.String()+`GROUP BY block, f.name, f.class
		UNION ALL SELECT DISTINCT {block}, arrayJoin(tools), '', toInt64(0) FROM runs FINAL`+runs.String()+`AND hasAny(classes, ['outage', 'model_error'])`,
		slices.Concat(runs.args, runs.args), func(f *failures) []any { return []any{&f.tool, &f.class, &f.count} })
	for _, f := range failing {
		if tool := tools.named(f.tool); f.count > 0 {
			tool.Failures[f.class] += f.count
		}
	}
	return err
}

func (r *Reader) addToolCases(ctx context.Context, tools toolSet) error {
	open := &where{}
	open.add("state = 'open'")
	open.in(scope.Apply(ctx), caseScope)
	rows, err := collect(ctx, r, `SELECT tool, toInt64(count()), toBool(max(kind = 'unknown_write')) FROM case_states`+open.String()+`GROUP BY tool`,
		open.args, func(t *Tool) []any { return []any{&t.Name, &t.OpenCases, &t.Writes} })
	for _, row := range rows {
		tool := tools.named(row.Name)
		tool.OpenCases, tool.Writes = row.OpenCases, tool.Writes || row.Writes
	}
	return err
}

// ToolChange is one entry in the history of a tool's declaration.
type ToolChange struct {
	// Declaration is nil where it was removed.
	Declaration *run.Tool `json:"declaration"`
	InConfig    bool      `json:"in_config"`
	By          string    `json:"by,omitempty"`
	At          time.Time `json:"at"`

	tool string
	text []byte
}

// ToolHistory returns every change to a tool's declaration, newest first.
func (r *Reader) ToolHistory(ctx context.Context, name string) ([]ToolChange, error) {
	return r.declarations(ctx, `SELECT tool, in_config, declaration, author, at FROM tool_declarations WHERE tool = ? ORDER BY at DESC`, name)
}

func (r *Reader) declarations(ctx context.Context, sql string, args ...any) ([]ToolChange, error) {
	changes, err := collect(ctx, r, sql, args, func(c *ToolChange) []any { return []any{&c.tool, &c.InConfig, &c.text, &c.By, &c.At} })
	for i := range changes {
		if c := &changes[i]; len(c.text) > 0 {
			err = cmp.Or(err, json.Unmarshal(c.text, &c.Declaration))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read declarations: %w", err)
	}
	return changes, nil
}
