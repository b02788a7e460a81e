package join

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
)

// Table reads and writes tap_requests, and reads the attempts that they are joined to.
type Table struct{ Store *store.Store }

// TapRequest is a tap record's place among the runs. Times are Unix nanoseconds.
type TapRequest struct {
	ID         evidence.SpanID
	Step       uint8
	Start, End int64
	// Chain is zero where it is not known which requests are this one's resends.
	Home, Chain evidence.TraceID
	// Settles is when the wait for telemetry ends, and Due when the evidence must next be revised.
	Settles, Due int64

	// Run is zero until the request is joined to another run than its home. RunStart is by the
	// tap's clock. AttemptEnd names the attempt that the request was matched with.
	Run                  evidence.TraceID
	RunStart, AttemptEnd int64

	Fingerprint string
	// Model is empty for a request to a tool. Input includes Cached.
	Upstream, Model       string
	ResponseID, RequestID string
	Failed                bool
	Input, Cached, Output int64
	// Record is JSON. TapRequestsAround leaves it out.
	Record string
}

// WriteTapRequests stores requests, or higher steps of stored ones.
func (t Table) WriteTapRequests(ctx context.Context, requests []TapRequest) error {
	type request = TapRequest
	return t.Store.Insert(ctx, "tap_requests",
		store.ColumnOf("id", requests, func(r *request) []byte { return r.ID[:] }),
		store.ColumnOf("step", requests, func(r *request) uint8 { return r.Step }),
		store.ColumnOf("start", requests, func(r *request) int64 { return r.Start }),
		store.ColumnOf("end", requests, func(r *request) int64 { return r.End }),
		store.ColumnOf("home", requests, func(r *request) []byte { return r.Home[:] }),
		store.ColumnOf("chain", requests, func(r *request) []byte { return r.Chain[:] }),
		store.ColumnOf("settles", requests, func(r *request) int64 { return r.Settles }),
		store.ColumnOf("due", requests, func(r *request) int64 { return r.Due }),
		store.ColumnOf("run", requests, func(r *request) []byte { return r.Run[:] }),
		store.ColumnOf("run_start", requests, func(r *request) int64 { return r.RunStart }),
		store.ColumnOf("attempt_end", requests, func(r *request) int64 { return r.AttemptEnd }),
		store.ColumnOf("fingerprint", requests, func(r *request) string { return r.Fingerprint }),
		store.ColumnOf("upstream", requests, func(r *request) string { return r.Upstream }),
		store.ColumnOf("model", requests, func(r *request) string { return r.Model }),
		store.ColumnOf("response_id", requests, func(r *request) string { return r.ResponseID }),
		store.ColumnOf("request_id", requests, func(r *request) string { return r.RequestID }),
		store.ColumnOf("failed", requests, func(r *request) bool { return r.Failed }),
		store.ColumnOf("input_tokens", requests, func(r *request) int64 { return r.Input }),
		store.ColumnOf("cached_tokens", requests, func(r *request) int64 { return r.Cached }),
		store.ColumnOf("output_tokens", requests, func(r *request) int64 { return r.Output }),
		store.ColumnOf("record", requests, func(r *request) string { return r.Record }),
	)
}

// DueTapRequests returns up to limit requests whose evidence must be revised.
func (t Table) DueTapRequests(ctx context.Context, now time.Time, limit int) ([]TapRequest, error) {
	return t.tapRequests(ctx, "record", `due BETWEEN 1 AND ? ORDER BY end LIMIT ?`, now.UnixNano(), limit)
}

// TapRequestsAround returns, by start, the requests that ended from from to to, with the rest of
// their chains. It leaves out those whose home has telemetry of its own.
func (t Table) TapRequestsAround(ctx context.Context, from, to int64) ([]TapRequest, error) {
	const longestChain = int64(2 * time.Hour)
	return t.tapRequests(ctx, "''", `end BETWEEN ? AND ?
		AND (end BETWEEN ? AND ? OR chain IN (SELECT chain FROM tap_requests WHERE end BETWEEN ? AND ? AND notEmpty(chain)))
		AND lower(hex(home)) NOT IN (SELECT id FROM runs WHERE audited >= toDateTime(?) AND logged_attempts > 0)
		ORDER BY start, id`,
		from-longestChain, to+longestChain, from, to, from, to, (from-longestChain)/int64(time.Second))
}

// HasTapRequests reports whether the tap has recorded anything that can still settle or join.
func (t Table) HasTapRequests(ctx context.Context) (has bool, err error) {
	err = t.Store.Conn.QueryRow(ctx, `SELECT toBool(count() > 0) FROM tap_requests`).Scan(&has)
	return has, err
}

// FillTapRecords sets the Record of each request.
func (t Table) FillTapRecords(ctx context.Context, requests []TapRequest) error {
	whole, err := t.tapRequests(ctx, "record", `end IN ?`, store.ColumnOf("end", requests, func(r *TapRequest) int64 { return r.End }).Values)
	records := make(map[evidence.SpanID]string, len(whole))
	for i := range whole {
		records[whole[i].ID] = whole[i].Record
	}
	for i := range requests {
		requests[i].Record = records[requests[i].ID]
	}
	return err
}

