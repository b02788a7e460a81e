package crossrun

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/breaker"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/run"
)

// Gap asks for the first success at a target from a time until the next gap of the same kind.
type Gap struct {
	Service, Target string
	// OfInstance asks for any attempt of one instance, which can close its breaker. Otherwise it is
	// a call of any instance that went well at once, which ends a streak of failures.
	OfInstance bool
	Instance   string
	// At is in Unix nanoseconds.
	At int64
}

// Success answers a Gap. Its At is when it began.
type Success struct {
	Gap
	Run string
	End int64
}

// gapsOf lists where a success would change what is concluded from either scene without one.
func gapsOf(scenes ...*scene) []Gap {
	streaks, gaps := map[caller]bool{}, map[Gap]bool{}
	for _, s := range scenes {
		notes := Notes{}
		checkTargets(s, notes)
		for _, summary := range s.summaries {
			if call := summary.Trouble; call != nil && notes[summary.Run] != nil {
				for _, found := range notes[summary.Run].Findings {
					if found.Rule == rule.MissingBreakerID {
						streaks[caller{summary.Service, found.Target.Name}] = true
					}
				}
				delete(notes, summary.Run)
			}
		}
	}
	for _, s := range scenes {
		for _, summary := range s.summaries {
			gap := Gap{Service: summary.Service, At: summary.At.UnixNano()}
			if call := summary.Trouble; call != nil && streaks[caller{summary.Service, call.Target.Name}] {
				gap.Target = call.Target.Name
			} else if b := summary.Breaker; b != nil {
				gap.Target, gap.OfInstance, gap.Instance = b.Event.Target.Name, true, b.Caller
			}
			if gap.Target != "" {
				gaps[gap] = true
			}
		}
	}
	return slices.Collect(maps.Keys(gaps))
}

// wantLateSuccesses first asks whether a target was seen to be down soon after a fresh success at it.
// Only then can the success undo anything, and the troubles and breaker events around it are needed.
func wantLateSuccesses(s *scene) (wants []Want) {
	for c, all := range s.ownSuccesses() {
		var downs []int64
		ends := periodEnds(all)
		for _, t := range []*topic{unguardedRuns, breakersAtCalls} {
			key := t.key(c.service, c.target)
			for _, down := range s.line(key) {
				downs = append(downs, down.At.Unix())
			}
			for end := range ends {
				wants = append(wants, Want{key, end, 1})
			}
		}
		slices.Sort(downs)
		for _, one := range all {
			// A second is fine enough to find what lies nearest.
			second := one.start.Unix()
			if next, _ := slices.BinarySearch(downs, second); next < len(downs) && downs[next]-second <= memorySeconds {
				at := time.Unix(second, 0)
				wants = append(wants, troubledCalls.want(at, c.service, c.target), breakersNamed.want(at, c.service, one.Run.Instance, c.target))
			}
		}
	}
	return wants
}

const memorySeconds = int64(breaker.Memory / time.Second)

// A success is a fresh call whose last attempt went well.
type success struct {
	rule.CallOf
	// start is that of the attempt.
	start   time.Time
	retried bool
}

// successesOf gathers them once for all scenes, since the walk over every call costs more than the checks.
func successesOf(runs []*run.Run) func() map[caller][]success {
	return sync.OnceValue(func() map[caller][]success {
		successes := map[caller][]success{}
		for _, r := range runs {
			for i := range r.Calls {
				if call := &r.Calls[i]; call.Last().Failure == "" {
					c := caller{r.Service, call.Last().Target.Name}
					successes[c] = append(successes[c], success{rule.CallOf{Call: call, Run: r, Number: i + 1}, call.Last().Start, isTroubled(call)})
				}
			}
		}
		return successes
	})
}

// periodEnds cuts time into periods as long as a breaker's memory, and returns the ends of those with a success.
// What lies nearest to an end, on either side, shows whether the target was down after any success before it.
func periodEnds(successes []success) map[int64]bool {
	ends := map[int64]bool{}
	for _, one := range successes {
		ends[(one.start.Unix()/memorySeconds+1)*memorySeconds*int64(time.Second)] = true
	}
	return ends
}
