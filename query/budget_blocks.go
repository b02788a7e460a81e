package query

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

// mostReplayed bounds the requests and charges that one preview goes through.
const mostReplayed = 200_000

// endedWell is SQL for a run that did its work.
const endedWell = "outcome = '" + string(run.Succeeded) + "'"

// wasBlocked is SQL for a run that had a request refused.
const wasBlocked = "has(blocks.observed, false)"

// Reach counts the runs that made a model request, and those of them that had each run.Passage.
type Reach struct {
	ModelRuns uint64 `json:"model_runs"`
	Traced    uint64 `json:"traced_runs"`
	Untraced  uint64 `json:"untraced_runs"`
}

func (r *Reader) reach(ctx context.Context, runs *where) (reach Reach, err error) {
	err = r.conn.QueryRow(ctx, `SELECT count(), countIf(passage = ?), countIf(passage = ?) FROM runs FINAL`+runs.String(),
		append([]any{string(run.Traced), string(run.Untraced)}, runs.args...)...).Scan(&reach.ModelRuns, &reach.Traced, &reach.Untraced)
	return reach, err
}

// BlockPreview is what a budget would have blocked, and what it could not have. The JSON names are those of the API.
type BlockPreview struct {
	budget.Blocked
	// Since is set where there was too much to replay, and the figures begin only then.
	Since time.Time `json:"since,omitzero"`
	Reach
	// Unpriced names some of the models that cannot be held to dollars.
	Unpriced []string `json:"unpriced_models"`
	// UsageMissing counts the answered requests that reported no usage.
	UsageMissing uint64 `json:"usage_missing_attempts"`
}

// PreviewBlocks replays the runs that started in a range, as if all their model requests could have been blocked.
func (r *Reader) PreviewBlocks(ctx context.Context, b *budget.Budget, within Range) (p BlockPreview, err error) {
	const aimed = "(? = '' OR name = ?)"
	runs := previewedRuns(b, within)
	runs.add("arrayExists(name -> ? OR "+aimed+", model_tries.name)", b.Window() == 0, b.Target, b.Target)
	if p.Reach, err = r.reach(ctx, runs); err != nil {
		return p, err
	}
	err = r.conn.QueryRow(ctx, `SELECT
			arraySort(groupUniqArrayArray(10)(arrayFilter((name, unpriced) -> unpriced AND `+aimed+`, model_tries.name, model_tries.unpriced))),
			sum(arrayCount((name, how) -> how = 'unreported' AND `+aimed+`, model_tries.name, model_tries.reported))
		FROM runs FINAL`+runs.String(), append([]any{b.Target, b.Target, b.Target, b.Target}, runs.args...)...).Scan(&p.Unpriced, &p.UsageMissing)
	if err != nil {
		return p, err
	}
	events, err := r.budgetEvents(ctx, b, within)
	replay := b.Replay()
	for _, event := range slices.Backward(events) {
		replay.Add(event)
	}
	if p.Blocked = replay.Blocked; len(events) == mostReplayed {
		p.Since = events[len(events)-1].At
	}
	return p, err
}

