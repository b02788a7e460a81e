package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/run"
)

// Vicinity is the surroundings of some moments at which services had trouble with targets.
type Vicinity struct {
	Services, Targets []string
	// Moments are Unix nanoseconds, in order.
	Moments []int64
	// Reach is how far from the first and the last moment a run may start.
	Reach time.Duration
}

const inVicinity = `start BETWEEN fromUnixTimestamp64Nano(toInt64(?)) AND fromUnixTimestamp64Nano(toInt64(?)) AND has(?, service)`

func (v *Vicinity) args() []any {
	return []any{max(v.Moments[0]-int64(v.Reach), 0), v.Moments[len(v.Moments)-1] + int64(v.Reach), v.Services}
}

// gaps is the argument of roundDown that gives a time the moment before it, or 0.
func (v *Vicinity) gaps() []int64 { return append([]int64{0}, v.Moments...) }

// TroubledNeighbours restores the runs with the failures, retries and breaker events nearest to
// each moment: up to nearest of each kind, on either side. So the work is bounded in an outage too.
func (s *Store) TroubledNeighbours(ctx context.Context, v *Vicinity, nearest int) ([]Row, error) {
	const most = 3000
	args := append([]any{v.gaps(), v.Targets}, v.args()...)
	return s.Runs(ctx, `(anchor, id) IN (
		SELECT DISTINCT anchor, id FROM (
			SELECT anchor, id, gap, row_number() OVER (kind ORDER BY sign.3) AS nth, count() OVER kind AS signs
			FROM (
				SELECT anchor, id, service, sign, roundDown(sign.3, CAST(?, 'Array(Int64)')) AS gap
				FROM runs FINAL
				ARRAY JOIN arrayConcat(
					arrayFilter(sign -> has(?, sign.1),
						arrayMap((target, failed, at) -> (toString(target), toString(failed), toUnixTimestamp64Nano(at)),
							troubles.name, troubles.failed, troubles.start)),
					arrayMap((name, process, at) -> (toString(name), concat('breaker ', process), toUnixTimestamp64Nano(at)),
						breaker_events.name, breaker_events.instance, breaker_events.at)) AS sign
				WHERE `+inVicinity+` AND (notEmpty(troubles.name) OR notEmpty(breaker_events.at)))
			WINDOW kind AS (PARTITION BY service, sign.1, sign.2, gap))
		WHERE nth <= ? AND gap > 0 OR signs - nth < ? LIMIT ?)`, append(args, nearest, nearest, most)...)
}

// FirstSuccesses returns the first successful attempt at each target after each moment, for each
// instance. Each comes as a run that holds nothing else.
func (s *Store) FirstSuccesses(ctx context.Context, v *Vicinity) ([]*run.Run, error) {
	var found []*run.Run
	err := s.EachRow(ctx, func(rows driver.Rows) error {
		var r run.Run
		var attempt run.Attempt
		var duration int64
		err := rows.Scan(&r.ID, &r.Service, &r.Instance, &attempt.Target.Name, &attempt.Start, &duration)
		attempt.End, r.Start = attempt.Start.Add(time.Duration(duration)), attempt.Start
		r.Calls = []run.Call{{Target: attempt.Target, Start: attempt.Start, End: attempt.End, Attempts: []run.Attempt{attempt}}}
		found = append(found, &r)
		return err
	}, `SELECT argMin(id, a_start), service, instance, a_name, min(a_start), argMin(a_duration_ns, a_start)
		FROM runs FINAL`+AllAttempts("name", "start", "duration_ns", "failed")+`
		WHERE `+inVicinity+` AND has(?, a_name) AND NOT a_failed
		GROUP BY service, instance, a_name, roundDown(toUnixTimestamp64Nano(a_start), CAST(?, 'Array(Int64)'))`,
		append(v.args(), v.Targets, v.gaps())...)
	if err != nil {
		return nil, fmt.Errorf("find successes between failures: %w", err)
	}
	return found, nil
}

// TasksWithUnknownWrites returns those of the tasks in which a run has, or once had, an unknown write.
func (s *Store) TasksWithUnknownWrites(ctx context.Context, tasks []string) (found []string, err error) {
	table, err := ext.NewTable("tasks", ext.Column("task", "String"))
	for _, task := range tasks {
		if err == nil {
			err = table.Append(task)
		}
	}
	if err == nil {
		err = s.Conn.QueryRow(clickhouse.Context(ctx, clickhouse.WithExternalTable(table)),
			`SELECT groupUniqArray(task) FROM cases WHERE kind = 'unknown_write' AND task IN tasks`).Scan(&found)
	}
	if err != nil {
		return nil, fmt.Errorf("find tasks with unknown writes: %w", err)
	}
	return found, nil
}

// RunsOfTasks restores the newest runs of each task that called a tool.
func (s *Store) RunsOfTasks(ctx context.Context, tasks []string) ([]Row, error) {
	const newest = 200
	return s.Runs(ctx, `(anchor, id) IN (
		SELECT anchor, id FROM runs FINAL WHERE task IN (?) AND tool_calls > 0 ORDER BY start DESC LIMIT ? BY task)`, tasks, newest)
}
