// Package drill makes an upstream fail by a script, so that a team can see how its agent copes.
package drill

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// maxTraces bounds the places that a script with "each-trace" remembers.
const maxTraces = 100_000

const grammar = "use timeout, late, drop, cut, page, pass, outage:5m, a status such as 403, or 429:2s; add *N to repeat a step"

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
}

// Script is a sequence of faults for the requests that it matches. It is safe for concurrent use.
type Script struct {
	text         string
	method, path string
	steps        []step
	repeat       bool
	eachTrace    bool

	mu     sync.Mutex
	places map[evidence.TraceID]*place
}

type step struct {
	fault Fault
	// A step lasts for a number of requests or, if it is an outage, for a time.
	times int
	lasts time.Duration
}

// A place is how far a script has got.
type place struct {
	step, used int
	began      time.Time
}

// Parse reads a script such as "POST /emails timeout*2 429:3s".
func Parse(text string) (*Script, error) {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	script := &Script{text: strings.Join(words, " "), places: map[evidence.TraceID]*place{}}
	for _, word := range words {
		switch lower := strings.ToLower(word); {
		case lower == "repeat":
			script.repeat = true
		case lower == "each-trace":
			script.eachTrace = true
		case len(script.steps) == 0 && script.method == "" && slices.Contains(methods, strings.ToUpper(word)):
			script.method = strings.ToUpper(word)
		case len(script.steps) == 0 && script.path == "" && strings.HasPrefix(word, "/"):
			script.path = word
		default:
			next, err := parseStep(lower)
			if err != nil {
				return nil, fmt.Errorf("step %q: %w", word, err)
			}
			script.steps = append(script.steps, next)
		}
	}
	if len(script.steps) == 0 {
		return nil, errors.New("the script has no step: " + grammar)
	}
	return script, nil
}

func parseStep(word string) (step, error) {
	word, count, counted := strings.Cut(word, "*")
	name, argument, timed := strings.Cut(word, ":")
	parsed := step{fault: Fault{Name: name}, times: 1}
	var err error
	if counted {
		if parsed.times, err = strconv.Atoi(count); err != nil || parsed.times < 1 {
			return step{}, errors.New("the count after * must be a whole number from 1")
		}
	}
	var duration time.Duration
	if timed {
		if duration, err = time.ParseDuration(argument); err != nil || duration <= 0 {
			return step{}, errors.New("the time after : needs a unit, as in 2s or 5m")
		}
	}
	status, _ := strconv.Atoi(name)
	switch {
	case status >= 400 && status <= 599:
		parsed.fault.status, parsed.fault.retryAfter = status, duration
	case name == outage && timed && !counted:
		parsed.fault.status, parsed.lasts = http.StatusServiceUnavailable, duration
	case name == pass && !timed:
		parsed.fault = Fault{}
	case timed || !slices.Contains([]string{timeout, late, drop, cut, page}, name):
		return step{}, errors.New(grammar)
	}
	return parsed, nil
}

// String returns the script as it was written, with single spaces.
func (s *Script) String() string { return s.text }

// Matches reports whether the script is for a request. Its path is the part after the upstream's name.
func (s *Script) Matches(method, path string) bool {
	return (s.method == "" || s.method == method) && strings.HasPrefix(path, s.path)
}

// Next takes the fault for a request. It is the zero Fault once the script has ended.
func (s *Script) Next(trace evidence.TraceID, now time.Time) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.placeOf(trace)
	for at.step < len(s.steps) {
		current := s.steps[at.step]
		if at.used == 0 {
			at.began = now
		}
		if at.used < current.times || now.Sub(at.began) < current.lasts {
			at.used++
			return current.fault
		}
		if *at = (place{step: at.step + 1}); s.repeat {
			at.step %= len(s.steps)
		}
	}
	return Fault{}
}

func (s *Script) placeOf(trace evidence.TraceID) *place {
	if !s.eachTrace {
		trace = evidence.TraceID{}
	}
	if s.places[trace] == nil {
		if len(s.places) >= maxTraces {
			clear(s.places)
		}
		s.places[trace] = &place{}
	}
	return s.places[trace]
}
