package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/scope"
)

// Alert is one thing that happened. The JSON names are those of the API and of webhooks.
type Alert struct {
	// ID is derived from the trigger and the subject, so nothing alerts twice.
	ID        string `json:"id"`
	TriggerID string `json:"trigger_id"`
	Name      string `json:"name"`
	Event     Event  `json:"event"`
	// Scope is that of the run, or else of the trigger.
	scope.Scope
	Target string `json:"target,omitempty"`
	RunID  string `json:"run_id,omitempty"`
	Task   string `json:"task,omitempty"`
	CaseID string `json:"case_id,omitempty"`

	// Value and Limit are decimals of the metric, or dollars of a bill gap.
	Metric budget.Metric `json:"metric,omitempty"`
	Value  string        `json:"value,omitempty"`
	Limit  string        `json:"limit,omitempty"`
	Per    string        `json:"per,omitempty"`

	// Summary says what passed which limit and by how much, and Cause why.
	Summary string `json:"summary"`
	Cause   string `json:"cause,omitempty"`
	// URL is the page to open. It is a path until the alert is put in a message.
	URL string `json:"url"`
	// TraceURL leads to the run's trace in another tool. It is not stored with the alert.
	TraceURL string `json:"trace_url,omitempty"`
	// StopURL is the page with a stop button. Only a message has it.
	StopURL string `json:"stop_url,omitempty"`

	// A weekly digest has its figures in Digest, and its words in Sections.
	Digest   *Digest   `json:"digest,omitempty"`
	Sections []Section `json:"sections,omitempty"`

	// Lasting marks a condition, which resolves when it ends.
	Lasting  bool      `json:"lasting,omitempty"`
	Raised   time.Time `json:"raised"`
	Resolved time.Time `json:"resolved,omitzero"`
	// Silenced alerts are recorded and not sent.
	Silenced bool `json:"silenced,omitempty"`
	// Undelivered is set in a list of alerts, and is not stored.
	Undelivered []Failure `json:"undelivered,omitempty"`

	Step Step `json:"-"`
	// Group names the alerts that share a message in the current step.
	Group string `json:"-"`
}

// Step is how far an alert has come. It only grows, and its values are stored.
type Step uint8

// An alert waits, joins a group, and is told once the group's messages are in the outbox.
// A lasting one then goes through the same three steps again.
const (
	Waiting Step = iota + 1
	Grouped
	Told
	ResolvedWaiting
	ResolvedGrouped
	ResolvedTold
)

// Silence keeps alerts from being sent until it expires. The JSON names are those of the API.
type Silence struct {
	ID string `json:"id"`
	// An empty TriggerID stands for all.
	TriggerID string `json:"trigger_id,omitempty"`
	scope.Scope
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
	By     string    `json:"by,omitempty"`
}

// SilenceDraft is a silence as it was typed or sent.
type SilenceDraft struct {
	TriggerID string `json:"trigger_id"`
	scope.Scope
	Reason string `json:"reason"`
	For    string `json:"for"`
}

// Parse checks a silence that starts now.
func (d *SilenceDraft) Parse(triggers []Trigger, now time.Time) (Silence, error) {
	s := Silence{TriggerID: d.TriggerID, Scope: d.Trimmed(), Reason: strings.TrimSpace(d.Reason)}
	length, ok := budget.ParseDuration(d.For)
	if !ok {
		return s, Invalidf("for", "%.40q is not %s", d.For, budget.Durations)
	}
	if s.TriggerID != "" && Find(triggers, s.TriggerID) == nil {
		return s, Invalidf("trigger_id", "there is no such budget or watch")
	}
	s.Until = now.Add(length).UTC()
	s.ID = NewID("sil", s.TriggerID, s.Words(), s.Until.Format(time.RFC3339Nano))
	return s, cmp.Or(checkScope(s.Scope), oneLine("reason", s.Reason))
}

// Find returns the trigger with that id, or nil.
func Find(triggers []Trigger, id string) *Trigger {
	if at := slices.IndexFunc(triggers, func(t Trigger) bool { return t.ID == id }); at >= 0 {
		return &triggers[at]
	}
	return nil
}

