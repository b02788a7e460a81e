// Package alert defines what people ask to be told, and what they are then told. It is pure.
// Package notifier raises and groups alerts, and package channel checks their receivers and sends them.
package alert

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/scope"
)

// Event is what a trigger waits for.
type Event string

// The events.
const (
	BudgetExceeded Event = "budget_exceeded"
	UnknownWrite   Event = "unknown_write"
	CaseOpen       Event = "case_open"
	BreakerTrip    Event = "breaker_trip"
	BillGap        Event = "bill_gap"
	ServiceSilent  Event = "service_silent"
	Regression     Event = "regression"
	WeeklyDigest   Event = "digest"
	// Test is the event of a message sent by hand.
	Test Event = "test"
)

// Trigger is a budget, or a watch for another event, with whom to tell. Its JSON is that of the
// API, and holds no secret.
type Trigger struct {
	ID    string `json:"id"`
	Event Event  `json:"event"`
	// A watch uses the name, the scope and the target. One for a bill gap has dollars as its limit.
	budget.Budget
	// After is how long a case may stay open, or a service silent.
	After string `json:"after,omitempty"`
	Schedule
	Notify   []Channel `json:"notify"`
	InConfig bool      `json:"in_config"`
	// Changed is when this version was saved. What happened before it does not alert.
	Changed time.Time `json:"changed"`
	// By is empty where the server knows no names.
	By string `json:"by,omitempty"`
}

// IsBudget tells budgets from watches.
func (t *Trigger) IsBudget() bool { return t.Event == BudgetExceeded }

// Patience is After as a duration.
func (t *Trigger) Patience() time.Duration {
	length, _ := budget.ParseDuration(t.After)
	return length
}

// Condition says in a few words when the trigger fires.
func (t *Trigger) Condition() string {
	switch t.Event {
	case UnknownWrite:
		return "A new unknown write"
	case CaseOpen:
		return "A case open for over " + format.Duration(t.Patience())
	case BreakerTrip:
		return "A breaker trip"
	case BillGap:
		return "A day's bill over " + format.Money(t.Limit) + " above telemetry"
	case Regression:
		return "A fixed finding is back"
	case WeeklyDigest:
		return "Every " + t.words()
	case ServiceSilent:
		return "No run for " + format.Duration(t.Patience())
	}
	return "Over " + t.Metric.Phrase(t.Limit) + " per " + t.Unit()
}

// Budgets picks the budgets that audits apply.
func Budgets(triggers []Trigger) (budgets []budget.Budget) {
	for i := range triggers {
		if t := &triggers[i]; t.IsBudget() && t.Window() == 0 {
			budgets = append(budgets, t.Budget)
		}
	}
	return budgets
}

// Draft is a trigger as it was typed in a form, sent to the API or written in the config file.
type Draft struct {
	Name  string `json:"name"`
	Event Event  `json:"event"`
	scope.Scope
	Target string `json:"target"`
	Metric string `json:"metric"`
	Limit  Number `json:"limit"`
	Per    string `json:"per"`
	Action string `json:"action"`
	After  string `json:"after"`
	Schedule
	Notify []ChannelDraft `json:"notify"`
}

// Number is the text of a JSON number or string.
type Number string

// UnmarshalJSON keeps a number's digits exact.
func (n *Number) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(n)) != nil {
		*n = Number(data)
	}
	return nil
}

// Invalid says which field of a draft is wrong. Its text is meant for the user.
type Invalid struct {
	Field, Problem string
}

func (e *Invalid) Error() string { return e.Field + ": " + e.Problem + "." }

// Invalidf returns an Invalid for a field.
func Invalidf(field, format string, args ...any) error {
	return &Invalid{field, fmt.Sprintf(format, args...)}
}

const (
	longestText  = 200
	mostChannels = 10
)

// fieldsOf lists the fields that an event takes beside name and notify.
var fieldsOf = map[Event][]string{
	BudgetExceeded: {"scope", "target", "metric", "limit", "per", "action"},
	UnknownWrite:   {"scope", "target"},
	CaseOpen:       {"scope", "target", "after"},
	BreakerTrip:    {"scope", "target"},
	Regression:     {"scope", "target"},
	BillGap:        {"limit"},
	ServiceSilent:  {"scope", "after"},
	WeeklyDigest:   {"scope", "weekday", "at", "time_zone"},
}

// IsKnown reports whether a trigger can wait for the event.
func (e Event) IsKnown() bool { return fieldsOf[e] != nil }

// Takes reports whether a draft of the event may have the field.
func (e Event) Takes(field string) bool { return slices.Contains(fieldsOf[e], field) }

