package run

import (
	"time"

	"github.com/retrylens/retrylens/internal/scope"
)

// Topic is what findings are grouped and muted by.
type Topic struct {
	Rule    string `json:"rule"`
	Service string `json:"service"`
	// Target is the name of a model or tool, and empty for a finding about the whole run.
	Target string `json:"target"`
}

// Mute says that a rule's findings about a target are known and accepted, in the runs of its scope.
type Mute struct {
	Topic
	User string `json:"user,omitempty"`
	scope.Tags
	Reason string `json:"reason"`
	// By is empty where the server knows no names.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at"`
}

// Scope picks the runs in which the mute holds.
func (m *Mute) Scope() scope.Scope {
	return scope.Scope{Service: m.Service, User: m.User, Tags: m.Tags}
}

// Mutes holds the mutes in force.
type Mutes []Mute

// Of returns a mute that covers a topic in all of a scope, or nil.
func (m Mutes) Of(topic Topic, in scope.Scope) *Mute {
	in.Service = topic.Service
	for i := range m {
		if mute := &m[i]; mute.Rule == topic.Rule && mute.Target == topic.Target && mute.Scope().Covers(in) {
			return mute
		}
	}
	return nil
}

// Topic returns the topic of a finding in a run of service.
func (f *Finding) Topic(service string) Topic { return Topic{f.Rule, service, f.Target.Name} }
