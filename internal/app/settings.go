package app

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/auditor"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// auditConfig is the part of the config that audits depend on. It is stored, so that every
// process audits alike, and therefore holds no secret.
type auditConfig struct {
	price.Book
	Tools  run.ToolTable `json:"tools,omitempty"`
	Naming scope.Scope   `json:"naming,omitzero"`
}

func parseAuditConfig(stored string) (c auditConfig, err error) {
	if stored != "" {
		if err := json.Unmarshal([]byte(stored), &c); err != nil {
			return c, fmt.Errorf("read the stored config: %w", err)
		}
	}
	return c, nil
}

func (a *App) loadConfig(context.Context) (err error) {
	a.Config, err = config.Load(a.Options.Config)
	return err
}

func (a *App) givenConfig() auditConfig {
	return auditConfig{a.Config.PriceBook(), a.Config.Tools, a.Config.Naming}
}

func (a *App) newAuditor(context.Context) error {
	a.Auditor = auditor.New(a.Store, a.log)
	a.Auditor.Stages = a.stages()
	a.Auditor.Hurried = func(ctx context.Context) bool {
		triggers, err := a.Store.Triggers(ctx)
		return err != nil || len(triggers) > 0 || a.keeper != nil && a.keeper.Enforces(ctx)
	}
	a.Auditor.Settings = func(ctx context.Context, revision store.Revision) (audit.Settings, error) {
		c, err := parseAuditConfig(revision.Config)
		if err != nil {
			return audit.Settings{}, err
		}
		prices, err := a.Store.Catalogue(ctx)
		if err != nil {
			return audit.Settings{}, err
		}
		tools, err := a.Store.ToolTable(ctx)
		return audit.Settings{Prices: prices, Tools: tools, Naming: c.Naming}, err
	}
	return nil
}

// publish makes c the config of all later audits.
func (a *App) publish(ctx context.Context, c auditConfig) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := a.Store.DeclareFromConfig(ctx, c.Tools); err != nil {
		return err
	}
	return a.Store.ReviseConfig(ctx, string(text), a.serves)
}

// publishServeConfig also audits again the runs whose tools the file now declares otherwise.
// Prices reach history only through reaudit.
func (a *App) publishServeConfig(ctx context.Context) error {
	before, err := a.Store.ConfigTools(ctx)
	if err != nil {
		return err
	}
	return a.despiteFullDisk(ctx, "store the config", func(ctx context.Context) error {
		err := a.publish(ctx, a.givenConfig())
		if changed := changedTools(before, a.Config.Tools); len(changed) > 0 && err == nil {
			_, err = a.Auditor.Reaudit(ctx, "hasAny(tools, ?)", changed)
		}
		return err
	})
}

func changedTools(before, after run.ToolTable) (names []string) {
	for _, table := range []run.ToolTable{before, after} {
		for name, tool := range table {
			if !reflect.DeepEqual(before[name], after[name]) {
				names = append(names, name, tool.Compensation)
			}
		}
	}
	return names
}
