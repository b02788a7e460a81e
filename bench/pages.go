package main

import (
	"context"
	"fmt"
	"time"
)

const storedDays = 90

// The least that the collector's table must answer for a run list and an overview. Both leave out
// prices, findings and the matching of resends, which SQL over spans cannot do.
const (
	peerRuns = `SELECT TraceId, any(ServiceName) AS service, min(Timestamp) AS start, max(Duration) AS duration,
		countIf(SpanAttributes['gen_ai.operation.name'] IN ('chat', 'execute_tool')) AS calls,
		countIf(SpanAttributes['http.request.method'] != '') AS attempts,
		sum(toUInt64OrZero(SpanAttributes['gen_ai.usage.input_tokens'])) AS input,
		sum(toUInt64OrZero(SpanAttributes['gen_ai.usage.output_tokens'])) AS output
		FROM otel_traces WHERE Timestamp >= now() - toIntervalDay(?) GROUP BY TraceId`
	peerList     = peerRuns + ` ORDER BY start DESC LIMIT 50`
	peerOverview = `SELECT service, toDate(start), count(), sum(calls), sum(attempts), countIf(attempts > calls), sum(input), sum(output)
		FROM (` + peerRuns + `) GROUP BY ALL`
)

const pageHeader = "page | first ms | median ms | p95 ms | CPU ms | load average"

// pages stores ten times the ingest scenario's spans over 90 days, and times pages on them.
func (b *bench) pages(ctx context.Context) error {
	spans := 10 * b.Spans
	err := with(ctx, b.retrylens, func(s *side) error {
		if err := s.load(ctx, flood(spans/storedDays, day), &cost{}); err != nil {
			return err
		}
		fmt.Printf("\nOne day stored, %d spans:\n", s.sent.Spans)
		return s.timePages(ctx, "/", "/runs")
	})
	if err != nil {
		return err
	}
	history := flood(spans, storedDays*day)
	err = with(ctx, b.retrylens, func(s *side) error {
		if err := s.loadHistory(ctx, history); err != nil {
			return err
		}
		var id string
		if err := s.db.QueryRow(ctx, "SELECT id FROM runs WHERE retries > 1 LIMIT 1").Scan(&id); err != nil {
			return err
		}
		err := s.timePages(ctx, "/", "/runs", "/runs/"+id, "/runs?q="+id, "/findings", "/breakers", "/cases", "/tools", "/bills", "/alerts", "/setup",
			"/bills/compare", "/what-if",
			"/?range=all", "/runs?range=all", "/runs?range=all&tool=get_order&has=retries&sort=cost", "/findings?range=all", "/tools?range=all",
			"/breakers?range=all", "/setup?range=all",
			"/costs?range=30d", "/costs?range=30d&by=user", "/costs?range=30d&by=model", "/releases")
		if err != nil {
			return err
		}
		return s.timePagesUnderLoad(ctx, b.Spans/2)
	})
	if err != nil || b.Collector == "" {
		return err
	}
	return with(ctx, b.collector(peerBatch, peerWait), func(s *side) error {
		if err := s.loadHistory(ctx, history); err != nil {
			return err
		}
		return s.timePeerQuestions(ctx)
	})
}

// loadHistory reports the cost after the first tenth and after the whole.
func (s *side) loadHistory(ctx context.Context, whole workload) error {
	first, rest := whole, whole
	first.spans, first.period = whole.spans/10, whole.period/10
	rest.spans, rest.period, rest.start, rest.seed = whole.spans-first.spans, whole.period-first.period, whole.start.Add(first.period), 2
	table(costHeader)
	var total cost
	for _, w := range []workload{first, rest} {
		if err := s.load(ctx, w, &total); err != nil {
			return err
		}
		if err := s.report(ctx, total); err != nil {
			return err
		}
	}
	return nil
}

// timeAnswers prints a row under pageHeader. The first answer finds nothing remembered, and stands apart.
func (s *side) timeAnswers(name string, repeats int, ask func() error) error {
	var first, times timings
	if err := first.time(ask); err != nil {
		return err
	}
	before := s.server.cpu() + s.engine.cpu()
	for range repeats {
		if err := times.time(ask); err != nil {
			return err
		}
	}
	cpu := (s.server.cpu() + s.engine.cpu() - before) * 1000 / float64(repeats)
	row("%s | %.0f | %.0f | %.0f | %.0f | %.1f", name, first[0], times.quantile(0.5), times.quantile(0.95), cpu, loadAverage())
	return nil
}

func (s *side) visit(ctx context.Context, path string) func() error {
	return func() error {
		_, err := s.get(ctx, path)
		return err
	}
}

func (s *side) timePages(ctx context.Context, paths ...string) error {
	table(pageHeader)
	for _, path := range paths {
		if err := s.timeAnswers("`"+path+"`", 20, s.visit(ctx, path)); err != nil {
			return err
		}
	}
	return nil
}

func (s *side) timePagesUnderLoad(ctx context.Context, spans int) error {
	table("page during full ingest | answers | median ms | p95 ms | load average")
	for i, path := range []string{"/", "/runs", "/?range=all"} {
		w := flood(spans/2, day)
		w.seed = uint64(3 + i)
		times, err := during(func() error { return s.load(ctx, w, &cost{}) }, s.visit(ctx, path))
		if err != nil {
			return err
		}
		row("`%s` | %d | %.0f | %.0f | %.1f", path, len(times), times.quantile(0.5), times.quantile(0.95), loadAverage())
	}
	return nil
}

func (s *side) timePeerQuestions(ctx context.Context) error {
	table(pageHeader)
	for _, period := range []time.Duration{day, (storedDays + 1) * day} {
		for _, question := range [][2]string{{"overview", peerOverview}, {"run list", peerList}} {
			days := int(period / day)
			ask := func() error { return s.db.Exec(ctx, question[1]+" FORMAT Null", days) }
			if err := s.timeAnswers(fmt.Sprintf("collector's %s, %d days", question[0], days), 2, ask); err != nil {
				return err
			}
		}
	}
	return nil
}
