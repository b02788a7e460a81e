package auditor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
)

// A run that keeps growing would be read whole for every export. So after an audit it rests for
// a time in proportion to its size, unless its root span arrives, which ends it.
const (
	restPerRecord = 4 * time.Millisecond
	// A rest that is shorter than restStep saves less than its touch costs. Longer ones are whole steps, so that they end together.
	restStep = time.Second
	// hurriedRest leaves a budget two of its five seconds for the audit and the alert.
	longestRest, hurriedRest = 10 * time.Second, 3 * time.Second
	// Nothing more is read of a run that is cut.
	cutRest = 20 * time.Second
	// largeRecords and largeBytes take about a tenth of a second to audit and store.
	largeRecords, largeBytes = 5000, 8 << 20
)

type rests struct {
	mutex sync.Mutex
	runs  map[evidence.TraceID]rest
}

type rest struct {
	until time.Time
	// pieces counts those that the audit read.
	pieces int
	// touched says that a touch is due when the rest ends.
	touched bool
}

func (j *job) isLarge() bool {
	records, bytes := j.size()
	return records >= largeRecords || bytes >= largeBytes
}

func (a *Auditor) rest(ctx context.Context, jobs []job) {
	longest := sync.OnceValue(func() time.Duration {
		if a.Hurried(ctx) {
			return hurriedRest
		}
		return longestRest
	})
	now, begun := time.Now(), map[evidence.TraceID]rest{}
	for _, j := range jobs {
		records, _ := j.size()
		length := (time.Duration(records) * restPerRecord).Truncate(restStep)
		if length == 0 || !j.audited || j.cause != store.Live {
			continue
		}
		if length = min(length, longest()); j.cut {
			length = cutRest
		}
		begun[j.trace] = rest{until: now.Add(length), pieces: len(j.pieces)}
	}
	a.rests.mutex.Lock()
	defer a.rests.mutex.Unlock()
	maps.Copy(a.rests.runs, begun)
}

// postpone gives a later touch to each resting run, and one in the other lane to each that is too large
// for this one. It returns the other jobs.
func (l *lane) postpone(ctx context.Context, jobs []job) (now []job, err error) {
	// The lock is held until the touches are stored, as a run that is marked as touched gets no other.
	l.rests.mutex.Lock()
	defer l.rests.mutex.Unlock()
	resting := l.rests.runs
	maps.DeleteFunc(resting, func(_ evidence.TraceID, r rest) bool { return time.Until(r.until) < time.Millisecond })
	var later []store.Touch
	touch := func(j *job, due time.Time) {
		t := store.NewTouch(j.cause, due, []evidence.TraceID{j.trace})
		if t.Large = j.isLarge(); time.Until(due) <= 0 {
			t.Arrived = j.asked
		}
		later = append(later, t)
	}
	for _, j := range jobs {
		r, rests := resting[j.trace]
		switch rests = rests && j.cause == store.Live && !l.hasRoot(j.pieces[min(r.pieces, len(j.pieces)):]); {
		case rests && !r.touched:
			touch(&j, r.until)
		case rests:
		case j.isLarge() && !l.large:
			touch(&j, time.Now())
		default:
			now = append(now, j)
		}
	}
	if len(later) == 0 {
		return now, nil
	}
	if err := l.store.WriteTouches(ctx, later...); err != nil {
		return nil, err
	}
	for _, t := range later {
		if r, rests := resting[t.Pieces[0].Trace]; rests && r.until.Equal(t.Due) {
			r.touched = true
			resting[t.Pieces[0].Trace] = r
		}
		l.wakeFor(t)
	}
	return now, nil
}

// hasRoot reports whether some pieces hold a span with no parent. It looks only at what is in memory.
func (a *Auditor) hasRoot(pieces []store.Piece) bool {
	var opener parcel.Opener
	return slices.ContainsFunc(pieces, func(piece store.Piece) bool {
		return slices.ContainsFunc(opener.Open(a.fresh.of(&piece)).Records, func(r evidence.Record) bool {
			return r.Kind == evidence.Span && r.Parent == evidence.SpanID{}
		})
	})
}
