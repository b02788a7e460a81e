// Package join finds the run of each tap record that no traceparent led to one, and ends each
// record's wait for telemetry.
//
// Evidence is never edited, so a join is a copy of the record in its run and a revision at its
// home that withdraws it, in one insert. The audit of either trace stays a function of that trace.
package join

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	batchSize = 5000
	// slowInsert is how long a row can take to show after it was given its time.
	slowInsert = 10 * time.Second
	// widestWindow bounds, in minutes, what one match reads after a restart or a reaudit.
	widestWindow = 10
	// passTimeout ends a pass on a connection that has gone silent.
	passTimeout = 5 * time.Minute
)

// The revisions of a record after its first. Moved is the highest, so that it is final.
const (
	settledRevision = 1
	movedRevision   = 2
)

// Joiner keeps all of its state in the store, so that it carries on after a restart.
type Joiner struct {
	Store *store.Store
	// Commit stores evidence and has it audited.
	Commit func(context.Context, []evidence.Record) error
	// Settle is how long a record waits for telemetry.
	Settle time.Duration

	// since is when, by ClickHouse's clock, the last complete pass began.
	since time.Time
}

func (j *Joiner) table() Table { return Table{j.Store} }

// Add stores new, scrubbed tap records under their home traces. Adding them again changes nothing.
func (j *Joiner) Add(ctx context.Context, records []evidence.Record) error {
	settles := time.Now().Add(j.Settle).UnixNano()
	requests := make([]request, len(records))
	for i := range records {
		var err error
		if requests[i], err = requestOf(&records[i], settles); err != nil {
			return err
		}
	}
	origins, err := j.origins(ctx, requests)
	if err != nil {
		return err
	}
	for i := range records {
		// A fetch is at home with the request whose usage it brings.
		if r := &requests[i]; r.isFetch() && cmp.Or(origins[r.ResponseID], r.Home) != r.Home {
			records[i].Trace, records[i].Parent = origins[r.ResponseID], evidence.SpanID{}
			if *r, err = requestOf(&records[i], settles); err != nil {
				return err
			}
		}
	}
	if err := j.table().WriteTapRequests(ctx, requests); err != nil {
		return err
	}
	return j.Commit(ctx, records)
}

func requestOf(record *evidence.Record, settles int64) (request, error) {
	facts, attrs := dialect.Read(record), record.Attrs
	encoded, err := json.Marshal(record)
	r := request{
		ID: record.ID, Start: record.Start, End: record.End, Home: record.Trace, Settles: settles, Due: settles,
		Upstream: attrs.Get(evidence.TapUpstream), Model: facts.Target.Name, Failed: facts.Error.Failed,
		ResponseID: facts.Turn.ResponseID, RequestID: attrs.First("http.response.header.request-id", "http.response.header.x-request-id"),
		Fingerprint: attrs.Get(evidence.TapFingerprint), Record: string(encoded),
	}
	// A crossed chain would lead a failure away from the attempt that ended with it.
	if attrs.Get(evidence.TapAmbiguous) != "true" {
		r.Chain, _ = evidence.ParseTraceID(attrs.Get(evidence.TapChain))
	}
	usage := facts.Turn.Usage
	if id, fetched := dialect.Fetched(record); id != "" {
		r.ResponseID, r.Chain, usage = id, evidence.TraceID{}, fetched
	}
	if usage != nil {
		r.Input, r.Cached, r.Output = usage.Input, usage.CacheRead+usage.CacheWrite, usage.Output
	}
	return r, err
}

// Run joins and settles until ctx ends.
func (j *Joiner) Run(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(min(max(j.Settle/2, 250*time.Millisecond), 2*time.Second))
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		pass, cancel := context.WithTimeout(ctx, passTimeout)
		err := j.Pass(pass, time.Now())
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn("cannot join tap records to runs; trying on", "error", err)
		}
		failing = err != nil
	}
}

