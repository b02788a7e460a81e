package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// longestFirstPage bounds the runs that are remembered of each block.
const longestFirstPage = 100

// pageOfRuns returns a page's runs and one more. They are found by a few narrow columns, so that
// only the page's rows are read in full.
func (r *Reader) pageOfRuns(ctx context.Context, f RunFilter, p Paging) ([]RunEntry, error) {
	w, err := f.whereAtAnyTime()
	if err != nil {
		return nil, err
	}
	if f.Has == setAside || f.Search != "" {
		w.add("is_run OR set_aside != ''")
	} else {
		w.add("is_run")
	}
	if p.Cursor == "" && p.Limit <= longestFirstPage && f.Search == "" {
		return r.firstPage(ctx, f.Range, w, p)
	}
	w.within("start", f.Range)
	w.inPickedScope(ctx)
	if err := p.resume(w); err != nil {
		return nil, err
	}
	return collect(ctx, r, `SELECT `+entryColumns(p)+` FROM runs FINAL
		PREWHERE (anchor, id) IN (SELECT anchor, id FROM runs FINAL`+w.String()+p.orderBy()+` LIMIT ?)`+p.orderBy(), append(w.args, p.Limit+1), (*RunEntry).fields)
}

// firstPage picks from the first page of each block.
func (r *Reader) firstPage(ctx context.Context, during Range, w *where, p Paging) ([]RunEntry, error) {
	type leader struct {
		anchor uint32
		id     string
		key    decimal.Decimal
		start  time.Time
	}
	w.add(inBlocks)
	leaders, err := byBlock(ctx, r, during, `SELECT {block}, toUInt32(anchor), id, toDecimal128(`+sortKeys[p.Sort].value+`, 18), start
		FROM runs FINAL`+w.String()+p.orderBy()+` LIMIT ? BY block`, append(w.args, p.Limit+1),
		func(l *leader) []any { return []any{&l.anchor, &l.id, &l.key, &l.start} })
	if err != nil || len(leaders) == 0 {
		return []RunEntry{}, err
	}
	slices.SortFunc(leaders, func(a, b leader) int {
		return cmp.Or(a.key.Cmp(b.key), a.start.Compare(b.start), strings.Compare(a.id, b.id))
	})
	if p.Order == "desc" {
		slices.Reverse(leaders)
	}
	var keys []string
	var args []any
	rank := map[string]int{}
	for i, l := range leaders[:min(len(leaders), p.Limit+1)] {
		keys, args, rank[l.id] = append(keys, "(toDateTime(?, 'UTC'), ?)"), append(args, l.anchor, l.id), i
	}
	columns := entryColumns(p) + ` FROM runs FINAL PREWHERE (anchor, id) IN (` + strings.Join(keys, ", ") + `)`
	if p.Sort == "start" {
		return collect(ctx, r, `SELECT `+columns+p.orderBy(), args, (*RunEntry).fields)
	}
	// In any other order the runs lie far apart and seldom change, so they are worth remembering too.
	entries, err := byBlock(ctx, r, Range{}, `SELECT {block}, `+columns+` WHERE {blocks}`, args, (*RunEntry).fields)
	slices.SortFunc(entries, func(a, b RunEntry) int { return rank[a.ID] - rank[b.ID] })
	return entries, err
}
