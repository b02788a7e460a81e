package budget_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

const (
	badArguments = "Invalid arguments for tool book: date must be YYYY-MM-DD"
	breakerOpen  = "Breaker is open"
)

// conversation gives the model one turn for each list of tool calls, written "arguments:error", and a last one.
func conversation(turns ...[]string) *run.Run {
	root := audittest.Root(100_000)
	for i, calls := range append(turns, nil) {
		root.Turn(1000*i, 1000*i+100)
		for j, call := range calls {
			arguments, failure, _ := strings.Cut(call, ":")
			if tool := root.Tool("book", `{"day":"`+arguments+`"}`, 1000*i+200+100*j, 1000*i+250+100*j); failure != "" {
				tool.Fails(failure)
			}
		}
	}
	return root.Audit(nil)
}

func TestTheModelsRepeatsCountOnceEach(t *testing.T) {
	for name, c := range map[string]struct {
		turns [][]string
		want  int64
	}{
		"healthy calls":                    {[][]string{{"a"}, {"b"}, {"b"}}, 0},
		"a refusal that is left at that":   {[][]string{{"a:" + badArguments}}, 0},
		"one correction":                   {[][]string{{"a:" + badArguments}, {"b"}}, 1},
		"two refused corrections, one not": {[][]string{{"a:" + badArguments}, {"b:" + badArguments}, {"b:" + badArguments}, {"c"}}, 3},
		"parallel refusals in one turn":    {[][]string{{"a:" + badArguments, "b:" + badArguments}}, 0},
		"repeats that are retries":         {[][]string{{"a:HTTP 503"}, {"a:HTTP 503"}, {"a"}}, 2},
		"repeats into an open breaker":     {[][]string{{"a:HTTP 503"}, {"a:" + breakerOpen}, {"a:" + breakerOpen}}, 2},
		"a retry after a rejection":        {[][]string{{"a:HTTP 503"}, {"a:" + breakerOpen}, {"a"}}, 2},
		"a first try after a rejection":    {[][]string{{"a:" + breakerOpen}, {"a"}}, 1},
		"code retrying into a breaker":     {[][]string{{"a:" + breakerOpen, "a:" + breakerOpen, "a:" + breakerOpen}}, 0},
		"other calls into a breaker":       {[][]string{{"a:" + breakerOpen}, {"b:" + breakerOpen}}, 0},
	} {
		if spent, _ := new(budget.Budget).Spent(conversation(c.turns...)); spent.Retries != c.want {
			t.Errorf("%s: %d retries, want %d", name, spent.Retries, c.want)
		}
	}
}

func TestATurnSpentOnARepeatCountsForTheModelAndTheTool(t *testing.T) {
	r := conversation([]string{"a:HTTP 503"}, []string{"a:HTTP 503"}, []string{"a"})
	for target, want := range map[string]string{"": "5 7 2 0.0056", "book": "1 3 2 0.0056", "gpt-4.1": "4 4 0 0.0056", "other": "0 0 0 0"} {
		spent, _ := (&budget.Budget{Target: target}).Spent(r)
		if got := fmt.Sprint(spent.Calls, spent.Attempts, spent.Retries, " ", spent.USD); strings.Join(strings.Fields(got), " ") != want {
			t.Errorf("target %q: %s, want %s", target, got, want)
		}
	}
}

func TestATaskIsBreachedByTheRunsThatAddToItsExcess(t *testing.T) {
	var runs []*run.Run
	for i, turns := range [][][]string{{{"a:HTTP 503"}, {"a"}}, {{"a:HTTP 503"}, {"a"}}, {{"a"}}, {{"a:HTTP 503"}, {"a"}}} {
		r := conversation(turns...)
		r.ID, r.Task, r.Start = fmt.Sprint(i), "ticket", r.Start.Add(time.Duration(i)*time.Hour)
		runs = append(runs, r)
	}
	breached := func(b budget.Budget, others ...budget.Share) (ids string) {
		b.Metric, b.Limit = budget.Retries, decimal.NewFromInt(1)
		for _, breach := range b.Breaches(runs, others) {
			ids += breach.Run.ID
		}
		return ids
	}
	earlier := budget.Share{Spend: budget.Spend{Retries: 1}, Task: "ticket", Start: runs[0].Start.Add(-time.Hour)}
	got := []string{
		breached(budget.Budget{Per: "task"}), breached(budget.Budget{Per: "task"}, earlier),
		breached(budget.Budget{Per: "run"}), breached(budget.Budget{Per: "task", Scope: scope.Scope{Service: "other"}}), breached(budget.Budget{Per: "1h"}),
	}
	if want := "13,013,,,"; strings.Join(got, ",") != want {
		t.Errorf("breached runs %q, want %s", got, want)
	}
}

func TestLimitsAndDurationsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"retries 0": "0", "retries  12 ": "12", "retries 1e3": "1000", "retries 5.0": "5", "retry_cost $0.50": "0.5", "multiplication 2.5x": "2.5",
		"retries 1.5": "", "retries -1": "", "retries ": "", "retry_cost 1,5": "", "multiplication 0.5": "", "retry_cost 1e999999999": "", "retries NaN": "",
	} {
		metric, text, _ := strings.Cut(typed, " ")
		if limit, err := budget.Metric(metric).ParseLimit(text); (err != nil) != (want == "") || err == nil && limit.String() != want {
			t.Errorf("%q gives %s, %v", typed, limit, err)
		}
	}
	for typed, want := range map[string]time.Duration{
		"1h30m": 90 * time.Minute, "7D": 168 * time.Hour, "5 min": 5 * time.Minute, "0s": 0, "-1h": 0, "91d": 0, "60": 0, "run": 0,
	} {
		if got, _ := budget.ParseDuration(typed); got != want {
			t.Errorf("%q is %s", typed, got)
		}
	}
}

func TestPreview(t *testing.T) {
	b := budget.Budget{Metric: budget.Retries, Limit: decimal.NewFromInt(4), Per: "run"}
	retries := func(n int64) budget.Spend { return budget.Spend{Retries: n} }
	p := b.Preview([]budget.Tally{{retries(26), 1}, {retries(0), 94}, {retries(4), 1}, {retries(5), 4}})
	if got := fmt.Sprint(p); got != "{100 5 0 4 5 26 [{0 94 0} {1 0 0} {2 0 0} {3 0 0} {5 1 4} {10 0 0} {20 0 0} {50 0 1}]}" {
		t.Error(got)
	}

	// A window is 20 steps. It is over from 21 to 40, though no window laid end to end is, and again at 100.
	b.Per = "1h"
	p = b.PreviewWindows([]budget.Slice{{retries(3), 19}, {retries(2), 21}, {retries(2), 39}, {retries(3), 60}, {retries(2), 80}, {retries(9), 100}})
	if p.Fired != 2 || p.Total != 5 {
		t.Errorf("fired %d times in %d windows", p.Fired, p.Total)
	}
}

func TestWasteAndCostNameTheirCause(t *testing.T) {
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	looping := storetest.Looping(1, start, 12)
	redone, kept := storetest.Redelivered(2, start, "ticket")
	const loop = ": the model called lookup 12 times, with the same arguments and the same result."
	for _, c := range []struct {
		budget.Budget
		run  *run.Run
		want string
	}{
		{budget.Budget{Metric: budget.Waste}, looping, "lookup took $0.11 of waste" + loop},
		{budget.Budget{Metric: budget.Waste, Target: "lookup"}, looping, "lookup took $0.11 of waste" + loop},
		{budget.Budget{Metric: budget.Cost}, looping, "gpt-4o took $0.13" + loop},
		{budget.Budget{Metric: budget.RetryCost}, looping, ""},
		{budget.Budget{Metric: budget.Retries}, looping, ""},
		{budget.Budget{Metric: budget.Waste}, redone, "gpt-4o took $0.02 of waste: its work was thrown away when the job was started over."},
		{budget.Budget{Metric: budget.Waste}, kept, ""},
		{budget.Budget{Metric: budget.Cost}, kept, "gpt-4o took $0.02."},
	} {
		c.Per = budget.PerRun
		got := ""
		if len(c.Breaches([]*run.Run{c.run}, nil)) > 0 {
			got = c.MainCause(c.run).Text
		}
		if got != c.want {
			t.Errorf("%s of run %s: %q, want %q", c.Metric, c.run.ID, got, c.want)
		}
	}
}