// SilencedBy reports whether one of the silences covers the alert.
func (a *Alert) SilencedBy(silences []Silence) bool {
	return slices.ContainsFunc(silences, func(s Silence) bool {
		return (s.TriggerID == "" || s.TriggerID == a.TriggerID) && s.Covers(a.Scope)
	})
}

// Status says whether a message begins or ends something.
type Status string

// The statuses.
const (
	Firing   Status = "firing"
	Resolved Status = "resolved"
)

// mostListed alerts of a group are spelled out. The rest are counted.
const mostListed = 20

// Notice is what a message says. The JSON names are those of webhooks.
type Notice struct {
	Status Status `json:"status"`
	Title  string `json:"title"`
	// Count is the size of the group, of which Alerts are the first.
	Count  int     `json:"count"`
	Alerts []Alert `json:"alerts"`
	// URL is the page that lists them all.
	URL string `json:"url"`
}

// Status is Resolved once a condition has ended.
func (a *Alert) Status() Status {
	if a.Resolved.IsZero() {
		return Firing
	}
	return Resolved
}

// Culprit is what a reader of the alert may want to stop. It is zero where that is nothing.
func (a *Alert) Culprit() enforce.Subject {
	switch {
	case a.Status() == Resolved, a.Event != BudgetExceeded && a.Event != UnknownWrite && a.Event != BreakerTrip:
		return enforce.Subject{}
	case a.Lasting && a.Service != "":
		return enforce.Subject{Service: a.Service}
	case a.Per == budget.PerTask && a.Task != "":
		return enforce.Subject{Task: a.Task}
	}
	return enforce.Subject{Run: a.RunID}
}

// NewNotice words a group of alerts of one trigger and status. Links start with baseURL.
func NewNotice(group []Alert, baseURL string) Notice {
	first := &group[0]
	n := Notice{
		Status: first.Status(), Count: len(group), Alerts: slices.Clone(group[:min(len(group), mostListed)]),
		URL: baseURL + "/alerts?trigger=" + first.TriggerID,
	}
	for i := range n.Alerts {
		a := &n.Alerts[i]
		a.Summary, a.Cause, a.URL = plain(a.Summary), plain(a.Cause), baseURL+a.URL
		a.Sections = slices.Clone(a.Sections)
		for j := range a.Sections {
			a.Sections[j].URL = baseURL + a.Sections[j].URL
		}
		if culprit := a.Culprit(); culprit.Name() != "" {
			a.StopURL = baseURL + culprit.StopPath()
		}
	}
	return n.titled()
}

func (n Notice) titled() Notice {
	switch {
	case len(n.Alerts) == 0:
	case n.Status == Resolved:
		n.Title = "Resolved: " + n.Alerts[0].Name
	case n.Count > 1:
		n.Title = fmt.Sprintf("%s: %s", n.Alerts[0].Name, format.Plural(n.Count, "alert"))
	default:
		n.Title = n.Alerts[0].Name + ": " + n.Alerts[0].Summary
	}
	return n
}

// Split parts the alerts that meet a condition from the rest, which also keeps those that are only counted.
func (n *Notice) Split(meets func(Alert) bool) (met, rest Notice) {
	met, rest = *n, *n
	met.Alerts = slices.DeleteFunc(slices.Clone(n.Alerts), func(a Alert) bool { return !meets(a) })
	rest.Alerts = slices.DeleteFunc(slices.Clone(n.Alerts), meets)
	met.Count, rest.Count = len(met.Alerts), n.Count-len(met.Alerts)
	return met.titled(), rest.titled()
}

// More says what the notice leaves out, and is empty if that is nothing.
func (n *Notice) More() string {
	if n.Count == len(n.Alerts) {
		return ""
	}
	return "And " + format.Count(n.Count-len(n.Alerts)) + " more."
}

// plain makes text that holds names from telemetry one line of bounded length, which reads in order.
func plain(text string) string {
	const longest = 500
	line := []rune(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text))
	if len(line) > longest {
		return string(line[:longest]) + "…"
	}
	return string(line)
}
