package auditor

import (
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// job is one touched trace.
type job struct {
	trace evidence.TraceID
	cause store.Cause
	// pieces is all that was ever stored of the trace, oldest first.
	pieces []store.Piece
	// asked is when its audit was first asked for.
	asked time.Time
	// aside is the reason to set the run aside without an audit.
	aside string
	// untried counts the pieces on which no pass has begun before. last is nil unless it is known what is stored of the run.
	untried int
	last    *lastAudit
	// audited is set once the run has been through the stages, and cut if its audit left evidence out.
	audited, cut bool
}

func (j *job) size() (records, bytes int) {
	for _, piece := range j.pieces {
		records, bytes = records+int(piece.Records), bytes+int(piece.Bytes)
	}
	return records, bytes
}

// pass works through the lane's next due touches of cause from or later.
func (l *lane) pass(ctx context.Context, from store.Cause) (done outcome, err error) {
	l.passing.Lock()
	defer l.passing.Unlock()
	defer func() { l.report(err) }()
	ctx, cancel := context.WithTimeout(store.OnOneThread(ctx), passTimeout)
	defer cancel()

	l.fresh.finish(nil)
	// This pass sees what the lane has been told of so far.
	select {
	case <-l.wake:
	default:
	}
	pending, err := l.store.PendingTouches(ctx, store.Queue{From: from, Share: l.Share(), Large: l.large, MostTraces: passTraces, Known: l.fresh.piecesOf})
	if pending.InOtherLane && !l.large {
		l.lastLarge.Store(time.Now().UnixNano())
		signal(l.largeLane.wake)
	}
	var tiers [3][]store.Touch
	for _, touch := range pending.Touches {
		tiers[touch.Tier()] = append(tiers[touch.Tier()], touch)
		done.count(touch)
	}
	turns := slices.AppendSeq(tiers[:2:2], slices.Chunk(tiers[2], 1))
	var began time.Time
	for i := 0; i < len(turns) && err == nil; i++ {
		if i == 2 {
			began = time.Now()
		} else if i > 2 && time.Since(began) > searchPerPass {
			pending.More = true
			break
		}
		var taken int
		taken, err = l.take(ctx, turns[i])
		done.traces += taken
	}
	done.more, done.besideLarge = pending.More, time.Since(time.Unix(0, l.lastLarge.Load())) < cutRest+longestRest
	return done, err
}

// take deals with some touches of one tier, and counts their traces.
func (l *lane) take(ctx context.Context, touches []store.Touch) (int, error) {
	if len(touches) == 0 {
		return 0, nil
	}
	first := touches[0]
	// Were the process to end over the other lane's run, this one would take the blame.
	turn := l.trying.RLocker()
	if first.Tries >= store.AloneTries {
		turn = &l.trying
	}
	turn.Lock()
	defer turn.Unlock()
	crashed := !l.charged[first.ID] && (first.Tries == store.SuspectTries || first.Tries > store.AloneTries)
	if err := l.charge(ctx, touches); err != nil {
		return 0, err
	}
	jobs, err := l.index(ctx, touches)
	if err != nil {
		return 0, err
	}
	if crashed && (len(jobs) > 1 || first.Tries == store.SuspectTries) {
		err = l.split(ctx, jobs, partsAfterCrash, 0)
	} else {
		if crashed && first.Tries >= fatalTries {
			jobs[0].aside = "its audit ended the process"
		}
		err = l.work(ctx, jobs)
	}
	if err == nil {
		err = l.store.FinishTouches(ctx, touches)
	}
	if err != nil {
		return 0, err
	}
	l.fresh.finish(touches)
	for _, touch := range touches {
		delete(l.charged, touch.ID)
	}
	return len(jobs), nil
}

// index writes the touches' pieces before it reads any, so that of two auditors that meet
// on a trace at least one sees all of it.
func (a *Auditor) index(ctx context.Context, touches []store.Touch) ([]job, error) {
	var jobs []job
	var traces []evidence.TraceID
	var added []store.Piece
	seen := map[evidence.TraceID]bool{}
	for _, touch := range touches {
		for _, piece := range touch.Pieces {
			if piece.Records > 0 {
				added = append(added, piece)
			}
			// Touches come most urgent first, so a trace gets its most urgent cause.
			if !seen[piece.Trace] {
				seen[piece.Trace] = true
				traces = append(traces, piece.Trace)
				j := job{trace: piece.Trace, cause: touch.Cause, asked: touch.Arrived}
				if reason, stuck := a.endless.Load(piece.Trace); stuck {
					j.aside, _ = reason.(string)
				}
				jobs = append(jobs, j)
			}
		}
	}
	untried := a.fresh.take(touches)
	if err := a.store.WritePieces(ctx, added); err != nil {
		return nil, err
	}
	pieces, err := a.store.Pieces(ctx, traces)
	for i := range jobs {
		j := &jobs[i]
		j.pieces = pieces[j.trace]
		for i := range j.pieces {
			if untried[j.pieces[i].Touch] {
				j.untried++
			}
		}
		if j.isLarge() {
			a.lastLarge.Store(time.Now().UnixNano())
		}
	}
	return jobs, err
}

// work audits the jobs, and again if the settings changed meanwhile: whoever changed them
// could not touch runs that had no row yet.
func (l *lane) work(ctx context.Context, jobs []job) error {
	jobs, err := l.postpone(ctx, jobs)
	if err != nil || len(jobs) == 0 {
		return err
	}
	if _, err := l.refreshSettings(ctx); err != nil {
		return err
	}
	for changed := true; changed && err == nil; changed, err = l.refreshSettings(ctx) {
		for _, batch := range batches(jobs) {
			if err := l.tryBatch(ctx, batch); err != nil {
				return err
			}
		}
	}
	if err == nil {
		l.rest(ctx, jobs)
	}
	return err
}

func (l *lane) refreshSettings(ctx context.Context) (changed bool, err error) {
	if number, err := l.store.RevisionNumber(ctx); err != nil || l.revision != nil && number == l.revision.Number {
		return false, err
	}
	revision, err := l.store.Revision(ctx)
	if err != nil {
		return false, err
	}
	settings, err := l.Settings(ctx, revision)
	if err == nil {
		l.revision, l.settings = &revision, settings
	}
	return true, err
}

// batches splits jobs so that each part has one cause and fits in memory.
func batches(jobs []job) (parts [][]job) {
	for len(jobs) > 0 {
		total := 0
		end := slices.IndexFunc(jobs, func(j job) bool {
			records, bytes := j.size()
			bytes += auditedBytes * records
			full := total > 0 && total+bytes > batchBytes
			total += bytes
			return full || j.cause != jobs[0].cause
		})
		if end < 0 {
			end = len(jobs)
		}
		parts, jobs = append(parts, jobs[:end]), jobs[end:]
	}
	return parts
}
