package query

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Facts are rows that questions add up: runs, or the elements of one of their arrays. A question's SQL says
// {facts} for the rows, {NAME} for a key or a sum, {at} for a row's time and {last} for its run's start, of
// which it may ask only the latest. It can then be put to the runs and to their rollup alike.
type facts struct {
	join, at string
	// keys are texts. A sum is money if its name ends in _usd, and else a count.
	keys, sums map[string]string
	// notRolledUp is set for a question that tells apart what the rollup has put together.
	notRolledUp bool
}

// unless returns the facts for a question that the rollup cannot answer if needsRuns.
func (f facts) unless(needsRuns bool) facts {
	f.notRolledUp = f.notRolledUp || needsRuns
	return f
}

var runFacts = facts{at: "start", sums: withTotals(map[string]string{
	"runs": "is_run", "succeeded": "is_run AND outcome = 'succeeded'", "set_aside": "set_aside != ''",
	"blind": "is_run AND blind", "sampled": "is_run AND sampled", "cut": "is_run AND cut",
	"unpriced_runs": costMayBeMore + " > 0", "uncosted_runs": wasteMayBeMore + " > 0",
	"logged_attempts": "logged_attempts", "time_lost_ns": "time_lost_ns",
})}

func withTotals(sums map[string]string) map[string]string {
	for _, column := range totalColumns {
		sums[column] = column
	}
	return sums
}

var targetFacts = facts{
	join: "ARRAY JOIN targets AS t", at: "start",
	keys: map[string]string{"kind": "t.kind", "name": "t.name", "effect": "t.effect"},
	sums: map[string]string{
		"calls": "t.calls", "attempts": "t.attempts", "failed_calls": "t.failed_calls", "blind": "t.blind", "writes": "t.writes",
		"unpriced": "t.unpriced", "usage_missing": "t.usage_missing", "cost_at_most": "t.cost_at_most", "cost_at_least": "t.cost_at_least",
		"uncosted_retries": "t.uncosted_retries", "uncosted_loops": "t.uncosted_loops", "time_lost_ns": "t.time_lost_ns",
		"cost_usd": "t.cost_usd", "retry_cost_usd": "t.retry_cost_usd", "loop_cost_usd": "t.loop_cost_usd",
	},
}

var attemptFacts = facts{
	join: "ARRAY JOIN model_tries AS a", at: "a.start",
	keys: map[string]string{"name": "a.name", "billed_provider": "a.billed_provider", "billed_model": "a.billed_model", "reported": "a.reported"},
	sums: map[string]string{
		"attempts": "1", "calls": "a.opens > 0", "unpriced": "a.unpriced", "input": "a.input_tokens", "output": "a.output_tokens",
		"cost_usd": "a.cost_usd", "low_usd": "a.estimate_low_usd", "high_usd": "a.estimate_high_usd",
	},
}

// rolledUpFacts are those that the rollup keeps.
var rolledUpFacts = []facts{runFacts, targetFacts, attemptFacts}

func (f facts) keyNames() []string { return slices.Sorted(maps.Keys(f.keys)) }

func (f facts) sumNames() (counts, amounts []string) {
	for _, name := range slices.Sorted(maps.Keys(f.sums)) {
		if strings.HasSuffix(name, "_usd") {
			amounts = append(amounts, name)
		} else {
			counts = append(counts, name)
		}
	}
	return counts, amounts
}

// ofRuns makes a question's SQL read the runs.
func (f facts) ofRuns(sql string) string {
	pairs := []string{"{facts}", "runs FINAL " + f.join, "{at}", f.at, "{last}", "start"}
	for name, key := range f.keys {
		pairs = append(pairs, "{"+name+"}", key)
	}
	counts, amounts := f.sumNames()
	for _, name := range counts {
		pairs = append(pairs, "{"+name+"}", "toInt64("+f.sums[name]+")")
	}
	for _, name := range amounts {
		pairs = append(pairs, "{"+name+"}", f.sums[name])
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}

// ofRollup makes a question's SQL read the rollup of some blocks. Its groups have those columns of a run that conditions use.
func (f facts) ofRollup(sql string, blocks []block) string {
	var froms []string
	for _, b := range blocks {
		froms = append(froms, fmt.Sprint(b.from))
	}
	groups := fmt.Sprintf("(SELECT toDateTime(since) AS anchor, g.first AS start, g.service AS service, g.tag_keys AS `tags.key`, g.tag_values AS `tags.value`,"+`
		g.is_run AS is_run, g.drill AS drill, g.set_aside AS set_aside, g.breaker_trips AS breaker_trips, g.at AS group_at, g.last AS group_last,
		g.keys AS group_keys, g.counts AS group_counts, g.amounts AS group_amounts
		FROM rollups FINAL ARRAY JOIN groups AS g WHERE facts = %d AND since IN (%s))`, f.id(), strings.Join(froms, ", "))
	pairs := []string{"{facts}", groups, "{at}", "group_at", "{last}", "group_last"}
	counts, amounts := f.sumNames()
	for list, names := range map[string][]string{"group_keys": f.keyNames(), "group_counts": counts, "group_amounts": amounts} {
		for i, name := range names {
			pairs = append(pairs, "{"+name+"}", fmt.Sprintf("%s[%d]", list, i+1))
		}
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}
