package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"
)

// live is a load that is sent as it happens, in an export a second.
func live(perExport int, period time.Duration) workload {
	return workload{seed: 1, spans: perExport * int(period.Seconds()), perExport: perExport, connections: 64, start: time.Now(), period: period, gap: time.Second}
}

// steady measures what most teams pay: idling, and one small export a second, without budgets and with them.
func (b *bench) steady(ctx context.Context) error {
	table("load | seconds | server cores | engine cores | both | load average")
	return with(ctx, b.retrylens, func(s *side) error {
		measure := func(name string, work func() error) error {
			began, server, engine := time.Now(), s.server.cpu(), s.engine.cpu()
			err := work()
			seconds := time.Since(began).Seconds()
			server, engine = (s.server.cpu()-server)/seconds, (s.engine.cpu()-engine)/seconds
			row("%s | %.0f | %.4f | %.4f | %.4f | %.1f", name, seconds, server, engine, server+engine, loadAverage())
			return err
		}
		both := func(with string, seed uint64) error {
			w := live(20, b.Steady)
			w.seed = seed
			if err := measure("an export of 20 spans a second"+with, func() error { return s.send(ctx, w, &s.sent) }); err != nil {
				return err
			}
			if err := s.awaitAudit(ctx); err != nil {
				return err
			}
			return measure("idle"+with, func() error { return sleep(ctx, b.Steady/2) })
		}
		if err := both("", 1); err != nil {
			return err
		}
		alerts, err := s.addBudgets(ctx)
		if err == nil {
			err = both(", with two budgets", 2)
		}
		if err != nil {
			return err
		}
		return s.timeAlert(ctx, alerts)
	})
}

// addBudgets adds one per run, which only a very long run passes, and one per hour. The channel has a sign for each message.
func (s *side) addBudgets(ctx context.Context) (<-chan struct{}, error) {
	alerts := make(chan struct{}, 1000)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { alerts <- struct{}{} }))
	s.closers = append(s.closers, func() error {
		receiver.Close()
		return nil
	})
	for _, budget := range []string{`"name":"Run","metric":"cost","limit":1,"per":"run"`, `"name":"Hour","metric":"retries","limit":1000,"per":"1h"`} {
		body := fmt.Sprintf(`{%s,"notify":[{"type":"webhook","url":%q}]}`, budget, receiver.URL)
		status, answer, err := fetch(ctx, "http://"+s.pages+"/api/v1/budgets", "application/json", []byte(body))
		if err != nil || status != http.StatusCreated {
			return nil, fmt.Errorf("add a budget: %d %s (%w)", status, strings.TrimSpace(string(answer)), err)
		}
	}
	return alerts, nil
}

// timeAlert sends a run that passes its budget in the middle of a trickle, when passes are furthest apart.
func (s *side) timeAlert(ctx context.Context, alerts <-chan struct{}) error {
	trickle, costly := live(20, 15*time.Second), flood(1500, time.Hour)
	trickle.seed, costly.seed, costly.oneRun, costly.perExport = 3, 4, true, 2000
	sent := make(chan error, 1)
	go func() { sent <- s.send(ctx, trickle, &ledger{}) }()
	err := sleep(ctx, 9*time.Second)
	if err == nil {
		err = s.send(ctx, costly, &ledger{})
	}
	if err != nil {
		return err
	}
	began := time.Now()
	select {
	case <-alerts:
		fmt.Printf("\nA run that passed its budget during the trickle alerted after %.1f s.\n", time.Since(began).Seconds())
	case <-time.After(time.Minute):
		fmt.Println("\nA run that passed its budget did not alert within a minute.")
	}
	return <-sent
}
