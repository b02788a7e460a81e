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

// pageKeys is SQL for the anchors and ids of a page's runs and of one more, or empty if it has none.
// They are found by a few narrow columns, so that only the page's rows are read in full.
func (r *Reader) pageKeys(ctx context.Context, f RunFilter, p Paging) (sql string, args []any, err error) {
	w, err := f.whereAtAnyTime()
	if err != nil {
		return "", nil, err
	}
	if f.Has == setAside || f.Search != "" {
		w.add("is_run OR set_aside != ''")
	} else {
		w.add("is_run")
	}
	if p.Cursor == "" && p.Limit <= longestFirstPage && f.Search == "" {
		return r.firstPageKeys(ctx, f.Range, w, p)
	}
	w.within("start", f.Range)
	err = p.resume(w)
	return `SELECT anchor, id FROM runs FINAL` + w.String() + p.orderBy() + ` LIMIT ?`, append(w.args, p.Limit+1), err
}

// firstPageKeys picks from the first page of each block.
func (r *Reader) firstPageKeys(ctx context.Context, during Range, w *where, p Paging) (sql string, args []any, err error) {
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
	slices.SortFunc(leaders, func(a, b leader) int {
		return cmp.Or(a.key.Cmp(b.key), a.start.Compare(b.start), strings.Compare(a.id, b.id))
	})
	if p.Order == "desc" {
		slices.Reverse(leaders)
	}
	var keys []string
	for _, l := range leaders[:min(len(leaders), p.Limit+1)] {
		keys, args = append(keys, "(toDateTime(?, 'UTC'), ?)"), append(args, l.anchor, l.id)
	}
	return strings.Join(keys, ", "), args, err
}
