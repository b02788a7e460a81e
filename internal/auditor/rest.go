package auditor

import (
	"context"
	"maps"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
)

// A large run that keeps growing would be read whole for every batch of spans. So after an
// audit it rests for a time in proportion to its size, about ten times what the audit took.
const (
	restPerRecord = 200 * time.Microsecond
	// Below restFrom records, the rest would be shorter than the gap between passes.
	restFrom = int(passGap / restPerRecord)
)

type rest struct {
	until time.Time
	// touched says that a touch is due when the rest ends.
	touched bool
}

func (a *Auditor) rest(jobs []job) {
	for _, j := range jobs {
		if records, _ := j.size(); records >= restFrom && j.cause == store.Live {
			a.resting[j.trace] = rest{until: time.Now().Add(time.Duration(min(records, parcel.MaxRunRecords)) * restPerRecord)}
		}
	}
}

// postpone gives each resting run a later touch, and returns the other jobs.
func (a *Auditor) postpone(ctx context.Context, jobs []job) (now []job, err error) {
	maps.DeleteFunc(a.resting, func(_ evidence.TraceID, r rest) bool { return time.Until(r.until) < time.Millisecond })
	for _, j := range jobs {
		r, resting := a.resting[j.trace]
		if !resting || j.cause != store.Live {
			now = append(now, j)
		} else if !r.touched {
			if err := a.store.WriteTouches(ctx, store.NewTouch(j.cause, r.until, []evidence.TraceID{j.trace})); err != nil {
				return nil, err
			}
			a.resting[j.trace] = rest{r.until, true}
			time.AfterFunc(time.Until(r.until), a.Wake)
		}
	}
	return now, nil
}
