package keeper

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/query"
)

// mostStops bounds the stops in force, which every gate is told every second.
const mostStops = 1000

// Stops returns those in force as they were last known, the newest first.
func (k *Keeper) Stops(ctx context.Context) []enforce.Stop {
	current, _ := k.currentRules(ctx)
	return current.stops
}

// Stop takes a stop's clean subject, reason and author. A subject that is stopped already keeps
// its stop, which is returned.
func (k *Keeper) Stop(ctx context.Context, stop enforce.Stop) (_ enforce.Stop, isNew bool, err error) {
	k.editing.Lock()
	defer k.editing.Unlock()
	stops, err := k.reader.Stops(ctx)
	if err != nil {
		return stop, false, err
	}
	if at := slices.IndexFunc(stops, func(s enforce.Stop) bool { return s.Subject == stop.Subject }); at >= 0 {
		return stops[at], false, nil
	}
	if len(stops) >= mostStops {
		return stop, false, query.InvalidError("There are 1,000 stops in force, which is the most. Lift some first.")
	}
	stop.ID, stop.At = alert.NewID(enforce.StopPrefix, rand.Text()), time.Now().UTC()
	defer k.Changed(ctx) // A write that fails may still have landed.
	return stop, true, k.Store.WriteStop(ctx, &stop)
}

// Lift ends a stop, and any twin that another replica made at the same moment. Its error is
// query.ErrNotFound if none in force has the id.
func (k *Keeper) Lift(ctx context.Context, id, by string) error {
	k.editing.Lock()
	defer k.editing.Unlock()
	stops, err := k.reader.Stops(ctx)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(stops, func(s enforce.Stop) bool { return s.ID == id })
	if at < 0 {
		return query.ErrNotFound
	}
	defer k.Changed(ctx)
	for i := 0; i < len(stops) && err == nil; i++ {
		if stop := &stops[i]; stop.Subject == stops[at].Subject {
			stop.Lifted, stop.LiftedBy = time.Now().UTC(), by
			err = k.Store.WriteStop(ctx, stop)
		}
	}
	return err
}
