package alert

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

// Digest is what a week came to. The JSON names are those of the API and of webhooks.
type Digest struct {
	Week       Week `json:"week"`
	WeekBefore Week `json:"week_before"`
	// Changes are the findings that wasted most, but for the muted.
	Changes     []Change       `json:"changes"`
	Fixes       []ConfirmedFix `json:"fixes_confirmed"`
	Regressions []Relapse      `json:"regressions"`
	// OpenCases are of any age, and GrownCases the decided ones with new evidence.
	OpenCases  int64 `json:"open_cases"`
	GrownCases int64 `json:"grown_cases"`
}

// Week is the totals of the runs that started from From until To.
type Week struct {
	From   time.Time   `json:"from"`
	To     time.Time   `json:"to"`
	Totals run.Summary `json:"totals"`
	// Blind and Partial say that the totals may lack retries, or anything.
	Blind   bool `json:"blind,omitempty"`
	Partial bool `json:"partial,omitempty"`
	Sighted bool `json:"-"`
}

// Change is a group of findings, and what it wasted in the week.
type Change struct {
	run.Topic
	Grade     run.Grade       `json:"grade"`
	Runs      int64           `json:"runs"`
	WastedUSD decimal.Decimal `json:"wasted_usd"`
	Bound     run.Bound       `json:"-"`
}

// ConfirmedFix is a fix that later runs have confirmed.
type ConfirmedFix struct {
	release.Subject
	Scope scope.Scope `json:"scope"`
	// SavedUSD is an estimate: the week's Runs with the fix, times what a run wasted on the finding before it.
	Runs     int64           `json:"runs"`
	SavedUSD decimal.Decimal `json:"inferred_saved_usd"`
}

// Relapse is a finding that was marked fixed, and that Runs of the week had again.
type Relapse struct {
	release.Subject
	Scope scope.Scope `json:"scope"`
	Runs  int64       `json:"runs"`
}

// Section is a part of a digest, in words.
type Section struct {
	Title string   `json:"title"`
	Lines []string `json:"lines"`
	// URL is the page with more. It is a path until the alert is put in a message.
	URL string `json:"url"`
}

// mostLines of a section are spelled out. The rest are counted.
const mostLines = 5

// Tell makes the alert that of the digest, for the alert's scope.
func (d *Digest) Tell(a *Alert) {
	link := func(path string, timed bool) string {
		params := url.Values{}
		for key, value := range a.All() {
			params.Set(key, value)
		}
		if timed {
			params.Set("from", d.Week.From.UTC().Format(time.RFC3339Nano))
			params.Set("to", d.Week.To.UTC().Format(time.RFC3339Nano))
			params.Set("tz", d.Week.To.Location().String())
		}
		return (&url.URL{Path: path, RawQuery: params.Encode()}).String()
	}
	week, before := d.Week.figures(), d.WeekBefore.figures()
	a.Digest, a.URL = d, link("/", true)
	a.Summary = fmt.Sprintf("%s to %s, %s: cost %s, waste %s.", d.Week.From.Format("2 Jan"), d.Week.To.Add(-time.Nanosecond).Format("2 Jan 2006"),
		cmp.Or(a.Words(), "all services"), week.Cost().Text(format.Money), week.Waste().Text(format.Money))
	money := []string{
		against("Cost", week.Cost(), before.Cost()), against("Waste", week.Waste(), before.Waste()),
		fmt.Sprintf("Runs: %s; the week before, %s.", format.Count(d.Week.Totals.Runs), format.Count(d.WeekBefore.Totals.Runs)),
	}
	if d.Week.Totals.Runs == 0 {
		money = append(money, "No run arrived for this week. If the agents ran, their telemetry is not reaching retrylens.")
	}
	a.Sections = []Section{
		{"Cost and waste", money, link("/costs", true)},
		{"The changes worth most", linesOf(d.Changes, (*Change).line, "None."), link("/findings", true)},
		{"Fixes confirmed", linesOf(d.Fixes, (*ConfirmedFix).line, "None."), link("/releases", false)},
		{"Regressions", linesOf(d.Regressions, (*Relapse).line, "None."), link("/releases", false)},
		{"Open cases", d.caseLines(), link("/cases", false)},
	}
}

func (w *Week) figures() run.Figures {
	return run.Figures{Totals: &w.Totals.Totals, Blind: w.Blind, Partial: w.Partial, Sighted: w.Sighted}
}

// against names a change in percent only where both amounts are known, and calls it rough where either is not exact.
func against(label string, now, before run.Amount) string {
	line := fmt.Sprintf("%s: %s; the week before, %s", label, now.Text(format.Money), before.Text(format.Money))
	change := now.USD.Sub(before.USD)
	if now.Unknown != "" || !before.USD.IsPositive() || change.IsZero() {
		return line + "."
	}
	way, about := "up", ""
	if change.IsNegative() {
		way = "down"
	}
	if now.Or(before.Bound) != (run.Bound{}) {
		about = "about "
	}
	percent := change.Abs().Shift(2).DivRound(before.USD, 0).IntPart()
	if percent == 0 {
		return line + "."
	}
	return fmt.Sprintf("%s (%s %s%s%%).", line, way, about, format.Count(percent))
}

func linesOf[T any](items []T, line func(*T) string, none string) (lines []string) {
	for i := range items[:min(len(items), mostLines)] {
		lines = append(lines, plain(line(&items[i])))
	}
	switch {
	case len(items) == 0:
		return []string{none}
	case len(items) > mostLines:
		return append(lines, "And "+format.Count(len(items)-mostLines)+" more.")
	}
	return lines
}

func subjectWords(subject release.Subject, in scope.Scope) string {
	words := subject.Rule
	if subject.Target != "" {
		words += " of " + subject.Target
	}
	if in.Words() != "" {
		words += " in " + in.Words()
	}
	return words
}

func (c *Change) line() string {
	line := subjectWords(release.Subject{Rule: c.Rule, Target: c.Target}, scope.Scope{Service: c.Service}) + ": " + format.Plural(c.Runs, "run")
	if c.WastedUSD.IsPositive() {
		line += ", wasting " + c.Bound.Words(format.Money(c.WastedUSD))
	}
	if c.Grade == run.GradeInferred {
		line += " (inferred)"
	}
	if known := rule.ByID(c.Rule); known != nil {
		return line + ". " + known.Fix
	}
	return line + "."
}

func (f *ConfirmedFix) line() string {
	line := subjectWords(f.Subject, f.Scope) + " stayed away in " + format.Plural(f.Runs, "run")
	if f.SavedUSD.IsPositive() {
		line += ", which saved about " + format.Money(f.SavedUSD)
	}
	return line + "."
}

func (r *Relapse) line() string {
	return subjectWords(r.Subject, r.Scope) + " is back, in " + format.Plural(r.Runs, "run") + "."
}

func (d *Digest) caseLines() []string {
	lines := []string{"None."}
	if d.OpenCases > 0 {
		lines[0] = "Waiting for a person: " + format.Plural(d.OpenCases, "case") + "."
	}
	if d.GrownCases > 0 {
		lines = append(lines, "Decided, but with new evidence: "+format.Plural(d.GrownCases, "case")+".")
	}
	return lines
}