// Pass joins what has become joinable since the last pass, and writes the revisions that are due.
func (j *Joiner) Pass(ctx context.Context, now time.Time) error {
	if j.since.IsZero() {
		last, err := j.table().LastTapRevision(ctx)
		if err != nil {
			return err
		}
		j.since = last
	}
	// A request gets its guess before it settles, or it would count as a run of its own meanwhile.
	minutes, began, err := j.table().TapMinutes(ctx, j.since.Add(-slowInsert), now)
	if err != nil {
		return err
	}
	for len(minutes) > 0 {
		count, _ := slices.BinarySearch(minutes, minutes[0]+widestWindow)
		if err := j.joinWithin(ctx, minutes[0]*int64(time.Minute), (minutes[count-1]+1)*int64(time.Minute), now); err != nil {
			return err
		}
		minutes = minutes[count:]
	}
	j.since = began
	return j.revise(ctx, now)
}

func (j *Joiner) joinWithin(ctx context.Context, from, to int64, now time.Time) error {
	requests, err := j.table().TapRequestsAround(ctx, from-maxSkew, to+maxSkew)
	requests = slices.DeleteFunc(requests, func(r request) bool { return r.isFetch() })
	if err != nil || !slices.ContainsFunc(requests, func(r request) bool { return r.Run.IsZero() }) {
		return err
	}
	attempts, err := j.table().UntappedAttempts(ctx, from-maxSkew, to+maxSkew)
	if err != nil {
		return err
	}
	for joined := range slices.Chunk(match(requests, attempts, now.UnixNano()), batchSize) {
		if err := j.table().FillTapRecords(ctx, joined); err != nil {
			return err
		}
		// A row can expire between the two reads.
		joined = slices.DeleteFunc(joined, func(r request) bool { return r.Record == "" })
		for i := range joined {
			joined[i].Step, joined[i].Due = joined[i].Step+1, now.UnixNano()
		}
		if err := j.table().WriteTapRequests(ctx, joined); err != nil {
			return err
		}
	}
	return nil
}

// revise brings the evidence into line with the requests that are due.
func (j *Joiner) revise(ctx context.Context, now time.Time) error {
	for {
		due, err := j.table().DueTapRequests(ctx, now, batchSize)
		if err != nil || len(due) == 0 {
			return err
		}
		origins, err := j.origins(ctx, due)
		if err != nil {
			return err
		}
		var records []evidence.Record
		for i := range due {
			r := &due[i]
			// The request that began the response may have been joined to a run since.
			if r.isFetch() && cmp.Or(origins[r.ResponseID], r.Home) != r.Home {
				r.Run = origins[r.ResponseID]
			}
			if r.Step, r.Due = r.Step+1, r.Settles; now.UnixNano() >= r.Settles {
				r.Due = 0
			}
			if records, err = appendRevisions(records, r); err != nil {
				return err
			}
		}
		if err := j.Commit(ctx, records); err != nil {
			return err
		}
		if err := j.table().WriteTapRequests(ctx, due); err != nil || len(due) < batchSize {
			return err
		}
	}
}

func appendRevisions(records []evidence.Record, r *request) ([]evidence.Record, error) {
	var record evidence.Record
	if err := json.Unmarshal([]byte(r.Record), &record); err != nil {
		return nil, fmt.Errorf("read tap record %s: %w", r.ID, err)
	}
	if !r.Run.IsZero() {
		moved := record
		moved.Revision, moved.Message = movedRevision, ""
		moved.Attrs = evidence.Attrs{{Key: evidence.TapState, Value: evidence.TapMoved}, {Key: evidence.TapRun, Value: r.Run.String()}}
		records = append(records, moved)
		// The traceparent was of another trace, and so was its sampling decision.
		record.Trace, record.Parent = r.Run, evidence.SpanID{}
		record.Attrs = slices.DeleteFunc(record.Attrs, func(attr evidence.Attr) bool { return attr.Key == evidence.TapUnsampled })
		if r.AttemptEnd != 0 {
			record.Attrs.Set(evidence.TapAttemptEnd, strconv.FormatInt(r.AttemptEnd, 10))
		}
	}
	if r.Due == 0 {
		record.Revision = settledRevision
		record.Attrs.Set(evidence.TapState, evidence.TapSettled)
	}
	return append(records, record), nil
}
