package query

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/retrylens/retrylens/internal/enforce"
)

// mostLifted bounds the history that is shown.
const mostLifted = 200

// Stops returns those in force, the newest first.
func (r *Reader) Stops(ctx context.Context) ([]enforce.Stop, error) {
	return r.stops(ctx, `SELECT argMax(definition, at) FROM stops GROUP BY id HAVING NOT max(lifted) ORDER BY max(at) DESC`)
}

// LiftedStops returns the last to be lifted first.
func (r *Reader) LiftedStops(ctx context.Context) ([]enforce.Stop, error) {
	return r.stops(ctx, `SELECT definition FROM stops WHERE lifted ORDER BY at DESC LIMIT 1 BY id LIMIT ?`, mostLifted)
}

// ReachOf says whether a stop could hold a subject. It goes by a service's last week.
func (r *Reader) ReachOf(ctx context.Context, s enforce.Subject) (Reach, error) {
	runs := &where{}
	runs.add("notEmpty(model_tries.name) OR notEmpty(blocks.source)")
	runs.addIfSet("id = ?", s.Run)
	runs.addIfSet("task = ?", s.Task)
	if s.Service != "" {
		runs.add("service = ?", s.Service)
		runs.within("start", Range{From: time.Now().AddDate(0, 0, -7)})
	}
	return r.reach(ctx, runs)
}

func (r *Reader) stops(ctx context.Context, sql string, args ...any) ([]enforce.Stop, error) {
	texts, err := collect(ctx, r, sql, args, func(text *string) []any { return []any{text} })
	stops := make([]enforce.Stop, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = json.Unmarshal([]byte(texts[i]), &stops[i])
	}
	if err != nil {
		return nil, fmt.Errorf("read the stops: %w", err)
	}
	return stops, nil
}
