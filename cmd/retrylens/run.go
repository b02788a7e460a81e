package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/capture"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/report"
)

type runCommand struct {
	Server       string   `placeholder:"URL" help:"Send the records to this server's OTLP/HTTP port as they happen, and print no audit."`
	IngestToken  string   `placeholder:"TOKEN" help:"The server's ingest token."`
	Service      string   `placeholder:"NAME" help:"The service's name. The default is OTEL_SERVICE_NAME, else the name of this folder."`
	Tap          []string `placeholder:"NAME=URL" help:"For other languages: start a private tap in front of this URL, and set NAME_BASE_URL. Repeatable."`
	MaxCost      string   `placeholder:"USD" help:"Refuse the command's model requests once they have cost this much in all."`
	MaxRetries   string   `placeholder:"N" help:"Refuse the command's model requests once it needs more retries than this in all, of models and tools and in every layer."`
	Config       string   `placeholder:"FILE" help:"YAML file with prices, the tool table and budgets."`
	Report       string   `placeholder:"FILE" help:"Write the JSON of audit --json to this file."`
	FailOn       []string `placeholder:"RULE" help:"Exit 1 if the command succeeded and a run has a finding of one of these rules."`
	HooksDir     string   `placeholder:"DIR" help:"Unpack the hooks in this folder, which every process of the command must be able to read. The default is /var/tmp."`
	baselineFlag `embed:""`

	Command []string `arg:"" passthrough:"partial" predictor:"file" help:"The command and its arguments."`
}

// Run ends the process as the command ended, unless that succeeded and the gate did not.
func (c *runCommand) Run() error {
	if c.Command[0] == "--" {
		c.Command = c.Command[1:]
	}
	if len(c.Command) == 0 {
		return badInput{errors.New("name the command to run, as in: retrylens run -- python agent.py")}
	}
	offline, err := newOfflineAudit(c.Config, nil, c.FailOn, c.baselineFlag)
	if err != nil {
		return err
	}
	budgets, err := c.budgets(offline)
	if err != nil {
		return badInput{err}
	}
	// The file is made first, so that a wrong path costs no run and a killed one leaves no stale report.
	if err := c.writeReport(nil); err != nil {
		return badInput{err}
	}
	audits := c.Server == "" || c.Report != "" || offline.gate != nil
	captured, err := capture.Run(capture.Options{
		Command: c.Command, Service: c.Service, Server: c.Server, Token: c.IngestToken, Taps: c.Tap,
		Budgets: budgets, Audit: offline.settings, HooksDir: c.HooksDir, Keep: audits, Warn: warn,
	})
	if failed, ok := errors.AsType[capture.StartError](err); ok {
		warn("%v", err)
		failed.Exit.Repeat()
	}
	if _, bad := errors.AsType[capture.OptionError](err); bad {
		return badInput{err}
	} else if err != nil {
		return err
	}

	var result *report.Report
	if audits {
		result, _ = offline.of(captured.Records) // Its one error is that there are no runs.
		c.present(result)
	}
	sawNothing := captured.Seen == 0 || audits && len(result.Runs) == 0
	if sawNothing {
		warn("saw no model or tool call. The hooks work in Python 3.10+ and Node 20+; other programs need --tap.")
	}
	for _, loss := range captured.Losses {
		warn("%s", loss)
	}
	if captured.Refusals != "" {
		warn("%s", captured.Refusals)
	}
	switch {
	case offline.gate == nil:
	case sawNothing:
		err = badInput{errors.New("--fail-on has nothing to check")}
	default:
		err = verdict(result)
	}
	if captured.Exit.Code != 0 {
		captured.Exit.Repeat()
	}
	return err
}

// budgets returns the limits of the flags, and the config's that observe or block.
func (c *runCommand) budgets(offline *offlineAudit) (budgets []budget.Budget, err error) {
	for _, flag := range []struct {
		name, limit string
		metric      budget.Metric
	}{{"--max-cost", c.MaxCost, budget.Cost}, {"--max-retries", c.MaxRetries, budget.Retries}} {
		if flag.limit == "" {
			continue
		}
		b := budget.Budget{Name: flag.name, Metric: flag.metric, Per: enforce.PerCommand, Action: budget.Block}
		if b.Limit, err = flag.metric.ParseLimit(flag.limit); err != nil {
			return nil, fmt.Errorf("%s: %w", flag.name, err)
		}
		budgets = append(budgets, b)
	}
	for _, b := range offline.budgets {
		if b.Decides() {
			budgets = append(budgets, b)
		}
	}
	return budgets, nil
}

// present never fails: the command's work is done, and its exit code stands.
func (c *runCommand) present(result *report.Report) {
	if err := c.writeReport(result); err != nil {
		warn("%v", err)
	}
	if c.Server == "" && len(result.Runs) > 0 {
		fmt.Fprintln(os.Stderr)
		_ = result.WriteText(os.Stderr)
	}
}

// writeReport leaves the file empty for a nil result.
func (c *runCommand) writeReport(result *report.Report) error {
	if c.Report == "" {
		return nil
	}
	file, err := os.Create(c.Report)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	if result != nil {
		err = result.WriteJSON(file)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}
