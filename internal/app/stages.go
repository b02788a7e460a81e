package app

import (
	"context"

	"github.com/retrylens/retrylens/internal/auditor"
)

// stages is what becomes of every batch of audited runs, in order.
func (a *App) stages() []auditor.NamedStage {
	stage := func(name string, process auditor.StageFunc) auditor.NamedStage {
		return auditor.NamedStage{Name: name, Stage: process}
	}
	return []auditor.NamedStage{
		stage("checking across runs", a.Auditor.CheckAcrossRuns),
		stage("applying budgets", a.amendBudgets),
		stage("storing", a.Auditor.WriteRuns),
		stage("telling the gates", a.whileServing(a.tellKeeper)),
		stage("filing summaries", a.Auditor.FileSummaries),
		stage("rechecking among replicas", a.Auditor.RecheckAmongReplicas),
		stage("raising alerts", a.whileServing(a.raiseAlerts)),
		stage("asking for a rollup", a.whileServing(a.askForRollup)),
		stage("counting", a.whileServing(a.countAudits)),
	}
}

// whileServing leaves a stage out of the commands that only store and audit.
func (a *App) whileServing(process auditor.StageFunc) auditor.StageFunc {
	if a.serves {
		return process
	}
	return func(context.Context, *auditor.Batch) error { return nil }
}
