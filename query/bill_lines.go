package query

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/run"
)

// billSides holds the SQL for both sides of a period of whole days.
type billSides struct {
	period  bill.Period
	service string
	// imports overlap the period or the day on either side, where a joined call may lie.
	imports []bill.Import
}

func (s *billSides) around() Range {
	return Range{s.period.From.Add(-bill.Day), s.period.To.Add(bill.Day)}
}

// longestRun is how long before a period a run can have started and still have attempts in it.
const longestRun = 7 * day

// runsOf is the range in which the runs with attempts in another started.
func runsOf(attempts Range) Range { return Range{attempts.From.Add(-longestRun), attempts.To} }

// billedAttempts is SQL for the attemptFacts of some runs in a range, with the provider and model that a bill would name, and more columns.
func billedAttempts(more string, w *where, within Range) (string, []any) {
	w.within("{at}", within)
	return `(SELECT anchor, ` + more + `{at} AS at, {billed_provider} AS provider, {billed_model} AS model, {attempts} AS tries,
			{reported} = 'logged' AS logged, {reported} = 'tapped' AS tapped, {reported} = 'broken' AS broken, {reported} = 'unreported' AS unreported,
			{unpriced} AS unpriced, {input} AS input, {output} AS output, {cost_usd} AS usd, {low_usd} AS low, {high_usd} AS high
		FROM {facts}` + w.String() + `)`, w.args
}

// attempts is billedAttempts one by one, each with the ids of its run and its response.
func attempts(w *where, within Range) (string, []any) {
	sql, args := billedAttempts("id AS run_id, a.response_id AS response_id, ", w, within)
	return attemptFacts.ofRuns(sql), args
}

// billableRuns leaves out drills, whose faults were scripted.
func billableRuns(within Range, service string) *where {
	w := &where{}
	w.add(`is_run AND drill = ''`)
	w.within("start", within)
	w.addIfSet("service = ?", service)
	return w
}

// billableByBlock is billableRuns for byBlock.
func billableByBlock(service string) *where {
	w := billableRuns(Range{}, service)
	w.add(inBlocks)
	return w
}

// billTallyColumns sum attempts in the order of billTallyFields.
const billTallyColumns = `sumIf(tries, logged), sumIf(input, logged), sumIf(output, logged), sumIf(usd, logged),
	sumIf(tries, tapped), sumIf(input, tapped), sumIf(output, tapped), sumIf(usd, tapped),
	sumIf(tries, broken), sumIf(low, broken), sumIf(high, broken), sumIf(tries, unreported), sum(unpriced)`

func billTallyFields(t *bill.Tally) []any {
	return []any{
		&t.Logged.Requests, &t.Logged.InputTokens, &t.Logged.OutputTokens, &t.Logged.CostUSD,
		&t.Tapped.Requests, &t.Tapped.InputTokens, &t.Tapped.OutputTokens, &t.Tapped.CostUSD,
		&t.Cut, &t.LowUSD, &t.HighUSD, &t.WithoutUsage, &t.Unpriced,
	}
}

// lines is SQL for the lines in a range: buckets as they are, and each listed call once, from
// the provider's own list before a gateway's and else from the newest.
func (s *billSides) lines(within Range) (string, []any) {
	ids := map[bill.Grain][]string{}
	for i := range s.imports {
		ids[s.imports[i].Grain] = append(ids[s.imports[i].Grain], s.imports[i].ID)
	}
	// The empty id gives an empty list a type.
	bucketIDs, callIDs := slices.Concat(ids[bill.Buckets], []string{""}), slices.Concat(ids[bill.Calls], ids[bill.GatewayCalls], []string{""})
	var buckets, calls where
	buckets.add("import_id IN ?", bucketIDs)
	buckets.within("start", within)
	calls.add("import_id IN ?", callIDs)
	calls.within("start", within)
	return `(SELECT * FROM bill_lines` + buckets.String() + `UNION ALL
		SELECT * FROM bill_lines` + calls.String() + `ORDER BY indexOf(?, import_id) LIMIT 1 BY call_id)`,
		slices.Concat(buckets.args, calls.args, []any{callIDs})
}

func (s *billSides) listsCalls() bool {
	return slices.ContainsFunc(s.imports, func(i bill.Import) bool { return i.Grain != bill.Buckets })
}

// callIDs is SQL for the ids of the listed calls.
func (s *billSides) callIDs() (string, []any) {
	ids := []string{""}
	for i := range s.imports {
		if s.imports[i].Grain != bill.Buckets {
			ids = append(ids, s.imports[i].ID)
		}
	}
	var w where
	w.add("import_id IN ?", ids)
	w.within("start", s.around())
	return `(SELECT call_id FROM bill_lines` + w.String() + `)`, w.args
}

