package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

type auditCommand struct {
	otlpFiles `embed:""`
	JSON      bool   `help:"Print the totals and every run as JSON."`
	Config    string `placeholder:"FILE" help:"YAML file with prices, the tool table and budgets."`

	MaxRetries   *int     `group:"Gate" placeholder:"N" help:"Exit 1 if a run has more retries, the model's repeats and corrections included."`
	FailOn       []string `group:"Gate" placeholder:"RULE" help:"Exit 1 if a run has a finding of one of these rules."`
	baselineFlag `embed:"" group:"Gate"`
}

type baselineFlag struct {
	Baseline string `placeholder:"FILE" predictor:"file" help:"An earlier JSON report. Fail only on what is new or worse; alone, on any such finding."`
}

// readBaseline returns nil when the flag is not set.
func (f baselineFlag) readBaseline() (*report.Baseline, error) {
	if f.Baseline == "" {
		return nil, nil
	}
	file, err := os.Open(f.Baseline)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	defer file.Close()
	baseline, err := report.ReadBaseline(file)
	if err != nil {
		return nil, fmt.Errorf("--baseline %s: %w", f.Baseline, err)
	}
	return baseline, nil
}

func (c *auditCommand) Run(ctx context.Context) error {
	offline, err := newOfflineAudit(c.Config, c.MaxRetries, c.FailOn, c.baselineFlag)
	if err != nil {
		return err
	}
	var all []evidence.Record
	_, err = c.read(ctx, ingest.Files{Keep: offline.keep}, func(records []evidence.Record) error {
		all = append(all, records...)
		return nil
	})
	if err != nil {
		return err
	}
	result, err := offline.of(all)
	if err != nil {
		return err
	}
	write := result.WriteText
	if c.JSON {
		write = result.WriteJSON
	}
	if err := write(os.Stdout); err != nil || offline.gate == nil {
		return err
	}
	return verdict(result)
}

// An offlineAudit needs no database.
type offlineAudit struct {
	settings audit.Settings
	budgets  []budget.Budget
	keep     scrub.Keep
	// gate is nil when no condition was set.
	gate *report.Gate
}

func newOfflineAudit(configFile string, maxRetries *int, failOn []string, earlier baselineFlag) (*offlineAudit, error) {
	declared, err := config.Load(configFile)
	if err != nil {
		return nil, badInput{err}
	}
	baseline, err := earlier.readBaseline()
	if err != nil {
		return nil, badInput{err}
	}
	offline := &offlineAudit{
		keep:     declared.KeepAttributes,
		settings: audit.Settings{Prices: declared.PriceBook().Catalogue(), Tools: declared.Tools, Naming: declared.Naming},
		budgets:  alert.Budgets(declared.Triggers),
	}
	if offline.gate, err = report.NewGate(maxRetries, failOn, offline.budgets, baseline); err != nil {
		return nil, badInput{err}
	}
	for _, t := range declared.Triggers {
		if t.IsBudget() && t.Window() > 0 {
			warn("the budget “%s” is not checked: only serve checks one per %s", t.Name, t.Unit())
		}
	}
	return offline, nil
}

// of returns a report even with an error, which says that the gate had nothing to check.
func (o *offlineAudit) of(records []evidence.Record) (result *report.Report, err error) {
	traces := audit.All(records, o.settings)
	crossrun.Amend(traces)
	for i := range o.budgets {
		rule.ApplyBudget(&o.budgets[i], traces, nil)
	}
	result = report.New(traces)
	if o.gate != nil {
		if result.Breaches, err = o.gate.Check(result.Runs); err != nil {
			return result, badInput{err}
		}
	}
	return result, nil
}

// verdict ends the report with the gate's result, on standard error.
func verdict(result *report.Report) error {
	for _, breach := range result.Breaches {
		warn("%s: run %s: %s", breach.Check, breach.RunID, breach.Message)
	}
	if slices.ContainsFunc(result.Runs, func(r *run.Run) bool { return len(r.Visibility.Blind) > 0 }) {
		warn("some runs are blind: the gate cannot count the retries that their telemetry hides")
	}
	if len(result.Breaches) > 0 {
		return fmt.Errorf("the gate failed on %s", format.Plural(len(result.Breaches), "check"))
	}
	warn("the gate passed for %s", format.Plural(len(result.Runs), "run"))
	return nil
}