func (t Table) tapRequests(ctx context.Context, record, condition string, args ...any) ([]TapRequest, error) {
	var found []TapRequest
	err := t.Store.EachRow(ctx, func(rows driver.Rows) error {
		var r TapRequest
		var id, home, chain, run []byte
		err := rows.Scan(&id, &r.Step, &r.Start, &r.End, &home, &chain, &r.Settles, &r.Due, &run, &r.RunStart, &r.AttemptEnd,
			&r.Fingerprint, &r.Upstream, &r.Model, &r.ResponseID, &r.RequestID, &r.Failed, &r.Input, &r.Cached, &r.Output, &r.Record)
		if err == nil {
			r.ID, r.Home, r.Chain, r.Run = evidence.SpanID(id), evidence.TraceID(home), evidence.TraceID(chain), evidence.TraceID(run)
			found = append(found, r)
		}
		return err
	}, `SELECT id, step, start, end, home, chain, settles, due, run, run_start, attempt_end, fingerprint, upstream, model,
			response_id, request_id, failed, input_tokens, cached_tokens, output_tokens, `+record+`
		FROM tap_requests FINAL WHERE `+condition, args...)
	if err != nil {
		return nil, fmt.Errorf("read tap requests: %w", err)
	}
	return found, nil
}

// UntappedAttempt is an attempt that telemetry reports and no tap record describes.
type UntappedAttempt struct {
	Run                  evidence.TraceID
	RunStart, Start, End int64
	// Model is empty for a tool.
	Model, ResponseID string
	Failed            bool
	Input, Output     int64
}

// UntappedAttempts returns those that ended from from to to.
func (t Table) UntappedAttempts(ctx context.Context, from, to int64) ([]UntappedAttempt, error) {
	var found []UntappedAttempt
	// A run is audited after its attempts end, which bounds the search where its start cannot.
	err := t.Store.EachRow(ctx, func(rows driver.Rows) error {
		var a UntappedAttempt
		var id string
		err := rows.Scan(&id, &a.RunStart, &a.Start, &a.End, &a.Model, &a.ResponseID, &a.Failed, &a.Input, &a.Output)
		a.Run, _ = evidence.ParseTraceID(id)
		found = append(found, a)
		return err
	}, `WITH length(model_tries.name) + length(tool_tries.name) AS tries
		SELECT id, toUnixTimestamp64Nano(start), toUnixTimestamp64Nano(a_start) AS began, began + a_duration_ns AS ended,
			a_model, a_response, a_failed, a_input, a_output
		FROM runs FINAL`+store.AllAttempts("start", "duration_ns", "failed", "untapped")+`,
			arrayResize(model_tries.name, tries) AS a_model, arrayResize(model_tries.response_id, tries) AS a_response,
			arrayResize(model_tries.input_tokens, tries) AS a_input, arrayResize(model_tries.output_tokens, tries) AS a_output
		WHERE audited >= toDateTime(?) AND start <= fromUnixTimestamp64Nano(?) AND a_untapped AND ended BETWEEN ? AND ?
		ORDER BY ended, id`, from/int64(time.Second), to, from, to)
	if err != nil {
		return nil, fmt.Errorf("read untapped attempts: %w", err)
	}
	return found, nil
}

// TapMinutes returns the minutes, counted from 1970, in which a join may have become possible
// since a time by ClickHouse's clock, or in which a request is due, and that clock's time now.
func (t Table) TapMinutes(ctx context.Context, since, due time.Time) (minutes []int64, now time.Time, err error) {
	err = t.Store.Conn.QueryRow(ctx, `SELECT arraySort(groupUniqArray(intDiv(end, 60000000000))), now() FROM (
			SELECT end FROM tap_requests WHERE updated >= toDateTime(?)
			UNION ALL
			SELECT end FROM tap_requests FINAL WHERE due BETWEEN 1 AND ?
			UNION ALL
			SELECT toUnixTimestamp64Nano(a_start) + a_duration_ns AS end FROM runs`+store.AllAttempts("start", "duration_ns", "untapped")+`
			WHERE audited >= toDateTime(?) AND a_untapped
				AND end BETWEEN (SELECT min(end) - 60000000000 FROM tap_requests) AND (SELECT max(end) + 60000000000 FROM tap_requests)
		)`, since.Unix(), due.UnixNano(), since.Unix()).Scan(&minutes, &now)
	return minutes, now, err
}

// LastTapRevision returns when a request's row was last revised, or else when the first was written.
func (t Table) LastTapRevision(ctx context.Context) (last time.Time, err error) {
	err = t.Store.Conn.QueryRow(ctx,
		`SELECT if(count() = 0, now(), greatest(min(updated), maxIf(updated, step > 0))) FROM tap_requests`).Scan(&last)
	return last, err
}
