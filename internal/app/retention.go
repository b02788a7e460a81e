package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/retrylens/retrylens/internal/store"
)

var defaultRetention = store.Retention{EvidenceDays: 30, RunDays: 400}

// RetentionOptions holds the flags of retention. One that is absent keeps what the database has.
type RetentionOptions struct {
	EvidenceDays *int `group:"Storage" placeholder:"DAYS" help:"Days to keep spans and log records after they arrive (default: as last set; 30 at first)."`
	RunDays      *int `group:"Storage" placeholder:"DAYS" help:"Days to keep audited runs after they arrive (default: as last set; 400 at first)."`
}

func (a *App) checkRetention(context.Context) error {
	o := &a.Options
	for _, days := range []*int{o.EvidenceDays, o.RunDays} {
		if days != nil && (*days < 1 || *days > store.MostDays) {
			return errors.New("--evidence-days and --run-days must be from 1 to 3650")
		}
	}
	if o.EvidenceDays != nil && o.RunDays != nil && *o.RunDays < *o.EvidenceDays {
		return errors.New("--run-days cannot be less than --evidence-days")
	}
	return nil
}

// applyRetention deletes nothing unless a flag asks for it.
func (a *App) applyRetention(ctx context.Context) error {
	stored, err := a.Store.Retention(ctx)
	if err != nil {
		return err
	}
	kept := stored
	// A backup that does not say how long it was kept can hold more than the defaults allow.
	if stored.EvidenceDays == 0 || stored.RunDays == 0 {
		if kept, err = a.Store.Covering(ctx, defaultRetention); err != nil {
			return err
		}
	}
	wanted := kept
	if days := a.Options.EvidenceDays; days != nil {
		wanted.EvidenceDays = *days
	}
	wanted.RunDays = max(wanted.RunDays, wanted.EvidenceDays)
	if days := a.Options.RunDays; days != nil {
		wanted.RunDays = *days
	}
	if wanted.RunDays < wanted.EvidenceDays {
		return OptionError{fmt.Errorf("--run-days cannot be less than --evidence-days, which is %d for this database", wanted.EvidenceDays)}
	}
	switch {
	case wanted.EvidenceDays < kept.EvidenceDays || wanted.RunDays < kept.RunDays:
		records, runs, err := a.Store.Expiring(ctx, wanted)
		if err != nil {
			return err
		}
		if stored != (store.Retention{}) || records+runs > 0 {
			a.log.Warn("the retention is shortened, and older data will be deleted",
				"evidence_days", wanted.EvidenceDays, "run_days", wanted.RunDays, "records_deleted", records, "runs_deleted", runs)
		}
	case wanted != stored && wanted != defaultRetention:
		a.log.Info("the retention is set; --evidence-days and --run-days change it", "evidence_days", wanted.EvidenceDays, "run_days", wanted.RunDays)
	}
	return a.Store.SetRetention(ctx, wanted)
}
