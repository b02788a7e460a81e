package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/audit/rule"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/report"
	"github.com/retrylens/retrylens/internal/run"
)

type auditCommand struct {
	otlpFiles `embed:""`
	JSON      bool   `help:"Print the totals and every run as JSON."`
	Config    string `placeholder:"FILE" help:"YAML file with prices, the tool table and budgets."`

	MaxRetries *int     `group:"Gate" placeholder:"N" help:"Exit 1 if a run has more retries, the model's repeats and corrections included."`
	FailOn     []string `group:"Gate" placeholder:"RULE" help:"Exit 1 if a run has a finding of one of these rules."`
}

func (c *auditCommand) Run(ctx context.Context) error {
	declared, err := config.Load(c.Config)
	if err != nil {
		return badInput{err}
	}
	budgets := alert.Budgets(declared.Triggers)
	checks, err := report.NewGate(c.MaxRetries, c.FailOn, budgets)
	if err != nil {
		return badInput{err}
	}
	for _, t := range declared.Triggers {
		if t.IsBudget() && t.Window() > 0 {
			warn("the budget “%s” is not checked: only serve checks one per %s", t.Name, t.Unit())
		}
	}
	var all []evidence.Record
	_, err = c.read(ctx, func(records []evidence.Record) error {
		all = append(all, records...)
		return nil
	})
	if err != nil {
		return err
	}
	traces := audit.All(all, audit.Settings{Prices: price.New(declared.Prices), Tools: declared.Tools})
	crossrun.Amend(traces)
	for i := range budgets {
		rule.ApplyBudget(&budgets[i], traces, nil)
	}
	result := report.New(traces)
	if checks != nil {
		if result.Breaches, err = checks.Check(result.Runs); err != nil {
			return badInput{err}
		}
	}
	write := result.WriteText
	if c.JSON {
		write = result.WriteJSON
	}
	if err := write(os.Stdout); err != nil || checks == nil {
		return err
	}
	return verdict(result)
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