// joined is SQL for the period's lines, each with the one attempt that has its id, if any.
// A response that a cache gave twice was billed once.
func (s *billSides) joined() (string, []any) {
	lines, lineArgs := s.lines(Range(s.period))
	runs := billableRuns(runsOf(s.around()), s.service)
	if !s.listsCalls() {
		runs.add("false")
	}
	attempts, attemptArgs := attempts(runs, s.around())
	calls, callArgs := s.callIDs()
	return lines + ` AS line LEFT JOIN (SELECT * EXCEPT (provider, model) FROM ` + attempts + ` WHERE response_id IN ` + calls + `
		ORDER BY logged DESC, tapped DESC, at LIMIT 1 BY response_id) AS attempt ON line.call_id = attempt.response_id`,
		slices.Concat(lineArgs, attemptArgs, callArgs)
}

// slice is SQL for the last midnight or edge at or before a column, in Unix nanoseconds.
func (s *billSides) slice(column string) string {
	edges := []string{"0"}
	for _, edge := range bill.Edges(s.imports) {
		edges = append(edges, strconv.FormatInt(edge.UnixNano(), 10))
	}
	at := "toUInt64(toUnixTimestamp64Nano(" + column + "))"
	return fmt.Sprintf("greatest(toInt64(%[1]s - %[1]s %% %[2]d), toInt64(roundDown(%[1]s, [%[3]s])))", at, bill.Day, strings.Join(edges, ", "))
}

func (r *Reader) billed(ctx context.Context, s *billSides) ([]bill.Billed, error) {
	type row struct {
		bill.Billed
		hasRequests, hasUsage, hasCost, isJoined, hasTokens bool
		requests, tokens                                    int64
		usage                                               run.Usage
		cost                                                decimal.Decimal
		tally                                               bill.Tally
	}
	from, args := s.joined()
	const dimensions = `import_id, provider, model, item, key, project, workspace, tier, long_context, has_requests, has_usage, has_cost,
		meter, meter_kind, has_meter_tokens`
	rows, err := collect(ctx, r, `SELECT `+dimensions+`, toBool(run_id != '') AS is_joined, min(start), max(end), sum(requests),
			sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(cache_write_1h_tokens),
			sum(meter_tokens), sum(cost_usd), `+billTallyColumns+` FROM `+from+` GROUP BY `+dimensions+`, is_joined, logged OR tapped, `+s.slice("start"), args,
		func(l *row) []any {
			return append([]any{
				&l.ImportID, &l.Provider, &l.Model, &l.Item, &l.Key, &l.Project, &l.Workspace, &l.usage.Tier, &l.LongContext,
				&l.hasRequests, &l.hasUsage, &l.hasCost, &l.Meter.Name, (*string)(&l.Meter.Kind), &l.hasTokens, &l.isJoined, &l.From, &l.To, &l.requests,
				&l.usage.Input, &l.usage.Output, &l.usage.CacheRead, &l.usage.CacheWrite, &l.usage.CacheWrite1h, &l.tokens, &l.cost,
			}, billTallyFields(&l.tally)...)
		})
	lines := make([]bill.Billed, len(rows))
	for i := range rows {
		l := &rows[i]
		l.Requests, l.Usage = onlyIf(l.hasRequests, &l.requests), onlyIf(l.hasUsage, &l.usage)
		l.Cost, l.Joined = onlyIf(l.hasCost, &l.cost), onlyIf(l.isJoined, &l.tally)
		l.Meter.Tier, l.Meter.Tokens = l.usage.Tier, onlyIf(l.hasTokens, &l.tokens)
		lines[i] = l.Billed
	}
	return lines, err
}

func onlyIf[T any](present bool, value *T) *T {
	if present {
		return value
	}
	return nil
}

// loggedModel is a provider and model as telemetry spells them.
type loggedModel struct{ provider, model string }

// sellers remembers the provider that bills each.
type sellers map[loggedModel]string

func (s sellers) of(spelled loggedModel) string {
	if _, known := s[spelled]; !known {
		s[spelled] = price.Seller(spelled.provider, spelled.model)
	}
	return s[spelled]
}

// logged returns the attempts that no listed call holds.
func (r *Reader) logged(ctx context.Context, s *billSides, sellers sellers) ([]bill.Logged, error) {
	w := billableByBlock(s.service)
	if s.listsCalls() {
		calls, args := s.callIDs()
		w.add("a.response_id NOT IN "+calls, args...)
	}
	from, args := billedAttempts("", w, Range(s.period))
	of := attemptFacts.unless(s.listsCalls() || slices.ContainsFunc(bill.Edges(s.imports), cutsRollup))
	logged, err := sumsByBlock(ctx, r, of, runsOf(Range(s.period)), `SELECT {block}, fromUnixTimestamp64Nano(`+s.slice("at")+`, 'UTC') AS slice,
		provider, model, `+billTallyColumns+` FROM `+from+` GROUP BY block, slice, provider, model`, args,
		func(l *bill.Logged) []any {
			return append([]any{&l.At, &l.Provider, &l.Model}, billTallyFields(&l.Tally)...)
		})
	for i := range logged {
		logged[i].Provider = sellers.of(loggedModel{logged[i].Provider, logged[i].Model})
	}
	return logged, err
}
