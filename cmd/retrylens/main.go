// Command retrylens audits the retries of LLM agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/internal/store/engine"
)

type commands struct {
	Run     runCommand     `cmd:"" help:"Run a Python or Node agent, unchanged, and audit every attempt that it makes."`
	Serve   serveCommand   `cmd:"" help:"Receive OTLP, audit it, and serve the pages and the API."`
	Demo    demoCommand    `cmd:"" help:"Serve from a throwaway folder, with agents that run against a faulty provider."`
	Audit   auditCommand   `cmd:"" help:"Audit files of traces, with no server or database."`
	Import  importCommand  `cmd:"" help:"Store files of traces and audit them."`
	Reaudit reauditCommand `cmd:"" help:"Audit all stored runs again, with today's prices, tools and rules."`
	Prices  pricesCommand  `cmd:"" help:"Update the price list."`
	Bill    billCommand    `cmd:"" help:"Read, import and pull providers' bills."`
	SQL     sqlCommand     `cmd:"" name:"sql" help:"Query the views of runs, attempts and findings, whether or not serve is running."`
	Erase   eraseCommand   `cmd:"" help:"Remove one user's runs, evidence and the arguments of their cases."`
	Backup  backupCommand  `cmd:"" help:"Write the whole database to one file, whether or not serve is running."`
	Restore restoreCommand `cmd:"" help:"Load a backup into an empty database."`

	Logs logFlags `embed:""`

	Completion kongplete.InstallCompletions `cmd:"" help:"Print the lines that add completion to your login shell."`
	Version    kong.VersionFlag             `env:"-" help:"Print the version."`
}

// The exit codes beside 0.
const (
	exitFailure  = 1
	exitBadInput = 2
)

// badInput marks an error in the command line or in a file that it names.
type badInput struct{ error }

func main() {
	engine.RunIfChild()
	err := execute(os.Args[1:])
	if err == nil {
		return
	}
	if logsJSON() {
		slog.Error(err.Error()) //nolint:gosec // The JSON handler escapes it.
	} else {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			warn("%s", line)
		}
	}
	if _, bad := errors.AsType[badInput](err); bad {
		os.Exit(exitBadInput)
	}
	os.Exit(exitFailure)
}

func execute(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	var line commands
	parser := newParser(ctx, &line)
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return badInput{fmt.Errorf("%w (see retrylens --help)", err)}
	}
	slog.SetDefault(line.Logs.logger())
	return command.Run()
}

func newParser(ctx context.Context, line *commands) *kong.Kong {
	return kong.Must(line,
		kong.Name("retrylens"),
		kong.Description("retrylens shows what an LLM agent really attempted, what it cost, and what to change."),
		kong.DefaultEnvars("RETRYLENS"),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Vars{"version": versionLine()},
	)
}

// warn writes a line to standard error. It may quote users' text.
func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "retrylens:", report.Plain(fmt.Sprintf(format, args...)))
}
