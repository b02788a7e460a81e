package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/compact"
)

const (
	// fewSummaries are read sooner than the nearest can be picked from them.
	fewSummaries = 1000
	// mostSummaries and mostSummaryBytes bound what one batch reads.
	mostSummaries    = 100_000
	mostSummaryBytes = 16 << 20
)

var summaries = compact.For[crossrun.Summary]()

// slot is the start of the table's key.
type slot struct{ period, key int64 }

// slotOf cuts time into periods of a few reaches, so that a lookup needs one or two.
func slotOf(key crossrun.Key, at int64) slot {
	width := max(4*int64(key.Reach/time.Second), 1)
	return slot{at / int64(time.Second) / width * width, key.Hash}
}

// SummaryReader reads the stored summaries for one batch of runs.
type SummaryReader struct {
	// Cut says that the batch's bound was reached, and that some summaries were left out.
	Cut bool

	store *Store
	read  map[summaryID]*crossrun.Summary
	bytes int
}

type summaryID struct {
	run, body string
	at        int64
}

// NewSummaryReader returns a reader that has read nothing yet.
func (s *Store) NewSummaryReader() *SummaryReader {
	return &SummaryReader{store: s, read: map[summaryID]*crossrun.Summary{}}
}

// Count is how many summaries have been read.
func (r *SummaryReader) Count() int { return len(r.read) }

// stretch is a slot's time from one want to the next, with how many rows are wanted at either end.
type stretch struct {
	slot
	from        int64
	first, last uint64
}

func stretchesOf(wants []crossrun.Want) (stretches []stretch, keys map[slot]crossrun.Key) {
	keys = make(map[slot]crossrun.Key, len(wants))
	var starts []stretch
	for _, want := range wants {
		reach := int64(want.Key.Reach)
		for _, s := range slices.Compact([]slot{slotOf(want.Key, want.At-reach), slotOf(want.Key, want.At+reach)}) {
			keys[s], starts = want.Key, append(starts, stretch{slot: s, from: want.At, first: uint64(want.Nearest)})
		}
	}
	slices.SortFunc(starts, func(a, b stretch) int {
		return cmp.Or(cmp.Compare(a.period, b.period), cmp.Compare(a.key, b.key), cmp.Compare(a.from, b.from), cmp.Compare(b.first, a.first))
	})
	for _, start := range slices.CompactFunc(starts, func(a, b stretch) bool { return a.slot == b.slot && a.from == b.from }) {
		if len(stretches) == 0 || stretches[len(stretches)-1].slot != start.slot {
			stretches = append(stretches, stretch{slot: start.slot, from: math.MinInt64})
		}
		stretches[len(stretches)-1].last = start.first
		stretches = append(stretches, start)
	}
	return stretches, keys
}

const inSlots = `PREWHERE (period, key) IN (SELECT period, key FROM stretches)`

// Nearest implements crossrun.Archive.
func (r *SummaryReader) Nearest(ctx context.Context, wants []crossrun.Want) (map[crossrun.Key][]*crossrun.Summary, error) {
	stretches, keys := stretchesOf(wants)
	ctx, err := withTable(ctx, "stretches",
		ColumnOf("period", stretches, func(s *stretch) int64 { return s.period }),
		ColumnOf("key", stretches, func(s *stretch) int64 { return s.key }),
		ColumnOf("since", stretches, func(s *stretch) int64 { return s.from }),
		ColumnOf("firsts", stretches, func(s *stretch) uint64 { return s.first }),
		ColumnOf("lasts", stretches, func(s *stretch) uint64 { return s.last }))
	if err != nil {
		return nil, err
	}
	rows, whole, err := r.rows(ctx, inSlots+` WHERE NOT withdrawn`, fewSummaries)
	if err == nil && !whole {
		// The nearest are picked by the key alone, so no other body is read.
		rows, whole, err = r.rows(ctx, `PREWHERE (period, key, at, run, nth) IN (
			SELECT period, key, at, run, nth FROM (
				SELECT period, key, at, run, nth, firsts, lasts,
					row_number() OVER (stretch ORDER BY at, run, nth) AS from_first, count() OVER stretch + 1 - from_first AS from_last
				FROM (SELECT period, key, at, run, nth FROM summaries FINAL `+inSlots+` WHERE NOT withdrawn) AS s
				ASOF JOIN stretches AS w ON s.period = w.period AND s.key = w.key AND s.at >= w.since
				WINDOW stretch AS (PARTITION BY period, key, since))
			WHERE from_first <= firsts OR from_last <= lasts
			ORDER BY least(from_first, from_last) LIMIT `+fmt.Sprint(mostSummaries+1)+`)`, mostSummaries)
		r.Cut = r.Cut || !whole
	}
	found := map[crossrun.Key][]*crossrun.Summary{}
	for i := 0; i < len(rows) && err == nil; i++ {
		var summary *crossrun.Summary
		summary, err = r.decode(rows[i].summaryID)
		key := keys[rows[i].slot]
		found[key] = append(found[key], summary)
	}
	if err != nil {
		return nil, fmt.Errorf("read summaries: %w", err)
	}
	return found, nil
}

