package auditor

import (
	"time"

	"github.com/retrylens/retrylens/internal/store"
)

// A pass costs a round of statements however few spans it finds, so passes keep a distance.
const (
	// They begin at least this far apart: the further, the longer they take.
	passGap, longestPassGap = 250 * time.Millisecond, 600 * time.Millisecond
	gapPerPassTime          = 6
	// trickleGap is for a steady stream of small exports. hurriedGap takes its place while a person or
	// a budget waits on audits, and leaves the budget half of its five seconds.
	trickleGap, hurriedGap = 10 * time.Second, 2500 * time.Millisecond
	watchedFor             = time.Minute
	// A trickle is at least so many passes in a row that each brought fewer records than this.
	tricklePasses, trickleRecords = 4, 1000
)

// outcome is what a pass did.
type outcome struct {
	traces, commits, records int
	// more says that touches were left for the next pass.
	more bool
	// besideLarge says that a large run is being audited or has just been, which costs far more than any pass.
	besideLarge bool
}

func (o *outcome) count(touch store.Touch) {
	before := o.records
	for i := range touch.Pieces {
		o.records += int(touch.Pieces[i].Records)
	}
	if o.records > before {
		o.commits++
	}
}

// pace decides on a lane's pauses. The zero value is ready.
type pace struct {
	last time.Time
	// streak counts the passes of a trickle, and fruitless the long pauses in a row that gathered nothing.
	streak, fruitless int
	// gap is that of the next long pause. It is the longer one only after a pause that gathered several exports.
	gap time.Duration
}

func (p *pace) pauseAfter(began time.Time, done outcome, hurried bool) time.Duration {
	needed := tricklePasses << p.fruitless
	longest := max(p.gap, hurriedGap)
	p.gap = hurriedGap
	switch {
	case done.records >= trickleRecords || done.besideLarge || began.Sub(p.last) > longest+passGap:
		p.streak = 0
	case done.commits == 0:
	case p.streak >= needed && done.commits == 1:
		// The sender may wait for each audit before it goes on, and then only loses time by a pause.
		const mostDoublings = 4
		p.streak, p.fruitless = 0, min(p.fruitless+1, mostDoublings)
	case p.streak >= needed:
		if p.fruitless = 0; !hurried {
			p.gap = trickleGap
		}
	default:
		p.streak++
	}
	p.last = began
	took := time.Since(began)
	if p.streak >= needed {
		return p.gap - took
	}
	return min(max(gapPerPassTime*took, passGap), longestPassGap) - took
}
