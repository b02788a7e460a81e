package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/scope"
)

// inBlocks stands in a question's SQL for the condition on which rows to read, and {block} for a row's block.
const inBlocks = "{blocks}"

// byBlock is collect for a question about the runs of the context's scope that started in a range, whose first
// column is the block. It returns the rows of every block, for the caller to add up and not to change. ClickHouse is
// asked only about the blocks that have changed since the same question was put, or that the range cuts.
func byBlock[T any](ctx context.Context, r *Reader, during Range, sql string, args []any, fields func(*T) []any) ([]T, error) {
	return sumsByBlock(ctx, r, facts{notRolledUp: true}, during, sql, args, fields)
}

// sumsByBlock is byBlock for a question about facts. It reads the runs only of the blocks that the rollup lacks.
func sumsByBlock[T any](ctx context.Context, r *Reader, of facts, during Range, sql string, args []any, fields func(*T) []any) ([]T, error) {
	s, err := r.surveyOnce(ctx)
	if err != nil {
		return nil, err
	}
	sql, args = narrowed(ctx, sql, args)
	question := fmt.Sprintf("%s%#v", of.ofRuns(sql), args)
	known := r.answers.recall(question)
	var rows []T
	var unknown, whole []block
	for _, b := range s.blocks {
		switch answer, ok := known[b.from]; {
		case !b.overlaps(during):
		case !b.within(during):
			unknown = append(unknown, b)
		case ok && answer.state == b.state:
			rows = append(rows, answer.rows.([]T)...)
		default:
			unknown, whole = append(unknown, b), append(whole, b)
		}
	}

	type blockRow struct {
		block uint32
		row   T
	}
	ask := func(sql string, blocks []block) ([]blockRow, error) {
		if len(blocks) == 0 {
			return nil, nil
		}
		return collect(ctx, r, s.about(sql, blocks, during), args, func(b *blockRow) []any { return append([]any{&b.block}, fields(&b.row)...) })
	}
	var rolledUp []block
	var summed []blockRow
	if !of.notRolledUp && scope.Apply(ctx).User == "" {
		rolledUp, summed, err = fromRollup(ctx, r, of, whole, func(blocks []block) ([]blockRow, error) { return ask(of.ofRollup(sql, blocks), blocks) })
		if err != nil {
			return nil, err
		}
	}
	read, err := ask(of.ofRuns(sql), without(unknown, rolledUp))
	if err != nil {
		return nil, err
	}
	fresh := map[uint32][]T{}
	for _, b := range slices.Concat(summed, read) {
		rows, fresh[b.block] = append(rows, b.row), append(fresh[b.block], b.row)
	}
	// A write since the survey leaves an answer under a state that has passed, where it is never used.
	learnt := blockAnswers{}
	for _, b := range whole {
		learnt[b.from] = blockAnswer{b.state, fresh[b.from], 1 + len(fresh[b.from])}
	}
	r.answers.remember(question, learnt)
	return rows, nil
}

type blockAnswer struct {
	state blockState
	// rows is a slice of the question's row type.
	rows any
	size int
}

// blockAnswers is keyed by a block's from, and never modified.
type blockAnswers map[uint32]blockAnswer

// mostRemembered is a number of rows that takes about 30 MB.
const mostRemembered = 100_000

// answers holds the answers to the questions that were put last.
type answers struct {
	mutex sync.Mutex
	known map[string]*remembered
	size  int
}

type remembered struct {
	blocks blockAnswers
	size   int
	asked  time.Time
}

func (a *answers) recall(question string) blockAnswers {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if known := a.known[question]; known != nil {
		known.asked = time.Now()
		return known.blocks
	}
	return nil
}

func (a *answers) remember(question string, learnt blockAnswers) {
	if len(learnt) == 0 {
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.known == nil {
		a.known = map[string]*remembered{}
	}
	const bytesPerRow = 300
	now := &remembered{blocks: blockAnswers{}, size: len(question) / bytesPerRow, asked: time.Now()}
	if before := a.known[question]; before != nil {
		maps.Copy(now.blocks, before.blocks)
		a.size -= before.size
	}
	maps.Copy(now.blocks, learnt)
	for _, answer := range now.blocks {
		now.size += answer.size
	}
	a.known[question], a.size = now, a.size+now.size
	if a.size <= mostRemembered {
		return
	}
	for _, oldest := range slices.SortedFunc(maps.Keys(a.known), func(x, y string) int { return a.known[x].asked.Compare(a.known[y].asked) }) {
		if a.size > mostRemembered {
			a.size -= a.known[oldest].size
			delete(a.known, oldest)
		}
	}
}

// addUp merges the rows that have the same key, in the order in which the keys first come.
func addUp[T any, K comparable](rows []T, key func(*T) K, add func(sum, row *T)) []T {
	sums, position := []T{}, map[K]int{}
	for i := range rows {
		if at, seen := position[key(&rows[i])]; seen {
			add(&sums[at], &rows[i])
		} else {
			position[key(&rows[i])], sums = len(sums), append(sums, rows[i])
		}
	}
	return sums
}
