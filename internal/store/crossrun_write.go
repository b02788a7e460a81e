package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/zeebo/xxh3"

	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/compact"
)

// Filed lists where a run's summaries are.
type Filed struct {
	// Digest changes with any of them.
	Digest int64    `json:"digest"`
	Places []filing `json:"places"`
}

type filing struct {
	Key crossrun.Key `json:"key"`
	At  int64        `json:"at"`
}

var filedLists = compact.For[Filed]()

// Wants asks for the stored summaries around the listed ones.
func (f Filed) Wants() []crossrun.Want {
	return valuesOf(f.Places, func(p *filing) crossrun.Want { return crossrun.Want{Key: p.Key, At: p.At, Nearest: p.Key.Nearest} })
}

func listSlot(row *Row) slot { return slot{int64(row.Anchor), int64(xxh3.HashString(row.Run.ID))} }

// Filed returns what earlier audits of the rows' runs have filed, by id.
func (s *Store) Filed(ctx context.Context, rows []Row) (map[string]Filed, error) {
	found := map[string]Filed{}
	if len(rows) == 0 {
		return found, nil
	}
	ctx, err := withTable(ctx, "lists",
		ColumnOf("period", rows, func(r *Row) int64 { return listSlot(r).period }),
		ColumnOf("key", rows, func(r *Row) int64 { return listSlot(r).key }))
	if err == nil {
		err = s.EachRow(ctx, func(rows driver.Rows) error {
			var trace, body []byte
			if err := rows.Scan(&trace, &body); err != nil {
				return err
			}
			list, err := filedLists.Decode(body)
			found[evidence.TraceID(trace).String()] = orZero(list)
			return err
		}, `SELECT run, body FROM summaries FINAL PREWHERE (period, key) IN lists`)
	}
	if err != nil {
		return nil, fmt.Errorf("read what was filed: %w", err)
	}
	return found, nil
}

// Filing is a change to the stored summaries.
type Filing struct {
	rows  []filingRow
	marks []mark
}

type filingRow struct {
	position
	of *RowHeader
	// body is nil to withdraw the row.
	body []byte
}

type position struct {
	slot
	at  int64
	run evidence.TraceID
	nth uint32
}

// IsEmpty reports whether no summary changes.
func (f *Filing) IsEmpty() bool { return len(f.rows) == 0 }

// Replace puts a run's summaries in the place of those that were filed, unless they are the same. It returns where they then are.
func (f *Filing) Replace(row *Row, earlier Filed, entry crossrun.Entry) (Filed, error) {
	f.mark(row, entry)
	var list Filed
	var bodies [][]byte
	for _, summary := range entry.Summaries {
		body, err := summaries.Append(nil, summary)
		if err != nil {
			return list, fmt.Errorf("%w in a summary: %w", ErrUnstorable, err)
		}
		for _, key := range summary.Keys {
			place := filing{key, summary.At.UnixNano()}
			list.Places, bodies = append(list.Places, place), append(bodies, body)
			// A sum is the same in any order.
			list.Digest += int64(xxh3.HashSeed(body, uint64(31*key.Hash+place.At)))
		}
	}
	if list.Digest == earlier.Digest {
		return list, nil
	}
	trace, _ := evidence.ParseTraceID(row.Run.ID) // The audit wrote it.
	header := row.RowHeader
	add := func(at position, body []byte) { f.rows = append(f.rows, filingRow{at, &header, body}) }
	taken := map[position]bool{}
	for i, at := range positionsOf(trace, list.Places) {
		taken[at] = true
		add(at, bodies[i])
	}
	for _, at := range positionsOf(trace, earlier.Places) {
		if !taken[at] {
			add(at, nil)
		}
	}
	body, err := filedLists.Append(nil, &list)
	add(position{slot: listSlot(row), run: trace}, body)
	return list, err
}

func positionsOf(trace evidence.TraceID, places []filing) []position {
	seen := make(map[position]uint32, len(places))
	return valuesOf(places, func(p *filing) position {
		first := position{slot: slotOf(p.Key, p.At), at: p.At, run: trace}
		at := first
		at.nth = seen[first]
		seen[first]++
		return at
	})
}

// File makes a change. The summaries are one insert, and a run's lie on one shard, so they change whole or not at all.
func (s *Store) File(ctx context.Context, f *Filing) error {
	if err := s.writeMarks(ctx, f.marks); err != nil || f.IsEmpty() {
		return err
	}
	type row = filingRow
	return s.Insert(ctx, "summaries",
		ColumnOf("period", f.rows, func(r *row) int64 { return r.period }),
		ColumnOf("key", f.rows, func(r *row) int64 { return r.key }),
		ColumnOf("at", f.rows, func(r *row) int64 { return r.at }),
		ColumnOf("run", f.rows, func(r *row) []byte { return r.run[:] }),
		ColumnOf("nth", f.rows, func(r *row) uint32 { return r.nth }),
		ColumnOf("version", f.rows, func(r *row) uint64 { return r.of.Version }),
		ColumnOf("arrived", f.rows, func(r *row) int64 { return r.of.Arrived.Unix() }),
		ColumnOf("withdrawn", f.rows, func(r *row) bool { return r.body == nil }),
		ColumnOf("body", f.rows, func(r *row) string { return string(r.body) }),
	)
}
