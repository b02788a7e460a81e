package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/retrylens/retrylens/internal/store"
)

// startBehindTap starts the features that need the database, however many tries that takes.
// To give up would cut off the agents behind the tap, which is already forwarding.
func (a *App) startBehindTap(ctx context.Context, features []feature) error {
	waits := backoff.NewExponentialBackOff()
	waits.MaxInterval = 10 * time.Second
	var reported string
	for {
		err := a.start(ctx, features)
		if err == nil || ctx.Err() != nil || isMisconfigured(err) {
			return err
		}
		if err.Error() != reported {
			reported = err.Error()
			a.log.Error("the database is not ready; the tap forwards meanwhile", "tap", a.Tap.Address, "error", err)
		}
		if err := a.standBy(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case err := <-a.failed:
			return err
		case <-time.After(waits.NextBackOff()):
		}
	}
}

// isMisconfigured reports whether a start failed for a reason that no change of the database mends.
func isMisconfigured(err error) bool {
	op, isNetwork := errors.AsType[*net.OpError](err)
	_, isOption := errors.AsType[OptionError](err)
	return isOption || isNetwork && op.Op == "listen" || errors.Is(err, store.ErrBadAddress) || errors.Is(err, errFsyncElsewhere)
}

// standBy answers at the pages' address until they start, so that a liveness probe does not end the tap.
func (a *App) standBy(ctx context.Context) (err error) {
	if a.endStandby != nil {
		return nil
	}
	_, a.endStandby, err = a.bind(ctx, endpoint{flag: "--listen", address: a.Options.Listen, handler: http.HandlerFunc(answerStandingBy)})
	return err
}

func answerStandingBy(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/healthz" {
		w.Header().Set("Retry-After", "10")
		http.Error(w, "retrylens is waiting for its database, and its log says why. The tap is forwarding.", http.StatusServiceUnavailable)
	}
}

func (a *App) leaveStandby(context.Context) error {
	if a.endStandby == nil {
		return nil
	}
	defer func() { a.endStandby = nil }()
	return a.endStandby()
}

// despiteFullDisk makes a write of the start. On a full disk serve starts without it, so that
// what is stored can be read, and makes it once there is room.
func (a *App) despiteFullDisk(ctx context.Context, what string, write func(context.Context) error) error {
	if err := write(ctx); !store.IsFull(err) {
		return err
	}
	a.Store.Eventually(ctx, what, write)
	return nil
}