type summaryRow struct {
	slot
	summaryID
}

// rows reads those that meet the clauses, and reports whether they all fit.
func (r *SummaryReader) rows(ctx context.Context, clauses string, most int) (found []summaryRow, whole bool, err error) {
	bytes, whole := r.bytes, true
	err = r.store.EachRow(ctx, func(rows driver.Rows) error {
		var row summaryRow
		err := rows.Scan(&row.period, &row.key, &row.at, &row.run, &row.body)
		if bytes += len(row.body); bytes > mostSummaryBytes || len(found) == most {
			whole = false
		} else {
			found = append(found, row)
		}
		return err
	}, `SELECT period, key, at, run, body FROM summaries FINAL `+clauses+` LIMIT ? SETTINGS max_block_size = 2048`, most+1)
	return found, whole, err
}

func (r *SummaryReader) decode(id summaryID) (*crossrun.Summary, error) {
	if r.read[id] == nil {
		summary, err := summaries.Decode([]byte(id.body))
		if err != nil {
			return nil, err
		}
		summary.Run, summary.At = evidence.TraceID([]byte(id.run)).String(), time.Unix(0, id.at).UTC()
		r.read[id], r.bytes = summary, r.bytes+len(id.body)
	}
	return r.read[id], nil
}

// FirstSuccesses answers gaps from the attempts of all stored runs but some. There is at most one success a gap.
func (s *Store) FirstSuccesses(ctx context.Context, gaps []crossrun.Gap, but []string) ([]crossrun.Success, error) {
	// A run that began earlier still than this is not searched.
	const longestRun = int64(2 * time.Hour)
	type gap = crossrun.Gap
	times := valuesOf(gaps, func(g *gap) int64 { return g.At })
	ctx, err := withTable(ctx, "gaps", Column{"since", times},
		ColumnOf("service", gaps, func(g *gap) string { return g.Service }),
		ColumnOf("target", gaps, func(g *gap) string { return g.Target }),
		ColumnOf("kind", gaps, func(g *gap) string {
			if g.OfInstance {
				return "of " + g.Instance
			}
			return ""
		}))
	if err != nil {
		return nil, err
	}
	var found []crossrun.Success
	first, last := max(slices.Min(times), 0), max(slices.Max(times), 0)
	err = s.EachRow(ctx, func(rows driver.Rows) error {
		var success crossrun.Success
		var kind string
		err := rows.Scan(&success.Service, &success.Target, &kind, &success.Run, &success.At, &success.End)
		if instance, ok := strings.CutPrefix(kind, "of "); ok {
			success.OfInstance, success.Instance = true, instance
		}
		found = append(found, success)
		return err
	}, `SELECT service, target, kind, argMin(id, (began, id)), min(began), argMin(ended, (began, id))
		FROM (
			SELECT id, toString(service) AS service, toString(a_name) AS target, toUnixTimestamp64Nano(a_start) AS began, began + a_duration_ns AS ended,
				arrayJoin(if(a_opens = 1, ['', concat('of ', instance)], [concat('of ', instance)])) AS kind
			FROM runs FINAL`+AllAttempts("name", "start", "duration_ns", "failed", "opens")+`
			PREWHERE (anchor, id) IN (
				SELECT anchor, id FROM runs
				WHERE start BETWEEN fromUnixTimestamp64Nano(toInt64(?)) AND fromUnixTimestamp64Nano(toInt64(?))
					AND toUnixTimestamp64Nano(start) + duration_ns >= ? AND service IN (SELECT service FROM gaps) AND id NOT IN ?)
			WHERE NOT a_failed AND a_name IN (SELECT target FROM gaps)) AS a
		ASOF JOIN gaps AS g ON a.service = g.service AND a.target = g.target AND a.kind = g.kind AND a.began >= g.since
		GROUP BY service, target, kind, since ORDER BY service, target, kind, since`, max(first-longestRun, 0), last, first, but)
	if err != nil {
		return nil, fmt.Errorf("find successes between failures: %w", err)
	}
	return found, nil
}
