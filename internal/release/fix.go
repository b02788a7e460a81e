package release

import (
	"math"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/scope"
)

// Fix is someone's word that a finding will not be seen again in a scope, but for the versions that have it.
type Fix struct {
	ID string `json:"id"`
	Subject
	Scope scope.Scope `json:"scope"`
	Note  string      `json:"note,omitempty"`
	By    string      `json:"by,omitempty"`
	At    time.Time   `json:"at"`
	// KnownIn lists the versions that had shown the finding by then. "" stands for runs with no version.
	KnownIn []string `json:"known_in"`
	// Rate is the share of those versions' runs that had it.
	Rate float64 `json:"rate_before"`
}

// Sighting is what one version's runs show of a finding.
type Sighting struct {
	Version        string
	Runs, Affected int64
	// Run is the first that was affected, and At its start.
	Run string
	At  time.Time
	// Live is set if some affected run came neither from a file nor from a drill.
	Live bool
}

// Learn fills in what was known before the fix. It reports false if no run had the finding.
func (f *Fix) Learn(before []Sighting) bool {
	var runs, affected int64
	for _, s := range before {
		if s.Affected > 0 {
			f.KnownIn, runs, affected = append(f.KnownIn, s.Version), runs+s.Runs, affected+s.Affected
		}
	}
	slices.Sort(f.KnownIn)
	f.Rate = share(affected, runs).Value
	return affected > 0
}

// State says what later runs make of a fix.
type State string

// The states.
const (
	Waiting   State = "waiting"
	Confirmed State = "confirmed"
	Regressed State = "regressed"
)

// fewestToConfirm keeps three lucky runs from confirming the fix of a finding that every run had.
const fewestToConfirm = 10

// Status is a fix as it stands.
type Status struct {
	Fix
	State State `json:"state"`
	// Runs counts the later runs of other versions, and RunsNeeded those that confirm the fix.
	Runs       int64 `json:"later_runs"`
	RunsNeeded int64 `json:"runs_needed"`
	// Affected counts those of Runs that had the finding.
	Affected int64 `json:"-"`
	// Regression is nil unless the state is Regressed.
	Regression *Regression `json:"regression,omitempty"`
}

// Regression is the first later run that had the finding.
type Regression struct {
	Version string    `json:"version,omitempty"`
	RunID   string    `json:"run_id"`
	At      time.Time `json:"at"`
	Live    bool      `json:"-"`
}

// Judge sets a fix against the runs that started after it. A version that was known to have the finding
// says nothing, since it may go on running beside its successor. With no versions at all, every run counts.
func (f *Fix) Judge(later []Sighting) Status {
	status := Status{Fix: *f, State: Waiting, RunsNeeded: max(int64(math.Ceil(tellingCount/f.Rate)), fewestToConfirm)}
	versioned := slices.ContainsFunc(later, func(s Sighting) bool { return s.Version != "" })
	live := false
	for _, s := range later {
		if versioned && slices.Contains(f.KnownIn, s.Version) {
			continue
		}
		status.Runs, status.Affected, live = status.Runs+s.Runs, status.Affected+s.Affected, live || s.Live
		if s.Affected > 0 && (status.Regression == nil || s.At.Before(status.Regression.At)) {
			status.Regression = &Regression{Version: s.Version, RunID: s.Run, At: s.At}
		}
	}
	switch {
	case status.Regression != nil:
		status.State, status.Regression.Live = Regressed, live
	case status.Runs >= status.RunsNeeded:
		status.State = Confirmed
	}
	return status
}
