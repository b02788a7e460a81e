package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// BreakdownQuestion asks where the money of some runs went.
type BreakdownQuestion struct {
	Filter RunFilter
	// By is a key of a scope, "model" or "tool".
	By string
	// Limit is how many groups are named. Sort is what picks and orders them: "cost", the default, or "waste".
	Limit int
	Sort  string
	// Buckets, if it has any, divides each group's money over time.
	Buckets Buckets
}

// Group is one value's part of the totals. The JSON names are those of the API.
type Group struct {
	// Key is empty for what has no value.
	Key string `json:"key"`
	// Rest marks the group of all values past the limit.
	Rest bool `json:"rest,omitempty"`
	run.Summary
	Gaps
	// RunsUsing differs from Runs by model and tool, where a run is counted for its first and used by all.
	RunsUsing     int64 `json:"runs_using"`
	SucceededRuns int64 `json:"succeeded_runs"`
	// Cost and Waste have one amount for each bucket.
	Cost  []decimal.Decimal `json:"-"`
	Waste []decimal.Decimal `json:"-"`
}

// Figures returns the group's totals with what they may lack.
func (g *Group) Figures() run.Figures { return g.figures(&g.Summary) }

// Breakdown is groups that add up to Total exactly.
type Breakdown struct {
	Groups []*Group
	Total  Group
}

// A source is facts to add up by a key.
type source struct {
	facts
	key     string
	keyArgs []any
	// only is a condition on the facts, and figures has those of a group's figures that they hold.
	only    string
	figures map[string]string
}

// runFigures are those of a group beside totalColumns, in the order of groupFields.
var runFigures = []string{"runs", "runs_using", "succeeded", "blind", "sampled", "cut", "set_aside"}

func wholeRuns(key string, args ...any) source {
	figures := map[string]string{"runs_using": "{runs}"}
	for name := range runFacts.sums {
		figures[name] = "{" + name + "}"
	}
	return source{facts: runFacts, key: key, keyArgs: args, figures: figures}
}

func groupFields(g *Group) []any {
	return append(totalFields(&g.Totals), &g.Runs, &g.RunsUsing, &g.SucceededRuns, &g.BlindRuns, &g.SampledRuns, &g.CutRuns, &g.SetAsideRuns)
}

// sum is SQL for one of a group's figures.
func (s *source) sum(figure string) string {
	sum := "0"
	if part := s.figures[figure]; part != "" {
		sum = "sum(" + part + ")"
	}
	if strings.HasSuffix(figure, "_usd") {
		return "toDecimal128(" + sum + ", 18)"
	}
	return "toInt64(" + sum + ")"
}

// Breakdown adds up the runs that meet a filter by one dimension.
func (r *Reader) Breakdown(ctx context.Context, q BreakdownQuestion) (Breakdown, error) {
	sources, ofTargets := targetSources[q.By]
	if !ofTargets {
		key, args := store.RunScope(q.By)
		sources = []source{wholeRuns(key, args...)}
	}
	if !ofTargets && !scope.IsKey(q.By) {
		var keys []string
		for _, d := range scope.Dimensions {
			keys = append(keys, d.Key)
		}
		return Breakdown{}, invalidf("by: %.100q is not one of %s, model, tool, label.KEY.", q.By, strings.Join(keys, ", "))
	}
	w, err := q.Filter.whereByBlock()
	if err = cmp.Or(err, oneOf("sort", q.Sort, []string{"cost", "waste"})); err != nil {
		return Breakdown{}, err
	}
	// Models and tools are few and their arrays are slow to read, so all are added up, and ranked afterwards.
	var named []string
	if !ofTargets {
		if named, err = r.leadingKeys(ctx, q, sources[0]); err != nil {
			return Breakdown{}, fmt.Errorf("rank groups: %w", err)
		}
		// The same keys in another order are the same question, whose answers byBlock remembers.
		named = append(slices.Sorted(slices.Values(named)), "")
	}
	groups := groupSet{buckets: q.Buckets.Count}
	for _, s := range sources {
		if err := r.addGroups(ctx, &groups, q, w, s, named); err != nil {
			return Breakdown{}, err
		}
	}
	if ofTargets {
		// What no model or tool accounts for is the difference from the whole runs.
		whole := groupSet{buckets: q.Buckets.Count}
		if err := r.addGroups(ctx, &whole, q, w, wholeRuns("''"), nil); err != nil {
			return Breakdown{}, err
		}
		remainder := whole.sum()
		remainder.add(groups.sum(), -1)
		remainder.RunsUsing = remainder.Runs
		groups.named("").add(remainder, 1)
		groups.keepLeading(q.Limit, q.Sort)
	}
	return groups.breakdown(q.Sort), nil
}

// leadingKeys reads a few narrow columns, so that a hundred thousand users cost one quick pass.
func (r *Reader) leadingKeys(ctx context.Context, q BreakdownQuestion, s source) ([]string, error) {
	w, err := q.Filter.where()
	if err != nil {
		return nil, err
	}
	w.inPickedScope(ctx)
	money := "cost_usd"
	if q.Sort == "waste" {
		money = wasteSQL
	}
	return collect(ctx, r, `SELECT toString(`+s.key+`) AS key FROM runs FINAL`+w.String()+`AND key != ''
		GROUP BY key ORDER BY sum(`+money+`) DESC, count() DESC, key LIMIT ?`,
		slices.Concat(s.keyArgs, w.args, []any{q.Limit}), func(key *string) []any { return []any{key} })
}