// Parse checks a draft, and has each of its channels checked by parseChannel.
func (d *Draft) Parse(parseChannel func(ChannelDraft) (Channel, error)) (Trigger, error) {
	t, err := d.ParseCondition()
	if err != nil {
		return t, err
	}
	if t.Name = strings.TrimSpace(d.Name); t.Name == "" {
		return t, Invalidf("name", "give it a name, which its alerts will carry")
	}
	if len(d.Notify) > mostChannels {
		return t, Invalidf("notify", "there can be at most %d channels", mostChannels)
	}
	t.Notify = []Channel{}
	for _, draft := range d.Notify {
		channel, err := parseChannel(draft)
		if err != nil {
			return t, err
		}
		if err := oneLine("notify.name", channel.Name); err != nil {
			return t, err
		}
		t.Notify = append(slices.DeleteFunc(t.Notify, func(c Channel) bool { return c.ID == channel.ID }), channel)
	}
	return t, oneLine("name", t.Name)
}

// ParseCondition checks all of a draft but its name and channels.
func (d *Draft) ParseCondition() (t Trigger, err error) {
	word := func(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
	t.Event, t.Metric, t.Per, t.After = Event(word(string(d.Event))), budget.Metric(word(d.Metric)), word(d.Per), word(d.After)
	t.Scope, t.Target = d.Trimmed(), strings.TrimSpace(d.Target)
	if !t.Event.IsKnown() {
		return t, Invalidf("event", "%.40q is not one of unknown_write, case_open, breaker_trip, bill_gap, service_silent, regression, digest", d.Event)
	}
	if pairs := t.Pairs(); len(pairs) > 0 && !t.Event.Takes("scope") {
		return t, Invalidf(pairs[0], "it does not apply to %s", t.Event)
	}
	if err := checkScope(t.Scope); err != nil {
		return t, err
	}
	for _, given := range [][2]string{
		{"target", t.Target}, {"metric", d.Metric}, {"limit", string(d.Limit)}, {"per", t.Per}, {"action", d.Action}, {"after", t.After},
		{"weekday", d.Weekday}, {"at", d.At}, {"time_zone", d.TimeZone},
	} {
		if given[1] != "" && !t.Event.Takes(given[0]) {
			return t, Invalidf(given[0], "it does not apply to %s", t.Event)
		}
		if err := oneLine(given[0], given[1]); err != nil {
			return t, err
		}
	}
	if t.IsBudget() {
		if !slices.Contains(budget.Metrics, t.Metric) {
			return t, Invalidf("metric", "%.40q is not one of retries, retry_cost, multiplication, waste, cost", d.Metric)
		}
		if t.Per = cmp.Or(t.Per, budget.PerRun); t.Per != budget.PerRun && t.Per != budget.PerTask && t.Window() == 0 {
			return t, Invalidf("per", "%.40q is not run, task or %s", d.Per, budget.Durations)
		}
		if t.Action = cmp.Or(budget.Action(word(d.Action)), budget.Alert); !slices.Contains(budget.Actions, t.Action) {
			return t, Invalidf("action", "%.40q is not one of alert, observe, block", d.Action)
		}
	}
	if t.Event.Takes("after") && t.Patience() == 0 {
		return t, Invalidf("after", "%.40q is not %s", d.After, budget.Durations)
	}
	if t.Event == WeeklyDigest {
		t.Schedule, err = d.parsed()
		return t, err
	}
	if t.Event.Takes("limit") {
		if t.Limit, err = cmp.Or(t.Metric, budget.RetryCost).ParseLimit(string(d.Limit)); err != nil {
			return t, Invalidf("limit", "%v", err)
		}
	}
	return t, nil
}

// Draft is the draft that saves the trigger unchanged.
func (t *Trigger) Draft() Draft {
	d := Draft{Name: t.Name, Event: t.Event, Scope: t.Scope, Target: t.Target, Metric: string(t.Metric), Per: t.Per, After: t.After, Schedule: t.Schedule}
	if t.IsBudget() {
		d.Action = string(cmp.Or(t.Action, budget.Alert))
	}
	if t.Event.Takes("limit") {
		d.Limit = Number(t.Limit.String())
	}
	for _, channel := range t.Notify {
		d.Notify = append(d.Notify, ChannelDraft{ID: channel.ID})
	}
	return d
}

func checkScope(s scope.Scope) error {
	if key, problem := s.Check(); problem != "" {
		return Invalidf(key, "%s", problem)
	}
	for key, value := range s.All() {
		if err := oneLine(key, value); err != nil {
			return err
		}
	}
	return nil
}

func oneLine(field, text string) error {
	if utf8.RuneCountInString(text) > longestText || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return Invalidf(field, "it must be one line of at most %d characters", longestText)
	}
	return nil
}

// NewID derives an id from parts, so that the same thing always gets the same one.
func NewID(prefix string, parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write([]byte(strconv.Quote(part)))
	}
	return prefix + "_" + hex.EncodeToString(hash.Sum(nil)[:12])
}