// budgetEvents returns the newest first. It leaves out what cannot bear on a refusal.
func (r *Reader) budgetEvents(ctx context.Context, b *budget.Budget, within Range) ([]budget.Event, error) {
	const entry = `Array(Tuple(at DateTime64(9, 'UTC'), model String, cost Decimal(38, 18), repeat Bool,
		target String, tool String, calls Int64, attempts Int64, retries Int64, usd Decimal(38, 18)))`
	counted, others := "0", `arrayMap((at, name, tool, n, usd) -> (at, '', 0, false, name, tool, 0, 0, n, usd),
		charges.at, charges.target, charges.tool, charges.retries, `+chargedUSD(b)+`)`
	switch b.Metric {
	case budget.Cost:
		counted, others = "cost", "[]"
	case budget.Multiplication:
		others = `arrayMap((at, name, opens) -> (at, '', 0, false, name, '', toInt64(opens > 0), 1, 0, 0), tool_tries.start, tool_tries.name, tool_tries.opens)`
	}
	picked := previewedRuns(b, within)
	if b.Window() == 0 {
		// A multiplication can pass its limit early in a run and end below it, so any retry counts as reaching it.
		unit, reached, limit := "id", "sum(usd) >= toDecimal128(?, 18)", b.Limit.String()
		if b.Per == budget.PerTask {
			unit = "(task, if(task = '', id, ''))"
		}
		if b.Metric == budget.Multiplication {
			limit = "1"
		}
		if !b.Metric.InDollars() {
			reached = "sum(n_retries) >= greatest(toDecimal128(?, 18), 1)"
		}
		spent, args := spending(b, previewedRuns(b, within))
		picked.add(unit+" IN (SELECT "+unit+" FROM "+spent+" GROUP BY "+unit+" HAVING "+reached+")", append(args, limit)...)
	}
	idle := b.SparesFirstAttempts() && b.Metric != budget.Multiplication
	return collect(ctx, r, `SELECT e.at, id, task, well, e.model, e.cost, e.repeat,
			(? = '' OR e.target = ? OR e.tool = ? AS aimed) * e.calls, aimed * e.attempts, aimed * e.retries, if(aimed, e.usd, 0)
		FROM (SELECT id, task, toBool(`+endedWell+`) AS well, arrayConcat(
				CAST(arrayMap((at, name, cost, opens) -> (at, name, cost, opens = 0, name, '', toInt64(opens > 0), 1, 0, `+counted+`),
					model_tries.start, model_tries.name, model_tries.cost_usd, model_tries.opens) AS `+entry+`),
				CAST(`+others+` AS `+entry+`)) AS entries
			FROM runs FINAL`+picked.String()+`)
		ARRAY JOIN entries AS e WHERE NOT ? OR e.repeat OR e.model = '' ORDER BY e.at DESC, e.model != '' LIMIT ?`,
		slices.Concat([]any{b.Target, b.Target, b.Target}, picked.args, []any{idle, mostReplayed}),
		func(e *budget.Event) []any {
			return append([]any{&e.At, &e.Run, &e.Task, &e.EndedWell, &e.Model, &e.Cost, &e.Repeat}, spendFields(&e.Spend)...)
		})
}

// Enforced is what a budget or a stop did to the runs of a range. The JSON names are those of the API.
type Enforced struct {
	// Observed tells the requests that it would have refused from those that it did.
	Observed  bool   `json:"observed"`
	Requests  int64  `json:"requests"`
	Runs      uint64 `json:"runs"`
	EndedWell uint64 `json:"runs_that_ended_well"`
	// CostUSD is what the observed requests cost.
	CostUSD decimal.Decimal `json:"cost_usd"`
	// Latest holds the ids of the last few runs.
	Latest []string `json:"latest_runs"`
}

// Enforced answers for each of some budgets or stops that did anything: first what it refused, then what it observed.
func (r *Reader) Enforced(ctx context.Context, ids []string, within Range) (map[string][]Enforced, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	type row struct {
		id string
		Enforced
	}
	w := &where{}
	w.add("notEmpty(blocks.source)")
	w.within("start", within)
	rows, err := collect(ctx, r, `SELECT source, observed, sum(requests), count(), countIf(well), sum(usd),
			arrayMap(x -> x.2, groupArraySorted(5)((-toUnixTimestamp64Nano(start), id)))
		FROM (SELECT id, start, `+endedWell+` AS well, blocks.source AS s, blocks.observed AS o, blocks.requests AS n, blocks.cost_usd AS c
			FROM runs FINAL`+w.String()+`)
		ARRAY JOIN s AS source, o AS observed, n AS requests, c AS usd WHERE source IN ? GROUP BY source, observed ORDER BY observed`,
		append(w.args, ids), func(r *row) []any {
			return []any{&r.id, &r.Observed, &r.Requests, &r.Runs, &r.EndedWell, &r.CostUSD, &r.Latest}
		})
	byID := map[string][]Enforced{}
	for _, row := range rows {
		byID[row.id] = append(byID[row.id], row.Enforced)
	}
	return byID, err
}
