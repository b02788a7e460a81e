package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

const (
	day = 24 * time.Hour
	// peerBatch and the connections of flood keep the collector's inserts large, which is where it is cheapest.
	peerBatch, peerWait = 50_000, "5s"
)

// flood is spans over the period up to now, in exports of the SDKs' default size.
func flood(spans int, period time.Duration) workload {
	return workload{seed: 1, spans: spans, perExport: 512, connections: 128, start: time.Now().Add(-period), period: period}
}

// contenders is retrylens, then the collector if there is one.
func (b *bench) contenders(batch int, wait string) []starter {
	if b.Collector == "" {
		return []starter{b.retrylens}
	}
	return []starter{b.retrylens, b.collector(batch, wait)}
}

// compare gives each side the same load in turn.
func compare(ctx context.Context, w workload, sides ...starter) error {
	table(costHeader)
	for _, start := range sides {
		err := with(ctx, start, func(s *side) error {
			var c cost
			if err := s.load(ctx, w, &c); err != nil {
				return err
			}
			return s.report(ctx, c)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) ingest(ctx context.Context) error {
	return compare(ctx, flood(b.Spans, day), b.contenders(peerBatch, peerWait)...)
}

func (b *bench) dense(ctx context.Context) error {
	w := flood(b.Spans, day)
	w.dense, w.connections = true, 256
	return compare(ctx, w, b.contenders(peerBatch, peerWait)...)
}

func (b *bench) prompts(ctx context.Context) error {
	w := flood(b.Spans/10, day)
	w.promptBytes, w.connections = 20_000, 16
	return compare(ctx, w, b.contenders(w.connections*w.perExport, "1s")...)
}

// longRun sends one trace in small exports, at three sizes, while short runs arrive beside it.
// The last size is past the most that one audit reads.
func (b *bench) longRun(ctx context.Context) error {
	table("spans in the run | wall s | load average | server CPU-s | engine CPU-s | server MB | marked cut | other runs | visible after, median ms | slowest ms")
	for _, spans := range []int{24_000, 96_000, 120_000} {
		if err := with(ctx, b.retrylens, func(s *side) error { return s.loadLongRun(ctx, spans) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *side) loadLongRun(ctx context.Context, spans int) error {
	w := flood(spans, day)
	w.oneRun, w.perExport, w.connections = true, 100, 4
	s.finish = s.awaitBacklog
	var c cost
	var shortRuns ledger
	waits, err := during(func() error { return s.load(ctx, w, &c) }, func() error {
		short := flood(1, time.Minute)
		short.seed = uint64(2 + shortRuns.Runs)
		if err := s.send(ctx, short, &shortRuns); err != nil {
			return err
		}
		return until(ctx, func() (bool, error) {
			visible, err := s.count(ctx, fmt.Sprintf("SELECT uniqExact(id) FROM runs WHERE start >= fromUnixTimestamp(%d)", w.start.Add(day/2).Unix()))
			return visible == uint64(shortRuns.Runs), err
		})
	})
	if err != nil {
		return err
	}
	body, err := s.get(ctx, "/api/v1/gaps")
	if err != nil {
		return err
	}
	var gaps struct {
		CutRuns int `json:"cut_runs"`
	}
	err = json.Unmarshal(body, &gaps)
	row("%d | %.1f | %.1f | %.1f | %.1f | %.0f | %t | %d | %.0f | %.0f", s.sent.Spans, c.wall, loadAverage(), c.server, c.engine,
		s.server.peakMB(), gaps.CutRuns > 0, shortRuns.Runs, waits.quantile(0.5), waits.quantile(1))
	return err
}
