package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

// saveTimeout ends a write on a connection that has gone silent.
const saveTimeout = 5 * time.Minute

// Sync pulls the last days from admin APIs.
type Sync struct {
	APIs []*API
	// Days counts today.
	Days    int
	Account string
	// Save imports a report. It is not called for one without figures.
	Save func(context.Context, *bill.Import, []bill.Line) error
}

// Once pulls every report. One that fails is left out whole, and the others are still saved.
func (s *Sync) Once(ctx context.Context) error {
	today := bill.DayOf(time.Now())
	period := bill.Period{From: today.To.AddDate(0, 0, -s.Days), To: today.To}
	var failures []error
	for _, api := range s.APIs {
		for _, r := range api.reports {
			if err := s.pull(ctx, api, r, period); err != nil {
				failures = append(failures, fmt.Errorf("%s %s: %w", api.name, r.name, err))
			}
		}
	}
	return errors.Join(failures...)
}

func (s *Sync) pull(ctx context.Context, api *API, r report, period bill.Period) error {
	pages, err := api.fetch(ctx, &r, period)
	if err != nil || len(pages) == 0 {
		return err
	}
	file, err := export.Read(bytes.NewReader(pages), sheet.Options{})
	if err != nil || len(file.Series) == 0 {
		return err
	}
	if file.Unfit != nil {
		return file.Unfit
	}
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	return s.Save(ctx, &bill.Import{Name: api.name + " " + r.name, Account: s.Account, Synced: true, Summary: file.Summary}, file.Lines)
}

// Every syncs now and after each interval, until ctx ends.
func (s *Sync) Every(ctx context.Context, interval time.Duration, log *slog.Logger) {
	for {
		if err := s.Once(ctx); err != nil && ctx.Err() == nil {
			log.Error("bill sync failed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}
