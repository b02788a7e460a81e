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
}

func (j *job) size() (records, bytes int) {
	for _, piece := range j.pieces {
		records, bytes = records+int(piece.Records), bytes+int(piece.Bytes)
	}
	return records, bytes
}

// Pass works through the next due touches of cause from or later, and counts their traces.
func (a *Auditor) Pass(ctx context.Context, from store.Cause) (traces int, err error) {
	a.passing.Lock()
	defer a.passing.Unlock()
	defer func() { a.report(err) }()
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()

	touches, err := a.store.PendingTouches(ctx, from, a.Share(), passTraces)
	if err != nil || len(touches) == 0 {
		a.fresh.finish(nil)
		return 0, err
	}
	var lanes [3][]store.Touch
	for _, touch := range touches {
		lanes[touch.Lane()] = append(lanes[touch.Lane()], touch)
	}
	turns := slices.AppendSeq(lanes[:2:2], slices.Chunk(lanes[2], 1))
	var began time.Time
	for i, turn := range turns {
		if i == 2 {
			began = time.Now()
		} else if i > 2 && time.Since(began) > searchPerPass {
			break
		}
		taken, err := a.take(ctx, turn)
		if err != nil {
			return 0, err
		}
		traces += taken
	}
	return traces, nil
}

// take deals with some touches of one lane, and counts their traces.
func (a *Auditor) take(ctx context.Context, touches []store.Touch) (int, error) {
	if len(touches) == 0 {
		return 0, nil
	}
	first := touches[0]
	crashed := !a.charged[first.ID] && (first.Tries == store.SuspectTries || first.Tries > store.AloneTries)
	if err := a.charge(ctx, touches); err != nil {
		return 0, err
	}
	jobs, err := a.index(ctx, touches)
	if err != nil {
		return 0, err
	}
	if crashed && (len(jobs) > 1 || first.Tries == store.SuspectTries) {
		err = a.split(ctx, jobs, partsAfterCrash, 0)
	} else {
		if crashed && first.Tries >= fatalTries {
			jobs[0].aside = "its audit ended the process"
		}
		err = a.work(ctx, jobs)
	}
	if err == nil {
		err = a.store.FinishTouches(ctx, touches)
	}
	if err != nil {
		return 0, err
	}
	a.fresh.finish(touches)
	for _, touch := range touches {
		delete(a.charged, touch.ID)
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
				jobs = append(jobs, job{trace: piece.Trace, cause: touch.Cause, asked: touch.Arrived, aside: a.endless[piece.Trace]})
			}
		}
	}
	if err := a.store.WritePieces(ctx, added); err != nil {
		return nil, err
	}
	pieces, err := a.store.Pieces(ctx, traces)
	for i := range jobs {
		jobs[i].pieces = pieces[jobs[i].trace]
	}
	return jobs, err
}

// work audits the jobs, and again if the settings changed meanwhile: whoever changed them
// could not touch runs that had no row yet.
func (a *Auditor) work(ctx context.Context, jobs []job) error {
	jobs, err := a.postpone(ctx, jobs)
	if err != nil || len(jobs) == 0 {
		return err
	}
	if _, err := a.refreshSettings(ctx); err != nil {
		return err
	}
	for changed := true; changed && err == nil; changed, err = a.refreshSettings(ctx) {
		for _, batch := range batches(jobs) {
			if err := a.tryBatch(ctx, batch); err != nil {
				return err
			}
		}
	}
	if err == nil {
		a.rest(jobs)
	}
	return err
}

func (a *Auditor) refreshSettings(ctx context.Context) (changed bool, err error) {
	revision, err := a.store.Revision(ctx)
	if err != nil || a.revision != nil && revision.Number == a.revision.Number {
		return false, err
	}
	settings, err := a.Settings(ctx, revision)
	if err == nil {
		a.revision, a.settings = &revision, settings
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
