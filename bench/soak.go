package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/retrylens/retrylens/internal/store"
)

const (
	soakSpansPerSecond = 200
	// A soak has so many periods. Each has a row, and each but the last ends with a kill.
	soakPeriods = 6
)

var soakPages = []string{"/", "/runs", "/findings", "/costs", "/tools", "/?range=all"}

// soak keeps up a steady load with page views and budgets, and kills the server now and then. In the end the totals must be exact.
func (b *bench) soak(ctx context.Context) error {
	return with(ctx, b.retrylens, func(s *side) error {
		alerts, err := s.addBudgets(ctx)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		s.mayBeDown = true
		sent := make(chan error, 1)
		go func() { sent <- s.send(ctx, live(soakSpansPerSecond, b.Soak), &s.sent) }()
		table("minutes | lag: median s | most s | page: median ms | slowest ms | server MB | engine MB | most parts | cores | load average")
		for period := 1; period <= soakPeriods && err == nil; period++ {
			if err = s.observe(ctx, b.Soak/soakPeriods, period); err == nil && period < soakPeriods {
				err = b.killAndRestart(ctx, s)
			}
		}
		if err == nil {
			err = <-sent
		}
		if err == nil {
			err = s.awaitAudit(ctx)
		}
		if err == nil {
			fmt.Printf("\nThe totals are exact for %d spans in %d runs, after %d kills. Alert messages: %d.\n", s.sent.Spans, s.sent.Runs, soakPeriods-1, len(alerts))
		}
		return err
	})
}

// observe looks at the lag, the parts and a page every few seconds, and prints a row.
func (s *side) observe(ctx context.Context, length time.Duration, period int) error {
	// It is no multiple of the gap between passes.
	const gap = 4700 * time.Millisecond
	var lags, views timings
	var mostParts uint64
	began, cpu := time.Now(), s.server.cpu()+s.engine.cpu()
	for i := 0; time.Since(began) < length; i++ {
		var lag time.Duration
		parts, err := s.count(ctx, "SELECT count() FROM system.parts WHERE active")
		if err == nil {
			lag, err = (&store.Store{Conn: s.db}).AuditLag(ctx)
		}
		if err == nil {
			err = views.time(s.visit(ctx, soakPages[i%len(soakPages)]))
		}
		if err == nil {
			err = sleep(ctx, gap)
		}
		if err != nil {
			return err
		}
		lags, mostParts = append(lags, lag.Seconds()), max(mostParts, parts)
	}
	row("%.0f | %.1f | %.1f | %.0f | %.0f | %.0f | %.0f | %d | %.3f | %.1f", float64(period)*length.Minutes(), lags.quantile(0.5), lags.quantile(1),
		views.quantile(0.5), views.quantile(1), s.server.peakMB(), s.engine.peakMB(), mostParts,
		(s.server.cpu()+s.engine.cpu()-cpu)/time.Since(began).Seconds(), loadAverage())
	return nil
}

func (b *bench) killAndRestart(ctx context.Context, s *side) error {
	server, err := os.FindProcess(int(s.server))
	if err == nil {
		err = server.Kill()
	}
	if err == nil {
		// The engine ends with its parent.
		err = until(ctx, func() (bool, error) { return s.engine.peakMB() == 0, nil })
	}
	if err == nil {
		err = os.Remove(filepath.Join(s.dir, "engine-address"))
	}
	if err != nil {
		return err
	}
	return b.retrylens(ctx, s)
}
