package breaker

import (
	"slices"
	"time"
)

// Outage is the time from a trip until the breaker closed. The JSON names are those of the API.
type Outage struct {
	// RunID is the run in which the trip was seen.
	RunID string    `json:"run_id"`
	Start time.Time `json:"start"`
	// End is the last sign that the breaker was open, when Closed is not set.
	End    time.Time `json:"end"`
	Closed bool      `json:"closed"`
	// Ongoing is set when the breaker said that it is open, and nothing has said otherwise since.
	Ongoing bool `json:"ongoing,omitempty"`
	// Trip is false when the evidence begins with the breaker already open.
	Trip bool `json:"trip"`
	// Announced is false when Start comes from a rejection, and ClosingAnnounced when End comes from a success.
	Announced        bool        `json:"announced"`
	ClosingAnnounced bool        `json:"closing_announced,omitempty"`
	HalfOpened       []time.Time `json:"half_opened,omitempty"`
	// Reopenings and Rejected are set by Within.
	Reopenings int    `json:"reopenings"`
	Rejected   int    `json:"rejected"`
	Rejections []Sign `json:"-"`

	reopened []time.Time
	// reported is set when the breaker has told of this outage itself, and so will tell of its end.
	reported bool
}

// patience is how long the outage is taken to go on with no sign of it.
func (o *Outage) patience() time.Duration {
	if o.reported {
		return Trust
	}
	return Memory
}

// Until is the end of the time that the breaker is known to have been open.
func (o *Outage) Until(now time.Time) time.Time {
	if o.Ongoing && now.After(o.End) {
		return now
	}
	return o.End
}

// Within returns the outage with the rejections and reopenings at the times that count.
func (o Outage) Within(counts func(time.Time) bool) Outage {
	o.Rejections = slices.DeleteFunc(slices.Clone(o.Rejections), func(s Sign) bool { return !counts(s.At) })
	o.reopened = slices.DeleteFunc(slices.Clone(o.reopened), func(at time.Time) bool { return !counts(at) })
	o.Rejected, o.Reopenings = len(o.Rejections), len(o.reopened)
	return o
}

// History is what one breaker did.
type History struct {
	Key
	Target  string
	Outages []Outage
}

// MarkOngoing marks the last outage if it goes on now.
func (h *History) MarkOngoing(now time.Time) {
	last := &h.Outages[len(h.Outages)-1]
	last.Ongoing = last.reported && !last.Closed && now.Sub(last.End) <= Trust
}
