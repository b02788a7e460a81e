package breaker

import (
	"slices"
	"strings"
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
	// openings holds the times at which it said that it opened.
	openings []time.Time
	// announcedClosed is the time of the last closed event.
	announcedClosed time.Time
}

// remembered returns the last outage, unless the breaker said that it is over or it has been forgotten.
// A success may have closed it, which holds only until the breaker says otherwise.
func (m *machine) remembered(at time.Time) *Outage {
	if len(m.Outages) == 0 {
		return nil
	}
	if last := &m.Outages[len(m.Outages)-1]; !last.ClosingAnnounced && at.Sub(last.End) <= last.patience() {
		return last
	}
	return nil
}

// openAt returns the outage that is going on at a time, or nil.
func (m *machine) openAt(at time.Time) *Outage {
	if last := m.remembered(at); last != nil && !last.Closed {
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
	outage := m.remembered(sign.At)
	switch sign.Event.Change {
	case run.BreakerOpened:
		outage, m.openings = m.opened(sign, outage), append(m.openings, sign.At)
	case run.BreakerRejected:
		outage = m.rejected(sign, outage)
	case run.BreakerHalfOpened:
		if outage == nil {
			outage = m.open(sign, false)
		}
		m.halfOpen, outage.HalfOpened = true, append(outage.HalfOpened, sign.At)
	case run.BreakerClosed:
		m.announcedClosed = sign.At
	}
	if outage != nil {
		closed := sign.Event.Change == run.BreakerClosed
		outage.End, outage.Closed, outage.ClosingAnnounced = sign.At, closed, closed
		outage.reported = outage.reported || Reports(sign.Event)
	}
}

func (m *machine) opened(sign Sign, outage *Outage) *Outage {
	from := sign.Event.From
	switch {
	case outage != nil && !outage.Closed && !outage.Announced && sign.At.Sub(outage.Start) < race:
		outage.Announced = true
		return outage
	// An opening that does not say from which state is a trip, unless the breaker was just seen open.
	case from == run.BreakerClosed, from == "" && (outage == nil || !m.halfOpen && (outage.Closed || sign.At.Sub(outage.End) > Memory)):
		return m.open(sign, true)
	case outage == nil:
		outage = m.open(sign, false)
	}
	m.halfOpen, m.probeFailed = false, false
	outage.reopened = append(outage.reopened, sign.At)
	return outage
}

func (m *machine) rejected(sign Sign, outage *Outage) *Outage {
	counted := outage
	switch {
	case outage == nil && len(m.Outages) > 0 && sign.At.Sub(m.announcedClosed) < race:
		counted = &m.Outages[len(m.Outages)-1]
	// A breaker that reports its openings would have reported a new one.
	case outage == nil, outage.Closed && !outage.reported:
		outage = m.open(sign, sign.Event.From != run.BreakerHalfOpened)
		counted = outage
	case m.probeFailed && !outage.reported:
		m.probeFailed, outage.reopened = false, append(outage.reopened, sign.At)
	}
	counted.Rejections = append(counted.Rejections, sign)
	return outage
}

// attempt takes an attempt as a probe, unless it was already under way when the breaker opened.
func (m *machine) attempt(sign Sign) {
	outage := m.openAt(sign.At)
	if outage == nil || sign.Sent.Before(outage.Start) {
		return
	}
	if sign.Failed {
		m.probeFailed = true
	} else {
		outage.End, outage.Closed = sign.At, true
	}
}

// guards reports whether a breaker that has named no target stands in front of this one: one name
// holds the other, or it opened as the target failed or was turned away. failures are in order.
func (m *machine) guards(target string, rejected time.Time, failures []time.Time) bool {
	words := func(name string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" _-./:", r) }), " ") + " "
	}
	if strings.Contains(words(target), words(m.Name)) || strings.Contains(words(m.Name), words(target)) {
		return true
	}
	return slices.ContainsFunc(m.openings, func(opened time.Time) bool {
		next, _ := slices.BinarySearchFunc(failures, opened.Add(-Cause), time.Time.Compare)
		return rejected.Sub(opened) < race || next < len(failures) && failures[next].Sub(opened) <= Cause
	})
}
