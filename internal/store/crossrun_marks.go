package store

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// A mark is a row of the table marks.
type mark struct {
	key         uint64
	run, minute uint32
	arrived     int64
}

// markKey is short, as a chance match only costs a look at a run.
func markKey(key *crossrun.Key) uint64 { return uint64(key.Hash) >> 16 }

// markedRun is ClickHouse's CRC32.
func markedRun(id *string) uint32 { return crc32.ChecksumIEEE([]byte(*id)) }

func (f *Filing) mark(row *Row, entry crossrun.Entry) {
	const day = 24 * time.Hour
	m := mark{run: markedRun(&row.Run.ID), arrived: row.Arrived.Truncate(day).Add(day - time.Second).Unix()}
	if entry.Unfiled {
		m.minute = row.Anchor / 60
	}
	for i := range entry.Marks {
		m.key = markKey(&entry.Marks[i])
		f.marks = append(f.marks, m)
	}
}

func (s *Store) writeMarks(ctx context.Context, marks []mark) error {
	if len(marks) == 0 {
		return nil
	}
	return s.Insert(ctx, "marks",
		ColumnOf("key", marks, func(m *mark) uint64 { return m.key }),
		ColumnOf("run", marks, func(m *mark) uint32 { return m.run }),
		ColumnOf("minute", marks, func(m *mark) uint32 { return m.minute }),
		ColumnOf("arrived", marks, func(m *mark) int64 { return m.arrived }),
	)
}

// Sharing implements crossrun.Archive, for all stored runs but some.
func (r *SummaryReader) Sharing(ctx context.Context, keys []crossrun.Key, but []string) (map[crossrun.Key][]*crossrun.Summary, error) {
	// A key that many runs share has their summaries filed, all but the first's.
	const mostPerKey = 8
	marked := map[uint64]bool{}
	var anchors, runs []uint32
	err := r.store.EachRow(ctx, func(rows driver.Rows) error {
		var m mark
		err := rows.Scan(&m.key, &m.run, &m.minute)
		if marked[m.key] = true; m.minute > 0 {
			anchors, runs = append(anchors, m.minute*60), append(runs, m.run)
		}
		return err
	}, `SELECT key, run, minute FROM marks PREWHERE key IN ? WHERE run NOT IN ? ORDER BY minute DESC LIMIT ? BY key`,
		valuesOf(keys, markKey), valuesOf(but, markedRun), mostPerKey)
	found := map[crossrun.Key][]*crossrun.Summary{}
	for i := 0; i < len(keys) && len(marked) > 0; i++ {
		if marked[markKey(&keys[i])] {
			found[keys[i]] = nil
		}
	}
	if err == nil && len(runs) > 0 {
		err = r.store.EachRow(ctx, func(rows driver.Rows) error {
			var stored *run.Run
			if err := rows.Scan(Detail{&stored}); err != nil {
				return err
			}
			return r.addUnfiled(found, stored)
		}, `SELECT `+WholeRun+` FROM runs FINAL PREWHERE anchor IN (SELECT toDateTime(arrayJoin(?), 'UTC')) AND CRC32(id) IN ?
			WHERE unfiled SETTINGS max_block_size = 64`, anchors, runs)
	}
	if err != nil {
		return nil, fmt.Errorf("look for other runs under the same keys: %w", err)
	}
	return found, nil
}

// addUnfiled gives the keys that found has a stored run's summaries, as they would read if they were filed.
func (r *SummaryReader) addUnfiled(found map[crossrun.Key][]*crossrun.Summary, stored *run.Run) error {
	trace, _ := evidence.ParseTraceID(stored.ID) // The audit wrote it.
	for _, summary := range crossrun.Summarise(stored) {
		keys := slices.DeleteFunc(summary.Keys, func(key crossrun.Key) bool { _, wanted := found[key]; return !wanted })
		if len(keys) == 0 {
			continue
		}
		if r.bytes > mostSummaryBytes || len(r.read) >= mostSummaries {
			r.Cut = true
			return nil
		}
		body, err := summaries.Append(nil, summary)
		if err == nil {
			summary, err = r.decode(summaryID{string(trace[:]), string(body), summary.At.UnixNano()})
		}
		if err != nil {
			return err
		}
		for _, key := range keys {
			found[key] = append(found[key], summary)
		}
	}
	return nil
}
