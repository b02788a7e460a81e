package query

import (
	"maps"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
)

// RunFilter picks runs. A run must meet every field that is set.
type RunFilter struct {
	// Range applies to a run's start.
	Range                            Range
	Service, Model, Tool, User, Task string
	// Class is a failure class of any attempt, and Rule that of any finding.
	Class, Rule, Outcome string
	// Target names a model or a tool. With Rule, it is the target of that finding.
	Target string
	// Has is one of Traits.
	Has string
	// Unless, if set, keeps the findings that it mutes from counting for HasFindings.
	Unless *run.Mutes
	// Search is a trace id, its first eight or more digits, or a response id.
	Search            string
	MinMultiplication float64
	// AnsweredWithout names a breaker. It picks the runs that it turned away, and that ended as a success without its target.
	AnsweredWithout string
	Instance        string
}

const setAside = "set_aside"

// HasFindings is the trait of a run in which a rule fired.
const HasFindings = "findings"

// traits holds the condition behind each value of RunFilter.Has.
var traits = map[string]string{
	"retries":                    "retries > 0",
	"retry_cost":                 "retry_cost_usd > 0",
	"loop_cost":                  "loop_cost_usd > 0",
	"waste":                      wasteSQL + " > 0",
	"inferred_repeated_cost":     "inferred_repeated_cost_usd > 0",
	HasFindings:                  "notEmpty(findings.rule)",
	"unknown_writes":             "unknown_writes > 0",
	"breaker_trips":              "breaker_trips > 0",
	"unlogged_calls":             "unlogged_calls > 0",
	"inferred_unlogged_calls":    "inferred_unlogged_calls > 0",
	"inferred_suspected_retries": "inferred_suspected_retries > 0",
	"unpriced_attempts":          "unpriced_attempts > 0",
	"usage_missing_attempts":     "usage_missing_attempts > 0",
	"cost_at_most_attempts":      "cost_at_most_attempts > 0",
	"cost_at_least_attempts":     "cost_at_least_attempts > 0",
	"blocked":                    wasBlocked,
	"would_be_blocked":           "has(blocks.observed, true)",
	"blind":                      "blind",
	"sampled":                    "sampled",
	"cut":                        "cut",
	"drill":                      "drill != ''",
	setAside:                     "set_aside != ''",
}

// Traits lists the values of RunFilter.Has.
var Traits = slices.Sorted(maps.Keys(traits))

// Outcomes lists the values of RunFilter.Outcome.
var Outcomes = []run.Outcome{run.Succeeded, run.Failed, run.Unfinished, run.Parked, run.HandedOff, run.Compensated}

const (
	traceIDDigits  = 32
	shortestPrefix = 8
)

// where selects the filter's runs, and with them the traces that were set aside and those
// that are no run but hold a breaker's trip.
func (f RunFilter) where() (*where, error) {
	w, err := f.whereAtAnyTime()
	if err == nil {
		w.within("start", f.Range)
	}
	return w, err
}

// whereByBlock is where for byBlock, which applies the range itself.
func (f RunFilter) whereByBlock() (*where, error) {
	w, err := f.whereAtAnyTime()
	if err == nil {
		w.add(inBlocks)
	}
	return w, err
}

// needsRuns reports whether the filter tells apart runs that the rollup has put together.
func (f RunFilter) needsRuns() bool {
	return f != RunFilter{Range: f.Range, Service: f.Service, Unless: f.Unless}
}

func (f RunFilter) whereAtAnyTime() (*where, error) {
	for _, err := range []error{oneOf("class", f.Class, run.Classes), oneOf("outcome", f.Outcome, Outcomes), oneOf("has", f.Has, Traits)} {
		if err != nil {
			return nil, err
		}
	}
	w := &where{}
	w.add("is_run OR set_aside != '' OR breaker_trips > 0")
	w.addIfSet("service = ?", f.Service)
	w.addIfSet("has(models, ?)", f.Model)
	w.addIfSet("has(tools, ?)", f.Tool)
	w.addIfSet("user = ?", f.User)
	w.addIfSet("task = ?", f.Task)
	w.addIfSet("has(classes, ?)", f.Class)
	w.addIfSet("has(findings.rule, ?)", f.Rule)
	w.addIfSet("outcome = ?", f.Outcome)
	if f.Target != "" && f.Rule != "" {
		w.add("arrayExists((r, n) -> r = ? AND n = ?, findings.rule, findings.name)", f.Rule, f.Target)
	} else if f.Target != "" {
		w.add("has(models, ?) OR has(tools, ?)", f.Target, f.Target)
	}
	w.addIfSet("instance = ?", f.Instance)
	w.addIfSet("arrayExists((breaker, guarded, change, at) -> breaker = ? AND change = 'rejected' AND "+answeredAfter("guarded", "at")+
		", breaker_events.name, breaker_events.target, breaker_events.change, breaker_events.at)", f.AnsweredWithout)
	if f.Has == HasFindings && f.Unless != nil {
		condition, args := hasUnmutedFinding(*f.Unless)
		w.add(condition, args...)
	} else if f.Has != "" {
		w.add(traits[f.Has])
	}
	if f.MinMultiplication > 0 {
		w.add("multiplication >= ?", f.MinMultiplication)
	}
	switch id := strings.ToLower(f.Search); {
	case len(id) < shortestPrefix || strings.Trim(id, "0123456789abcdef") != "":
		w.addIfSet("has(model_tries.response_id, ?)", f.Search)
	case len(id) == traceIDDigits:
		w.add("id = ? OR has(model_tries.response_id, ?)", id, f.Search)
	default:
		w.add("startsWith(id, ?) OR has(model_tries.response_id, ?)", id, f.Search)
	}
	return w, nil
}

// oneOf refuses a value that is set and not among those allowed.
func oneOf[S ~string](name, value string, allowed []S) error {
	if value == "" || slices.Contains(allowed, S(value)) {
		return nil
	}
	names := make([]string, len(allowed))
	for i := range allowed {
		names[i] = string(allowed[i])
	}
	return invalidf("%s: %q is not one of %s.", name, value, strings.Join(names, ", "))
}
