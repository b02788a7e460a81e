package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// The rollup holds a block's facts, added up by scope, key and half hour. It answers for the block only while that is in
// the state that it was made from, so it is never stale.
const (
	// rollupStep divides the hours of nearly every time zone.
	rollupStep = 30 * time.Minute
	// A block is left alone while it is small, or while its runs may still be under way.
	fewestRolledUp, rollupDelay = 200, 10 * time.Minute
	// mostGroups bounds a row of the rollup, and runsPerRollup the work of one statement.
	mostGroups, runsPerRollup = 50_000, 100_000
)

func cutsRollup(edge time.Time) bool { return !edge.Truncate(rollupStep).Equal(edge) }

// groupsSQL selects the groups of the facts, each with its block and how many facts it holds.
func (f facts) groupsSQL() string {
	list := func(before string, names []string, after string) (each []string) {
		for _, name := range names {
			each = append(each, before+"{"+name+"}"+after)
		}
		return each
	}
	counts, amounts := f.sumNames()
	stepOf := func(at string) string {
		return fmt.Sprintf("fromUnixTimestamp64Second(intDiv(toUnixTimestamp64Second(%s), %[2]d) * %[2]d)", at, rollupStep/time.Second)
	}
	by := append(list("", f.keyNames(), ""), "block", "service", "tags.key", "tags.value", "is_run", "drill", "set_aside != ''", "breaker_trips > 0",
		stepOf("start"), stepOf("{at}"))
	return f.ofRuns(`SELECT {block}, count() AS size, (` + stepOf("{at}") + `, min(start), max(start), service, tags.key, tags.value, is_run, drill,
			any(set_aside), max(breaker_trips), [` + strings.Join(list("toString(", f.keyNames(), ")"), ", ") + `],
			[` + strings.Join(list("sum(", counts, ")"), ", ") + `], [` + strings.Join(list("sum(", amounts, ")"), ", ") + `]) AS one
		FROM {facts} WHERE ` + inBlocks + ` GROUP BY ` + strings.Join(by, ", "))
}

// id changes with what is added up, so that a version of retrylens never reads another's rollup.
func (f facts) id() uint64 { return xxh3.HashString(f.groupsSQL()) }

func (b *block) isWorthRollingUp() bool {
	return b.state.rows >= fewestRolledUp && time.Since(time.Unix(int64(b.to), 0)) > rollupDelay
}

// rolledUp picks the blocks whose rollup is of their present state and meets a condition.
func (r *Reader) rolledUp(ctx context.Context, of facts, blocks []block, condition string) ([]block, error) {
	if len(blocks) == 0 {
		return nil, nil
	}
	type rollup struct {
		from  uint32
		state blockState
	}
	stored, err := collect(ctx, r, `SELECT since, rows, stamps FROM rollups FINAL WHERE facts = ? AND `+condition, []any{of.id()},
		func(r *rollup) []any { return []any{&r.from, &r.state.rows, &r.state.stamps} })
	return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return !slices.Contains(stored, rollup{b.from, b.state}) }), err
}

// fromRollup has ask read those of some blocks that the rollup answers for, and returns them with the answer.
func fromRollup[T any](ctx context.Context, r *Reader, of facts, blocks []block, ask func([]block) ([]T, error)) ([]block, []T, error) {
	const useful = "useful"
	blocks, err := r.rolledUp(ctx, of, slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return !b.isWorthRollingUp() }), useful)
	if err != nil || len(blocks) == 0 {
		return nil, nil, err
	}
	rows, err := ask(blocks)
	if err != nil {
		return nil, nil, err
	}
	// A row that was removed meanwhile would pass for a block with no runs.
	if still, err := r.rolledUp(ctx, of, blocks, useful); err != nil || len(still) < len(blocks) {
		return nil, nil, err
	}
	return blocks, rows, nil
}

// RollUp brings the rollup up to date, which makes the first question about a long range fast. No answer depends on it.
func (r *Reader) RollUp(ctx context.Context) error {
	s, err := r.survey(ctx)
	worth := slices.DeleteFunc(slices.Clone(s.blocks), func(b block) bool { return !b.isWorthRollingUp() })
	for i := 0; i < len(rolledUpFacts) && err == nil; i++ {
		var done []block
		done, err = r.rolledUp(ctx, rolledUpFacts[i], worth, "true")
		for due := without(worth, done); len(due) > 0 && err == nil; {
			count := 0
			for runs := uint64(0); count < len(due) && runs < runsPerRollup; count++ {
				runs += due[count].state.rows
			}
			due, err = due[count:], r.rollUp(ctx, rolledUpFacts[i], s, due[:count])
		}
	}
	if err != nil {
		return fmt.Errorf("roll up the runs: %w", err)
	}
	return nil
}

// rollUp writes a row for each block. Where nearly every run has a scope of its own, the groups would save nothing, and are left out.
func (r *Reader) rollUp(ctx context.Context, of facts, s survey, blocks []block) error {
	var states []string
	for _, b := range blocks {
		states = append(states, fmt.Sprintf("(%d, %d, %d)", b.from, b.state.rows, b.state.stamps))
	}
	return r.conn.Exec(ctx, fmt.Sprintf(`INSERT INTO rollups (facts, since, rows, stamps, useful, groups)
		SELECT %d, since, rows, stamps, count <= %d AND 2 * count <= size AS useful, arrayResize(groups, useful * count)
		FROM values('since UInt32, rows UInt64, stamps UInt64', %s) AS states
		LEFT JOIN (SELECT block, count() AS count, sum(size) AS size, groupArray(%[2]d)(one) AS groups FROM (%[4]s) GROUP BY block) AS made
		ON since = block`, of.id(), mostGroups, strings.Join(states, ", "), s.about(of.groupsSQL(), blocks, Range{})))
}
