package enforce

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	// StopPrefix and an underscore begin the id of a stop.
	StopPrefix = "stp"

	longestName   = 2000
	longestReason = 500
)

// Subject is what a stop holds, or what uses a budget. It has exactly one of its fields.
type Subject struct {
	Run     string `json:"run,omitempty"`
	Task    string `json:"task,omitempty"`
	Service string `json:"service,omitempty"`
}

// Stop refuses every model request of its subject until it is lifted. The JSON names are those of the API.
type Stop struct {
	ID string `json:"id"`
	Subject
	Reason string `json:"reason"`
	// By and LiftedBy are empty where the server knows no names.
	By       string    `json:"by,omitempty"`
	At       time.Time `json:"at"`
	Lifted   time.Time `json:"lifted,omitzero"`
	LiftedBy string    `json:"lifted_by,omitempty"`
}

// Kind is "run", "task" or "service".
func (s Subject) Kind() string {
	switch {
	case s.Run != "":
		return "run"
	case s.Task != "":
		return "task"
	}
	return "service"
}

// Name is the value of the field that is set.
func (s Subject) Name() string { return cmp.Or(s.Run, s.Task, s.Service) }

// StopPath is that of the page with the button that stops the subject.
func (s Subject) StopPath() string { return "/stops/new?" + url.Values{s.Kind(): {s.Name()}}.Encode() }

// Clean returns the subject as it is matched. Its error is meant for the user.
func (s Subject) Clean() (Subject, error) {
	s = Subject{strings.ToLower(strings.TrimSpace(s.Run)), strings.TrimSpace(s.Task), strings.TrimSpace(s.Service)}
	name := s.Name()
	if name == "" || name != s.Run+s.Task+s.Service {
		return s, errors.New("name exactly one of run, task and service")
	}
	if _, ok := evidence.ParseTraceID(s.Run); s.Run != "" && !ok {
		return s, fmt.Errorf("%.40q is not a run's id, which has 32 hex digits", s.Run)
	}
	if len(name) > longestName || !utf8.ValidString(name) {
		return s, fmt.Errorf("the name must be text of at most %d bytes", longestName)
	}
	return s, nil
}

// CleanReason puts a stop's reason on one line. Its error is meant for the user.
func CleanReason(text string) (string, error) {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
	if utf8.RuneCountInString(text) > longestReason {
		return text, fmt.Errorf("it is longer than %d characters", longestReason)
	}
	return text, nil
}

// Because ends a sentence about the stop, with its reason if it has one.
func (s *Stop) Because() string {
	if s.Reason == "" {
		return "."
	}
	return ": “" + s.Reason + "”."
}

func (s *Stop) why() string { return "Someone stopped the " + s.Kind() + " " + s.Name() + s.Because() }

func (g *Gate) stopOf(run, task, service string) *Stop {
	if len(g.stops) == 0 {
		return nil
	}
	return cmp.Or(g.stops[Subject{Run: run}], g.stops[Subject{Task: task}], g.stops[Subject{Service: service}])
}
