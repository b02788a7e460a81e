package query

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

const (
	// setupRuns is how many of a service's latest runs say what it shows.
	setupRuns = 100
	// SetupServices bounds the services that are described: those that ran last.
	SetupServices = 200
	// settledAfter is how many runs in a row must show a signal that came and went before.
	settledAfter = 20
	// rootAwaited is how long after its last span a run may still be under way. Its root span comes last.
	rootAwaited = 10 * time.Minute
)

// Sight is how well a service shows a signal.
type Sight string

// The sights.
const (
	Visible Sight = "visible"
	Partly  Sight = "partly"
	Missing Sight = "missing"
	// NoOccasion means that no run needed the signal, as Retry-After without a 429.
	NoOccasion Sight = "no_occasion"
)

// SignalSetup is what a service's latest runs say of one signal.
type SignalSetup struct {
	Signal      run.Signal `json:"signal"`
	Sight       Sight      `json:"state"`
	SeenRuns    int        `json:"seen_runs"`
	MissingRuns int        `json:"missing_runs"`
	// LastMissing is the id of the latest run that lacked it.
	LastMissing string `json:"last_missing_run,omitempty"`
}

// IsGap reports whether there is something to close.
func (s SignalSetup) IsGap() bool { return s.Sight == Missing || s.Sight == Partly }

// ServiceSetup is what a service's telemetry can and cannot show.
type ServiceSetup struct {
	Service  string `json:"service"`
	Language string `json:"language,omitempty"`
	// Libraries are the instrumentation scopes, each with its latest version.
	Libraries []string      `json:"libraries"`
	Runs      int           `json:"runs"`
	LastRun   time.Time     `json:"last_run"`
	Signals   []SignalSetup `json:"signals"`
	// UsageDroppedRuns counts the runs in which a model span lost its usage to the SDK's limit on attributes.
	UsageDroppedRuns int `json:"usage_dropped_runs"`
	// Unread lists the scopes whose spans hold model work in a form that cannot be read.
	Unread []string `json:"unread,omitempty"`
	// CountedTwice counts the model answers that two runs report, as runs that release 1 audited can.
	CountedTwice int `json:"answers_counted_twice"`
}

// Gaps lists the signals that are missing, wholly or in part.
func (s *ServiceSetup) Gaps() (gaps []run.Signal) {
	for _, signal := range s.Signals {
		if signal.IsGap() {
			gaps = append(gaps, signal.Signal)
		}
	}
	return gaps
}

type sighting struct {
	service, id, encoded string
	start                time.Time
	responseIDs          []string
	underWay             bool
	run.Visibility
}

// Setup describes each service that has a run in the range, by name.
func (r *Reader) Setup(ctx context.Context, during Range) ([]ServiceSetup, error) {
	var runs where
	runs.add("is_run")
	runs.within("start", during)
	runs.inPickedScope(ctx)
	// The inner query reads narrow columns only, and its keys lead to the few rows that are needed whole.
	latest, err := collect(ctx, r, `SELECT service, id, start, arrayDistinct(model_tries.response_id), visibility_json,
			toBool(outcome = 'unfinished' AND toUnixTimestamp64Nano(start) + duration_ns > ?) FROM runs FINAL
		WHERE (anchor, id) IN (SELECT anchor, id FROM runs FINAL`+runs.String()+`ORDER BY start DESC LIMIT ? BY service LIMIT ?)
		ORDER BY start DESC, id`, slices.Concat([]any{time.Now().Add(-rootAwaited).UnixNano()}, runs.args, []any{setupRuns, setupRuns * SetupServices}),
		func(s *sighting) []any {
			return []any{&s.service, &s.id, &s.start, &s.responseIDs, &s.encoded, &s.underWay}
		})
	if err != nil {
		return nil, err
	}
	byService := map[string][]sighting{}
	for _, s := range latest {
		if err := json.Unmarshal([]byte(s.encoded), &s.Visibility); err != nil {
			return nil, err
		}
		if s.underWay {
			s.Missing = slices.DeleteFunc(s.Missing, func(signal run.Signal) bool { return signal == run.RootSpan })
		}
		if byService[s.service] != nil || len(byService) < SetupServices {
			byService[s.service] = append(byService[s.service], s)
		}
	}
	services := make([]ServiceSetup, 0, len(byService))
	for _, sightings := range byService {
		services = append(services, describeSetup(sightings))
	}
	slices.SortFunc(services, func(a, b ServiceSetup) int { return cmp.Compare(a.Service, b.Service) })
	return services, nil
}

// describeSetup takes a service's runs, the latest first.
func describeSetup(runs []sighting) ServiceSetup {
	s := ServiceSetup{Service: runs[0].service, Runs: len(runs), LastRun: runs[0].start, Libraries: []string{}}
	named, answeredIn := map[string]bool{}, map[string]string{}
	for i := range runs {
		r := &runs[i]
		s.Language = cmp.Or(s.Language, r.Language)
		for _, library := range r.Instrumentation {
			if name, _, _ := strings.Cut(library, " "); !named[name] {
				named[name], s.Libraries = true, append(s.Libraries, library)
			}
		}
		if r.UsageDropped {
			s.UsageDroppedRuns++
		}
		s.Unread = append(s.Unread, r.Unread...)
		// Shorter ids repeat by chance: Ollama's have three digits.
		const shortestUnique = 16
		for _, id := range r.responseIDs {
			if other, seen := answeredIn[id]; seen && other != r.id && len(id) >= shortestUnique && slices.Contains(r.Missing, run.RootSpan) {
				s.CountedTwice++
			}
			answeredIn[id] = r.id
		}
	}
	slices.Sort(s.Libraries)
	s.Unread = slices.Compact(slices.Sorted(slices.Values(s.Unread)))
	for _, signal := range run.Signals {
		s.Signals = append(s.Signals, describeSignal(signal, runs))
	}
	return s
}

// describeSignal makes a signal visible with the first run after a fix. One that comes and goes,
// as when only some of a service's agents show it, is visible in part.
func describeSignal(signal run.Signal, runs []sighting) SignalSetup {
	s := SignalSetup{Signal: signal}
	seenSinceMissing := 0
	for i := range runs {
		switch {
		case slices.Contains(runs[i].Missing, signal):
			s.MissingRuns++
			s.LastMissing = cmp.Or(s.LastMissing, runs[i].id)
		case slices.Contains(runs[i].Seen, signal):
			if s.SeenRuns++; s.MissingRuns == 0 {
				seenSinceMissing++
			}
		}
	}
	switch {
	case s.SeenRuns+s.MissingRuns == 0:
		s.Sight = NoOccasion
	case s.SeenRuns == 0:
		s.Sight = Missing
	case seenSinceMissing == s.SeenRuns || seenSinceMissing >= settledAfter:
		s.Sight = Visible
	default:
		s.Sight = Partly
	}
	return s
}
