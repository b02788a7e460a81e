package breaker

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// race is how far apart a state event and a rejection of the same moment can be recorded.
const race = 250 * time.Millisecond

// A machine follows one breaker through its signs.
type machine struct {
	History
	halfOpen bool
	// probeFailed is set when an attempt got through the open breaker and failed.
	probeFailed bool
	// announcedClosed is the time of the last closed event.
	announcedClosed time.Time
}

// openAt returns the outage that is going on at a time, or nil.
func (m *machine) openAt(at time.Time) *Outage {
	if len(m.Outages) == 0 {
		return nil
	}
	if last := &m.Outages[len(m.Outages)-1]; !last.Closed && at.Sub(last.End) <= Memory {
		return last
	}
	return nil
}

func (m *machine) open(sign Sign, trip bool) *Outage {
	m.halfOpen, m.probeFailed = false, false
	m.Outages = append(m.Outages, Outage{RunID: sign.RunID, Start: sign.At, Trip: trip, Announced: sign.Event.Change != run.BreakerRejected})
	return &m.Outages[len(m.Outages)-1]
}

func (m *machine) event(sign Sign) {
	outage := m.openAt(sign.At)
	switch sign.Event.Change {
	case run.BreakerOpened:
		outage = m.opened(sign, outage)
	case run.BreakerRejected:
		outage = m.rejected(sign, outage)
	case run.BreakerHalfOpened:
		if outage == nil {
			outage = m.open(sign, false)
		}
		m.halfOpen, outage.HalfOpened = true, append(outage.HalfOpened, sign.At)
	case run.BreakerClosed:
		m.announcedClosed = sign.At
		if outage != nil {
			outage.Closed = true
		}
	}
	if outage != nil {
		outage.End = sign.At
	}
}

func (m *machine) opened(sign Sign, outage *Outage) *Outage {
	from := sign.Event.From
	switch {
	case outage != nil && !outage.Announced && sign.At.Sub(outage.Start) < race:
		outage.Announced = true
		return outage
	case from == run.BreakerClosed, outage == nil && from == "":
		return m.open(sign, true)
	case outage == nil && len(m.Outages) > 0 && sign.At.Sub(m.Outages[len(m.Outages)-1].End) <= Memory:
		// A probe that worked was taken for a closing, but the breaker wanted more than one.
		outage = &m.Outages[len(m.Outages)-1]
		outage.Closed = false
	case outage == nil:
		outage = m.open(sign, false)
	}
	m.halfOpen, m.probeFailed = false, false
	outage.Reopenings++
	return outage
}

func (m *machine) rejected(sign Sign, outage *Outage) *Outage {
	counted := outage
	switch {
	case outage == nil && len(m.Outages) > 0 && sign.At.Sub(m.announcedClosed) < race:
		counted = &m.Outages[len(m.Outages)-1]
	case outage == nil:
		outage = m.open(sign, sign.Event.From != run.BreakerHalfOpened)
		counted = outage
	case m.probeFailed:
		m.probeFailed = false
		outage.Reopenings++
	}
	counted.Rejected++
	const recent = 64
	if runs := counted.RejectedRuns; !slices.Contains(runs[max(0, len(runs)-recent):], sign.RunID) {
		counted.RejectedRuns = append(counted.RejectedRuns, sign.RunID)
	}
	return outage
}

// attempt takes an attempt as a probe, unless it was already under way when the breaker opened.
func (m *machine) attempt(sign Sign) {
	outage := m.openAt(sign.At)
	if outage == nil || m.halfOpen || sign.Sent.Before(outage.Start) {
		return
	}
	if sign.Failed {
		m.probeFailed = true
	} else {
		outage.End, outage.Closed = sign.At, true
	}
}
