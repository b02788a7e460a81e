package join

import (
	"cmp"
	"context"

	"github.com/retrylens/retrylens/internal/evidence"
)

// isFetch reports whether a request asked for a stored response, and so is no attempt's.
func (r *TapRequest) isFetch() bool { return r.Model == "" && r.ResponseID != "" }

// origins returns, by response id, the trace that holds the model request which began each
// response that one of requests fetched whole.
func (j *Joiner) origins(ctx context.Context, requests []request) (map[string]evidence.TraceID, error) {
	var ids []string
	for i := range requests {
		if r := &requests[i]; r.isFetch() && r.Input+r.Output > 0 {
			ids = append(ids, r.ResponseID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	const withoutUsage = `model != '' AND input_tokens + output_tokens = 0 AND response_id IN ?`
	stored, err := j.table().tapRequests(ctx, "''", withoutUsage, ids)
	traces := map[string]evidence.TraceID{}
	for _, r := range append(stored, requests...) {
		if r.Model != "" && r.ResponseID != "" && r.Input+r.Output == 0 {
			traces[r.ResponseID] = cmp.Or(r.Run, r.Home)
		}
	}
	return traces, err
}
