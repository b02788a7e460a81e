package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// A block is the rows of the runs table whose anchors lie in one day or, for today and yesterday,
// one hour. A run never leaves its block, so what holds for each block can be added up.
type block struct {
	from, to uint32
	// state changes with every row that is added to the block or removed from it.
	state blockState
	// first and last are the earliest and the latest start, in any version of a run.
	first, last time.Time
}

type blockState struct{ rows, stamps uint64 }

// A survey is all blocks, in order.
type survey struct {
	blocks []block
	// blockOf is SQL for the from of a row's block.
	blockOf string
}

func (r *Reader) survey(ctx context.Context) (s survey, err error) {
	const hourSeconds, daySeconds = 3600, 86400
	hourly := uint32(time.Now().Unix()/daySeconds-1) * daySeconds
	blockOf := func(at string) string {
		return fmt.Sprintf("toUInt32(toUInt32(%[1]s) - toUInt32(%[1]s) %% if(toUInt32(%[1]s) < %d, %d, %d))", at, hourly, daySeconds, hourSeconds)
	}
	s.blockOf = blockOf("anchor")
	// The inner query is the table's projection, and reads no run.
	s.blocks, err = collect(ctx, r, `SELECT `+blockOf("hour")+` AS block, sum(rows), sum(stamps), min(first), max(last)
		FROM (SELECT toStartOfHour(anchor) AS hour, count() AS rows, sum(stamp) AS stamps, min(start) AS first, max(start) AS last FROM runs GROUP BY hour)
		GROUP BY block ORDER BY block`,
		nil, func(b *block) []any { return []any{&b.from, &b.state.rows, &b.state.stamps, &b.first, &b.last} })
	for i := range s.blocks {
		if b := &s.blocks[i]; b.from < hourly {
			b.to = b.from + daySeconds
		} else {
			b.to = b.from + hourSeconds
		}
	}
	return s, err
}

// about makes a question's SQL read the runs of some blocks, in order, that started in a range.
func (s survey) about(sql string, blocks []block, during Range) string {
	// Neighbours share a condition, which keeps the query short.
	var stretches []block
	for i, b := range blocks {
		if i == 0 || s.place(b) > s.place(blocks[i-1])+1 {
			stretches = append(stretches, b)
		}
		stretches[len(stretches)-1].to = b.to
	}
	var ranges []string
	for _, b := range stretches {
		ranges = append(ranges, fmt.Sprintf("anchor >= toDateTime(%d) AND anchor < toDateTime(%d)", b.from, b.to))
	}
	return strings.NewReplacer("{block}", s.blockOf+" AS block", inBlocks, "("+strings.Join(ranges, " OR ")+") AND "+startsIn(during)).Replace(sql)
}

func (s survey) place(b block) int {
	at, _ := slices.BinarySearchFunc(s.blocks, b, byFrom)
	return at
}

func byFrom(a, b block) int { return cmp.Compare(a.from, b.from) }

// without leaves some blocks out of others. Both are in order.
func without(all, some []block) []block {
	return slices.DeleteFunc(slices.Clone(all), func(b block) bool {
		_, found := slices.BinarySearchFunc(some, b, byFrom)
		return found
	})
}

// startsIn is SQL, with no arguments, for the runs that started in a range.
func startsIn(during Range) string {
	condition := "true"
	if !during.From.IsZero() {
		condition += fmt.Sprintf(" AND start >= fromUnixTimestamp64Nano(toInt64(%d))", nanos(during.From))
	}
	if !during.To.IsZero() {
		condition += fmt.Sprintf(" AND start < fromUnixTimestamp64Nano(toInt64(%d))", nanos(during.To))
	}
	return condition
}

func (b *block) overlaps(r Range) bool {
	return !b.last.Before(r.From) && (r.To.IsZero() || b.first.Before(r.To))
}
func (b *block) within(r Range) bool {
	return !b.first.Before(r.From) && (r.To.IsZero() || b.last.Before(r.To))
}

type surveyKey struct{}

// sharedSurvey is made by whichever read comes first.
type sharedSurvey struct {
	once sync.Once
	survey
	err error
}

// Together lets the reads under the returned context, such as those of one page, share their look at
// what has changed. They may then miss a run that is written meanwhile.
func Together(ctx context.Context) context.Context {
	return context.WithValue(sharingMutes(ctx), surveyKey{}, new(sharedSurvey))
}

func (r *Reader) surveyOnce(ctx context.Context) (survey, error) {
	shared, ok := ctx.Value(surveyKey{}).(*sharedSurvey)
	if !ok {
		return r.survey(ctx)
	}
	shared.once.Do(func() { shared.survey, shared.err = r.survey(ctx) })
	return shared.survey, shared.err
}