// addGroups tells apart the named keys, or all if there is no list.
func (r *Reader) addGroups(ctx context.Context, groups *groupSet, q BreakdownQuestion, w *where, s source, named []string) error {
	var sums []string
	for _, figure := range slices.Concat(totalColumns, runFigures) {
		sums = append(sums, s.sum(figure))
	}
	bucket := "toInt64(0)"
	if q.Buckets.Count > 0 {
		bucket = q.Buckets.number("start")
	}
	shown, shownArgs := "value", []any(nil)
	if named != nil {
		shown, shownArgs = namedOrRest("value"), []any{named}
	}
	type row struct {
		Group
		bucket int64
	}
	of := s.unless(q.Filter.needsRuns() || q.Buckets.needRuns() || q.By == scope.User)
	rows, err := sumsByBlock(ctx, r, of, q.Filter.Range, `WITH toString(`+s.key+`) AS value
		SELECT {block}, `+shown+` AS shown, `+bucket+` AS bucket, `+strings.Join(sums, ", ")+`
		FROM {facts}`+w.String()+`AND `+cmp.Or(s.only, "true")+` GROUP BY block, shown, bucket`,
		slices.Concat(s.keyArgs, shownArgs, w.args), func(r *row) []any { return append([]any{&r.Key, &r.bucket}, groupFields(&r.Group)...) })
	if err != nil {
		return fmt.Errorf("add up groups: %w", err)
	}
	for _, row := range rows {
		g := groups.named(row.Key)
		g.add(&row.Group, 1)
		if q.Buckets.Count == 0 {
			continue
		}
		if at, ok := q.Buckets.index(row.bucket); ok {
			g.Cost[at], g.Waste[at] = run.AddUSD(g.Cost[at], row.CostUSD), run.AddUSD(g.Waste[at], row.WasteUSD())
		}
	}
	return nil
}

// add adds other to g, or with a sign of -1 takes it away.
func (g *Group) add(other *Group, sign int64) {
	plus := func(sum *decimal.Decimal, usd decimal.Decimal) {
		if sign < 0 {
			usd = usd.Neg()
		}
		*sum = run.AddUSD(*sum, usd)
	}
	parts := groupFields(other)
	for i, sum := range groupFields(g) {
		switch sum := sum.(type) {
		case *int64:
			*sum += sign * *parts[i].(*int64)
		case *decimal.Decimal:
			plus(sum, *parts[i].(*decimal.Decimal))
		}
	}
	for i := range other.Cost {
		plus(&g.Cost[i], other.Cost[i])
		plus(&g.Waste[i], other.Waste[i])
	}
}

type groupSet struct {
	buckets int
	byKey   map[string]*Group
}

func (s *groupSet) blank() *Group {
	return &Group{Cost: make([]decimal.Decimal, s.buckets), Waste: make([]decimal.Decimal, s.buckets)}
}

func (s *groupSet) named(key string) *Group {
	if s.byKey == nil {
		s.byKey = map[string]*Group{}
	}
	if s.byKey[key] == nil {
		g := s.blank()
		if g.Key, g.Rest = key, key == restKey; g.Rest {
			g.Key = "(other)"
		}
		s.byKey[key] = g
	}
	return s.byKey[key]
}

func (s *groupSet) sum() *Group {
	sum := s.blank()
	for _, g := range s.byKey {
		sum.add(g, 1)
	}
	return sum
}

// keepLeading adds the groups past a limit to the rest. That with no value stays.
func (s *groupSet) keepLeading(limit int, sort string) {
	ranked := slices.DeleteFunc(s.breakdown(sort).Groups, func(g *Group) bool { return g.Key == "" })
	for _, g := range ranked[min(len(ranked), limit):] {
		delete(s.byKey, g.Key)
		s.named(restKey).add(g, 1)
	}
}

func (s *groupSet) breakdown(sort string) Breakdown {
	b := Breakdown{Groups: []*Group{}, Total: *s.sum()}
	b.Total.RunsUsing = b.Total.Runs
	for _, g := range s.byKey {
		if !g.isEmpty() {
			b.Groups = append(b.Groups, g)
		}
	}
	slices.SortFunc(b.Groups, func(x, y *Group) int {
		byWaste, byCost := y.WasteUSD().Cmp(x.WasteUSD()), y.CostUSD.Cmp(x.CostUSD)
		switch {
		case x.Rest:
			return 1
		case y.Rest:
			return -1
		case sort == "waste":
			byCost = cmp.Or(byWaste, byCost)
		}
		return cmp.Or(byCost, cmp.Compare(y.RunsUsing, x.RunsUsing), cmp.Compare(x.Key, y.Key))
	})
	return b
}

func (g *Group) isEmpty() bool {
	return !slices.ContainsFunc(groupFields(g), func(field any) bool {
		count, isCount := field.(*int64)
		return isCount && *count != 0 || !isCount && !field.(*decimal.Decimal).IsZero()
	})
}
