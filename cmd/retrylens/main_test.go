package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/retrylens/retrylens/internal/store/engine"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

type withEngine struct{ m *testing.M }

func (w withEngine) Run() int { return enginetest.Run(w.m) }

func TestMain(m *testing.M) {
	engine.RunIfChild()
	testscript.Main(withEngine{m}, map[string]func(){"retrylens": main})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	recorded, err := filepath.Abs("../../testdata/recorded")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RECORDED", recorded)
			env.Setenv("RETRYLENS_ENGINE_LIBRARY", enginetest.Library(t))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status CODE ARGS... runs retrylens and checks its exit code.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				code := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("retrylens", args[1:]...)); ok {
					code = exit.ExitCode()
				}
				if strconv.Itoa(code) != args[0] {
					ts.Fatalf("exit code %d, want %s", code, args[0])
				}
			},
		},
	})
}
