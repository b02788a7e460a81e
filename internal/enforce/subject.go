package enforce

import (
	"container/list"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/scope"
)

const (
	// mostSubjects bounds the runs and tasks in memory. One that comes back is learned again.
	mostSubjects = 20_000
	// mostFailures bounds the prompts of one run, and the failures of one prompt, that wait for a repeat.
	mostFailures = 256
)

// A subject is what a gate knows of a run or a task.
type subject struct {
	key      Subject
	place    *list.Element
	accounts []*account
	// visited is the time of its last request, if a Source can know more of it.
	visited time.Time

	// The rest is a run's. Its task and scope are the audit's.
	task   string
	scope  scope.Scope
	failed map[string][]*Ticket
}

// subjects forgets the one whose last request is oldest.
type subjects struct {
	byKey map[Subject]*subject
	order *list.List
}

func newSubjects() subjects { return subjects{map[Subject]*subject{}, list.New()} }

func (all subjects) get(key Subject) *subject {
	s := all.byKey[key]
	if s == nil {
		if len(all.byKey) == mostSubjects {
			oldest, _ := all.order.Back().Value.(*subject)
			all.forget(oldest)
		}
		s = &subject{key: key}
		s.place, all.byKey[key] = all.order.PushFront(s), s
	}
	return s
}

func (all subjects) forget(s *subject) {
	if all.byKey[s.key] == s {
		all.order.Remove(s.place)
		delete(all.byKey, s.key)
	}
}

func (s *subject) account(rule *rule) *account {
	at := slices.IndexFunc(s.accounts, func(a *account) bool { return a.rule == rule })
	if at < 0 {
		s.accounts = slices.DeleteFunc(s.accounts, func(a *account) bool { return a.rule.ID == rule.ID })
		at, s.accounts = len(s.accounts), append(s.accounts, &account{rule: rule})
	}
	return s.accounts[at]
}

func (s *subject) noteFailure(t *Ticket) {
	if s.failed == nil || len(s.failed) == mostFailures {
		s.failed = map[string][]*Ticket{}
	}
	if prompt := t.request.Prompt; prompt != "" && len(s.failed[prompt]) < mostFailures {
		s.failed[prompt] = append(s.failed[prompt], t)
	}
}

func (s *subject) takeFailure(prompt string) *Ticket {
	waiting := s.failed[prompt]
	if len(waiting) == 0 {
		return nil
	}
	if s.failed[prompt] = waiting[1:]; len(waiting) == 1 {
		delete(s.failed, prompt)
	}
	return waiting[0]
}
