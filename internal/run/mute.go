package run

import "time"

// Topic is what findings are grouped and muted by.
type Topic struct {
	Rule    string `json:"rule"`
	Service string `json:"service"`
	// Target is the name of a model or tool, and empty for a finding about the whole run.
	Target string `json:"target"`
}

// Mute says that a rule's findings about a target are known and accepted. With an empty
// Service it holds in every service.
type Mute struct {
	Topic
	Reason string `json:"reason"`
	// By is empty where the server knows no names.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at"`
}

// Mutes holds the mutes in force.
type Mutes []Mute

// Of returns a mute that covers a topic, or nil.
func (m Mutes) Of(topic Topic) *Mute {
	for i := range m {
		if mute := &m[i]; mute.Rule == topic.Rule && mute.Target == topic.Target && (mute.Service == "" || mute.Service == topic.Service) {
			return mute
		}
	}
	return nil
}

// Topic returns the topic of a finding in a run of service.
func (f *Finding) Topic(service string) Topic { return Topic{f.Rule, service, f.Target.Name} }
