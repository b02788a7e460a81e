package alert

import (
	"slices"
	"time"
)

// State says how far a message has come.
type State string

// The states of a message.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Failed    State = "failed"
)

// Message is a notice on its way to one channel. The JSON names are those of the API.
type Message struct {
	// ID is the webhook-id, the same in every try.
	ID        string    `json:"id"`
	TriggerID string    `json:"trigger_id"`
	Channel   Channel   `json:"channel"`
	Created   time.Time `json:"created"`
	Notice    Notice    `json:"notice"`
	State     State     `json:"state"`
	Tries     []Try     `json:"tries"`
	// Due is the time of a pending message's next try.
	Due time.Time `json:"due,omitzero"`
	// Held marks a pending message that waits for a silence to end.
	Held bool `json:"held,omitempty"`
	// Resent is when it was last sent again by hand.
	Resent time.Time `json:"resent,omitzero"`
}

// Try is a line of the delivery log.
type Try struct {
	At     time.Time `json:"at"`
	Result string    `json:"result"`
}

// CanResend reports whether the message failed for good, and is no test.
func (m *Message) CanResend() bool { return m.State == Failed && m.Notice.Alerts[0].Event != Test }

// TriesSinceSent counts the tries since the message was made, or last sent again by hand.
func (m *Message) TriesSinceSent() (tries int) {
	for _, try := range m.Tries {
		if !try.At.Before(m.Resent) {
			tries++
		}
	}
	return tries
}

// MessageID is that of a group's message to a channel.
func MessageID(group, channel string) string { return NewID("msg", group, channel) }

// Failure is a message about an alert that failed for good. The JSON names are those of the API.
type Failure struct {
	MessageID string  `json:"delivery_id"`
	Channel   Channel `json:"channel"`
	Result    string  `json:"result"`
}

// MarkUndelivered gives alerts those of the failed messages that were about them.
func MarkUndelivered(alerts []Alert, failed []Message) {
	byID, byGroup := map[string]*Alert{}, map[string][]*Alert{}
	for i := range alerts {
		a := &alerts[i]
		byID[a.ID], byGroup[a.Group] = a, append(byGroup[a.Group], a)
	}
	for _, m := range failed {
		var about []*Alert
		for _, listed := range m.Notice.Alerts {
			if a := byID[listed.ID]; a != nil {
				about = append(about, a)
			}
		}
		// The alerts that a message only counts are known by their group.
		for group, members := range byGroup {
			if m.Notice.More() != "" && m.ID == MessageID(group, m.Channel.ID) {
				about = slices.Clone(members)
			}
		}
		for _, a := range about {
			a.Undelivered = append(a.Undelivered, Failure{m.ID, m.Channel, m.Tries[len(m.Tries)-1].Result})
		}
	}
}
