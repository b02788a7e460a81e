package query_test

import (
	"errors"
	"fmt"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestToolsPutUndeclaredWritersFirst(t *testing.T) {
	// A model of the same name must add nothing to the tool.
	namesake := run.Target{Kind: run.ModelTarget, Name: "lookup"}
	busy := storetest.Run(2, storetest.Call(namesake, noon, 5), storetest.Call(storetest.Tool, noon, 3), storetest.Call(storetest.Tool, noon))
	busy.Skipped = []run.Skipped{{Target: run.Target{Kind: run.ToolTarget, Name: "shut"}, Reason: run.BreakerOpen}}
	reader, s := stored(t, storetest.Doubtful(1, noon, 2), busy)
	if _, err := s.Declare(t.Context(), "refund", run.Tool{Effect: run.Write}, ""); err != nil {
		t.Fatal(err)
	}
	for during, want := range map[query.Range][]string{
		{}: {"pay undeclared true 1 2 1 map[unknown_write:2] 1", "refund write true 0 0 0 map[] 0",
			"lookup undeclared false 2 4 0 map[transient:2] 0", "shut undeclared false 0 0 0 map[] 0"},
		{To: noon}: {"pay undeclared true 0 0 0 map[] 1", "refund write true 0 0 0 map[] 0"},
	} {
		tools, err := reader.Tools(t.Context(), during, "")
		var got []string
		for _, x := range tools {
			got = append(got, fmt.Sprintf("%s %s %v %d %d %d %v %d", x.Name, x.Effect, x.Writes, x.Calls, x.Attempts, x.FailedCalls, x.Failures, x.OpenCases))
		}
		if diff := gocmp.Diff(want, got); diff != "" || err != nil {
			t.Error(diff, err)
		}
	}
}

func TestConfigWinsWhileItNamesTheTool(t *testing.T) {
	d := newDocket(t)
	inForce := func(want run.Effect) {
		t.Helper()
		if table, err := d.store.ToolTable(t.Context()); err != nil || table["pay"].Effect != want {
			t.Errorf("in force: %v, %v; want %q", table, err, want)
		}
	}
	d.declare(run.Write)
	for range 2 {
		d.must(d.store.DeclareFromConfig(t.Context(), run.ToolTable{"pay": {Effect: run.Read, Rejections: []string{"closed"}}}))
	}
	if _, err := d.store.Declare(t.Context(), "pay", run.Tool{}, ""); !errors.Is(err, store.ErrDeclaredInConfig) {
		t.Errorf("editing gave %v", err)
	}
	inForce(run.Read)
	d.must(d.store.DeclareFromConfig(t.Context(), nil))
	inForce(run.Write)
	d.declare("")
	inForce("")
	history, err := d.reader.ToolHistory(t.Context(), "pay")
	var got []string
	for _, change := range history {
		got = append(got, fmt.Sprint(change.InConfig, change.Declaration != nil))
	}
	if diff := gocmp.Diff([]string{"false false", "true false", "true true", "false true"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestDeclaringTouchesTheRunsOfToolAndCompensation(t *testing.T) {
	_, s := stored(t, storetest.Doubtful(1, noon, 1), storetest.Run(2, storetest.Call(storetest.Tool, noon)), storetest.Run(3, storetest.Call(storetest.Model, noon)))
	for i, step := range []struct {
		tool run.Tool
		runs int
	}{{run.Tool{Compensation: "lookup"}, 2}, {run.Tool{Optional: true}, 2}, {run.Tool{}, 1}} {
		runs, err := s.Declare(t.Context(), "pay", step.tool, "")
		revision, _ := s.Revision(t.Context())
		if err != nil || runs != step.runs || int(revision.Number) != i+1 {
			t.Errorf("%+v touched %d runs at revision %d: %v", step, runs, revision.Number, err)
		}
	}
}
