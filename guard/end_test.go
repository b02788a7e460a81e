package guard_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// ship reserves, charges and books a pickup, as far as it gets.
func (s *shop) ship(ctx context.Context) error {
	for _, collection := range []string{"reservations", "charges", "pickups"} {
		tool := s.add(collection)
		tool.Deduplicates, s.Deduplicates = collection == "pickups", true
		if _, err := tool.Call(ctx, a1); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) undoings() string {
	var routes []string
	for _, entry := range s.Ledger() {
		if collection, ok := strings.CutPrefix(entry.Route, "DELETE /"); ok {
			routes = append(routes, collection)
		}
	}
	return strings.Join(routes, " ")
}

func TestCompensationOnlyWhenProgressIsImpossible(t *testing.T) {
	rejected := scripted.Status(409).Times(1)
	for name, c := range map[string]struct {
		script   faults
		outcome  guard.Outcome
		undoings string
		standing int
	}{
		"all is well":      {nil, guard.Completed, "", 3},
		"a rejection":      {faults{"POST /pickups": rejected}, guard.Compensated, "charges reservations", 0},
		"a denial":         {faults{"POST /pickups": {scripted.Status(403)}}, guard.Compensated, "charges reservations", 0},
		"an outage":        {faults{"POST /pickups": {unavailable.Forever()}}, guard.HandedOff, "", 2},
		"an unknown write": {faults{"POST /charges": {scripted.LoseAnswer}}, guard.HandedOff, "", 2},
		"undoing times out": {
			faults{"POST /pickups": rejected, "DELETE /charges": {scripted.LoseAnswer}}, guard.Compensated, "charges charges reservations", 0,
		},
		"undoing fails": {faults{"POST /pickups": rejected, "DELETE /charges": rejected}, guard.HandedOff, "charges", 2},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, c.script, func(s *shop) {
				ctx, run := s.start(guard.Config{})
				err := s.ship(ctx)
				left, leave := context.WithCancel(ctx)
				leave()
				s.expectEnd(left, run, err, c.outcome)
				s.expectEnd(ctx, run, err, c.outcome)
				standing := len(s.Items("reservations")) + len(s.Items("charges")) + len(s.Items("pickups"))
				if s.undoings() != c.undoings || standing != c.standing {
					s.Errorf("undid %q and left %d, want %q and %d", s.undoings(), standing, c.undoings, c.standing)
				}
			})
		})
	}
}

func TestAnErrorOfTheAgentsOwnUndoesNothing(t *testing.T) {
	inShop(t, nil, func(s *shop) {
		ctx, run := s.start(guard.Config{})
		_ = s.ship(ctx)
		s.expectEnd(ctx, run, errors.New("the model is down"), guard.HandedOff)
		s.expect("DELETE /pickups", 0, 0)
	})
}

func TestParkedRunResumesWithoutRepeatingWrites(t *testing.T) {
	for last, outcome := range map[int]guard.Outcome{0: guard.Completed, 403: guard.Compensated} {
		inShop(t, faults{"POST /pickups": append(unavailable.Times(3), scripted.Status(last))}, func(s *shop) {
			var stored []byte
			ctx, run := s.start(guard.Config{Park: func(_ context.Context, state guard.State) (err error) {
				stored, err = json.MarshalIndent(state, "", "  ")
				return err
			}})
			s.expectEnd(ctx, run, s.ship(ctx), guard.Parked)

			var state guard.State
			if err := json.Unmarshal(stored, &state); err != nil {
				s.Fatal(err)
			}
			ctx, run = guard.Resume(s.Context(), guard.Config{}, state)
			s.expectEnd(ctx, run, s.ship(ctx), outcome)
			s.expect("POST /reservations", 1, 1)
			s.expect("POST /charges", 1, 1)
			if kept := len(s.Items("charges")) == 1; kept != (outcome == guard.Completed) {
				s.Errorf("%s, and the charge stands: %v", outcome, kept)
			}
			pickups := s.Ledger().Of("POST /pickups")
			if first, resumed := pickups[0].Header.Get("Idempotency-Key"), pickups[3].Header.Get("Idempotency-Key"); first == "" || first != resumed {
				s.Errorf("keys %q and %q", first, resumed)
			}
		})
	}
}

func TestRunThatCannotBeParkedIsHandedOff(t *testing.T) {
	inShop(t, faults{"POST /pickups": {unavailable.Forever()}}, func(s *shop) {
		ctx, run := s.start(guard.Config{Park: func(context.Context, guard.State) error { return errors.New("disk full") }})
		if report := s.expectEnd(ctx, run, s.ship(ctx), guard.HandedOff); !strings.Contains(report.Reason, "disk full") {
			s.Errorf("reason = %q", report.Reason)
		}
	})
}

func TestHandoffListsDoneFailedUnknownAndNext(t *testing.T) {
	inShop(t, faults{"POST /charges": {scripted.LoseAnswer}}, func(s *shop) {
		ctx, run := s.start(guard.Config{})
		_, _ = s.getOrder().Call(ctx, order{"A-0"})
		report := run.End(ctx, s.ship(ctx))
		const want = `The run was handed off: add_charges may or may not have happened: the request timed out.
Done: add_reservations A-1
Failed: get_order {"order":"A-0"}: the service answered 404 Not Found
Unknown: add_charges A-1: the request timed out
Next: Look up add_charges A-1 in its target, and repeat it only if it is not there.
Next: Finish the job by hand, or undo what is done.`
		if diff := cmp.Diff(want, report.String()); diff != "" {
			s.Error(diff)
		}
	})
}
